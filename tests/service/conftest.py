import shutil
from contextlib import ExitStack

import httpx
import pytest
from service import made_up

import slackwater


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("SLACKWATER_TOKEN", raising=False)


def _exported(folder, *frames):
    (folder / "home").mkdir()
    (folder / "home/slackwater.toml").write_text(made_up.QUICK)
    for number, frame in enumerate(frames):
        frame.write_parquet(folder / f"{number}.parquet")
        slackwater.ingest(folder / f"{number}.parquet", home=folder / "home", trace="t")
    slackwater.export(folder / "bundle", home=folder / "home")
    return folder


@pytest.fixture(scope="session")
def exported_jobs(tmp_path_factory):
    return _exported(tmp_path_factory.mktemp("jobs"), made_up.jobs())


@pytest.fixture(scope="session")
def exported_pods(tmp_path_factory):
    return _exported(tmp_path_factory.mktemp("pods"), made_up.readings(), made_up.measurements())


@pytest.fixture
def jobs(exported_jobs, tmp_path):
    """A folder with a `home` and a `bundle` of jobs, for a test to change."""
    return shutil.copytree(exported_jobs, tmp_path / "jobs")


@pytest.fixture
def pods(exported_pods, tmp_path):
    """A bundle of pods."""
    return shutil.copytree(exported_pods / "bundle", tmp_path / "pods")


@pytest.fixture
def serve():
    """Starts a service in this process, and returns a client whose `server` it is."""
    with ExitStack() as stack:

        def start(bundle=None, **options):
            server = stack.enter_context(slackwater.serve(bundle=bundle, **{"port": 0} | options))
            http = httpx.Client(base_url=server.url, timeout=60, trust_env=False)
            http.server = server
            return stack.enter_context(http)

        yield start
