"""Timing commands, alone or side by side, and leaving nothing running."""

import math
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from slackwater.core.errors import InputError


@dataclass(frozen=True)
class Timing:
    """`seconds` is inf for a run that failed or timed out; `fault` tells of one that failed."""

    seconds: float
    fault: str | None = None


class Race:
    """Commands run side by side. Each is restarted until all are done, so none ever runs alone."""

    def __init__(self, folder: Path, limit_s: float, repeats: int, cpus: Sequence[int]) -> None:
        self._folder, self._limit_s, self._repeats, self._cpus = folder, limit_s, repeats, cpus
        self._lock = threading.RLock()
        self._running: set[int] = set()
        self._over = False

    def run(self, *commands: list[str]) -> list[list[Timing]]:
        """Each command's timings. The first run that fails or times out ends the race."""
        self._timings: list[list[Timing]] = [[] for _ in commands]
        with ThreadPoolExecutor(len(commands)) as pool:
            try:
                list(pool.map(self._repeat, commands, self._timings))
            finally:
                self._stop()
        return self._timings

    def _repeat(self, command: list[str], timings: list[Timing]) -> None:
        try:
            if self._cpus:
                os.sched_setaffinity(0, self._cpus)  # this thread's, which its children inherit
            while timing := self._time(command):
                with self._lock:
                    failed = math.isinf(timing.seconds)
                    if failed or len(timings) < self._repeats:
                        timings.append(timing)
                    if failed or all(len(done) >= self._repeats for done in self._timings):
                        return
        finally:
            self._stop()

    def _time(self, command: list[str]) -> Timing | None:
        """One run; None if the race ended first."""
        with tempfile.TemporaryFile() as errors:
            with self._lock:
                if self._over:
                    return None
                started = time.perf_counter()
                process = self._start(command, errors.fileno())
                self._running.add(process.pid)
            timer = threading.Timer(self._limit_s, _kill_group, [process.pid])
            timer.start()
            code = process.wait()
            seconds = time.perf_counter() - started
            timer.cancel()
            with self._lock:
                self._running.remove(process.pid)
                _kill_group(process.pid)  # whatever it left behind would disturb the next run
                if self._over:
                    return None
            if seconds >= self._limit_s or not code:
                return Timing(seconds if seconds < self._limit_s else math.inf)
            errors.seek(max(errors.seek(0, os.SEEK_END) - 300, 0))
            said = " ".join(errors.read().decode(errors="replace").split())
            return Timing(math.inf, f"it exited with {code}" + (f": {said}" if said else ""))

    def _start(self, command: list[str], errors: int) -> subprocess.Popen:
        quiet = subprocess.DEVNULL
        try:
            return subprocess.Popen(
                command, cwd=self._folder, stdin=quiet, stdout=quiet, stderr=errors, process_group=0
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"{command[0]} cannot be started: {cause}") from None

    def _stop(self) -> None:
        with self._lock:
            self._over = True
            for pid in self._running:
                _kill_group(pid)


def _kill_group(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
