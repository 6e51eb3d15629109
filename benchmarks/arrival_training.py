"""Ingest, train and export a job log, beside fitting scikit-learn on the finished features.

Usage: python benchmarks/arrival_training.py JOBS
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from processes import command
from sklearn.ensemble import HistGradientBoostingClassifier

from slackwater.core.units import format_bytes
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.steps import arrival_features


def main(source: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        walls, cpus, peaks, _ = zip(
            command("ingest", source, "--home", home),
            command("export", "--out", Path(scratch, "bundle"), "--home", home),
            strict=True,
        )
        size = sum(path.stat().st_size for path in Path(scratch, "bundle").iterdir())
        print(f"ours: {sum(walls):.0f} s, {sum(cpus):.0f} CPU s, {max(peaks):.1f} GiB at most")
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
