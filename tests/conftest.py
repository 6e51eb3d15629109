import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public traces; tests that need it are skipped without one."""
    folder = os.environ.get("SLACKWATER_TEST_DATA")
    if not folder:
        pytest.skip("SLACKWATER_TEST_DATA is not set")
    return Path(folder)
