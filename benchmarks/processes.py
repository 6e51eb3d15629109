"""Wall time and peak memory of work done in a process of its own."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gib: float
    printed: str


def measure(*command: object) -> Cost:
    """A child's peak starts from its parent's, so the parent must not have held much."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        child = subprocess.Popen([str(part) for part in command], stdout=out, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        out.seek(0), errors.seek(0)
        if status:
            sys.exit(f"{command[:3]} failed:\n{errors.read()[-2000:]}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20, out.read())


def command(*arguments: object) -> Cost:
    return measure(Path(sys.executable).with_name("slackwater"), *arguments)
