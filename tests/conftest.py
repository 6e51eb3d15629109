import gzip
import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import absl.logging
import pytest
from hypothesis import settings

import slackwater
from slackwater.cli.main import main
from slackwater.core.tables import inputs
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace

TABLES = ("readings", "workloads", "hosts", "measurements", "rejected", "sources")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
# When Dagster configures logging, optax's logger closes its stream, which must not be pytest's.
absl.logging.get_absl_handler().python_handler.stream = sys.__stderr__


@pytest.fixture(scope="session")
def real_data():
    """The folder of public traces; tests that need it are skipped without one."""
    folder = os.environ.get("SLACKWATER_TEST_DATA")
    if not folder:
        pytest.skip("SLACKWATER_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture
def cli(capsys):
    """Runs the command in this process, and returns its exit code, output and errors."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(code=stopped.value.code, out=printed.out, err=printed.err)

    return run


@pytest.fixture
def home_of(tmp_path):
    """Ingests frames of users' tables as the trace `t` of a new home, and returns its path."""

    def ingest(*frames, **options):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        (folder / "source").mkdir()
        for number, frame in enumerate(frames):
            frame.write_parquet(folder / "source" / f"{number}.parquet")
        slackwater.ingest(folder / "source", home=folder / "home", trace="t", **options)
        return folder / "home"

    return ingest


def tables_of(home, done):
    trace = Trace.open(Home(home), done.trace)
    tables = {name: trace.table(getattr(inputs, name.upper())) for name in TABLES}
    return SimpleNamespace(**tables, done=done, info=trace.info, home=home)


@pytest.fixture
def read(tmp_path):
    """Ingests files, given as name -> content, into a new home, and returns its tables."""

    def ingest(files, **options):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        files = files if isinstance(files, dict) else {"usage.csv": files}
        for name, content in files.items():
            path = folder / "source" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            content = content.encode() if isinstance(content, str) else content
            path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        done = slackwater.ingest(folder / "source", home=folder / "home", trace="t", **options)
        return tables_of(folder / "home", done)

    return ingest


@pytest.fixture
def append(tmp_path):
    """Writes a file and ingests it, or the folder `source`, into the trace `t` of one home."""

    def ingest(name, content, source=None, **options):
        path, home = tmp_path / name, tmp_path / "home"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        done = slackwater.ingest(tmp_path / (source or name), home=home, **{"trace": "t"} | options)
        return tables_of(home, done)

    return ingest


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium, from the PATH."""
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
