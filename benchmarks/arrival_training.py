"""Ingest, train and export a job log, beside fitting scikit-learn on the finished features.

Usage: python benchmarks/arrival_training.py JOBS
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from slackwater.core.units import KIB, format_bytes
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.steps import arrival_features


def command(*arguments: object) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds and peak bytes of one command."""
    program, began = Path(sys.executable).with_name("slackwater"), time.perf_counter()
    process = subprocess.Popen([program, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"slackwater {arguments[0]} failed")
    return time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss * KIB


def main(source: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        walls, cpus, peaks = zip(
            command("ingest", source, "--home", home),
            command("export", "--out", Path(scratch, "bundle"), "--home", home),
            strict=True,
        )
        size = sum(path.stat().st_size for path in Path(scratch, "bundle").iterdir())
        print(
            f"ours: {sum(walls):.0f} s, {sum(cpus):.0f} CPU s, {format_bytes(max(peaks))} at most"
        )
        print(f"bundle: {format_bytes(size)}", flush=True)
        examples = next(
            arrival_features.stored_examples(Runner(home).result(arrival_features.STEP))
        )
    examples = examples.settled()
    features = examples.features[:, ~np.isnan(examples.features).all(axis=0)]
    wall, cpu = time.perf_counter(), time.process_time()
    HistGradientBoostingClassifier(random_state=0).fit(features, examples.buckets)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"scikit-learn on {features.shape}: {wall:.0f} s, {cpu:.0f} CPU s")
    print(f"ratio: {sum(walls) / wall:.2f} by the clock, {sum(cpus) / cpu:.2f} by CPU time")


if __name__ == "__main__":
    main(sys.argv[1])
