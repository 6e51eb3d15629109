import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock


@pytest.fixture
def open_report(browser):
    """Opens a report; afterwards, any console error or network request fails the test."""
    faults, contexts = [], []

    def open_at(path, **device):
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on(
            "request",
            lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(r.url),
        )
        page.goto(path.as_uri())
        return page

    yield open_at
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The README's demo, run once through the real command and shared by all test workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / "demo"
    folder.mkdir(exist_ok=True)
    home, printed = folder / "slackwater-data", folder / "printed.txt"
    with FileLock(folder / "lock"):
        if not printed.exists():
            command = [Path(sys.executable).with_name("slackwater"), "demo", "--home", home]
            done = subprocess.run(command, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            printed.write_text(done.stdout + done.stderr)
    return SimpleNamespace(
        home=home, report=home / "reports/demo/index.html", printed=printed.read_text()
    )
