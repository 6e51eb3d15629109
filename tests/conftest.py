import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import slackwater
from slackwater.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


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
