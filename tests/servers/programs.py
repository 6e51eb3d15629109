"""Real programs for tests: finding them, running them on loopback and waiting for them."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"not on the PATH: {', '.join(missing)}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def wait_until(condition, what, seconds=120, every=0.05):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(every)
    return found


@contextmanager
def running(command, log, ready=lambda: True, **options):
    """A process, from when it is `ready` until the block ends. It writes to the file `log`."""
    command = [str(part) for part in command]
    with (
        log.open("ab") as output,
        subprocess.Popen(command, stdout=output, stderr=output, **options) as process,
    ):

        def started():
            if process.poll() is not None:
                raise RuntimeError(f"{command[0]} stopped:\n{log.read_text()[-3000:]}")
            return ready()

        try:
            wait_until(started, f"{command[0]}; see {log}")
            yield process
        finally:
            process.kill()
