"""Ingesting Prometheus' answers, beside loading them with json and pandas.

    python benchmarks/prometheus.py FLEET.parquet [--workloads 250] [--days 15]

The fleet's CPU and memory are saved as a server would answer, a file for each signal and day.
pandas only flattens them into one Parquet file: it resolves no owners and removes no duplicates.
"""

import argparse
import json
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from fleets import read_fleet

from slackwater.pipelines.api.ingest import ingest


def save_answers(fleet, folder, workloads, days):
    for day in range(days):
        part = fleet.window(day * 288, (day + 1) * 288)
        times = (part.start_s + 300 * np.arange(1, part.steps + 1)).tolist()
        for signal in {"cpu", "memory"} & set(part.values):
            result = []
            for number in range(workloads):
                row = part[signal][number % len(part)].tolist()
                labels = {
                    "namespace": "shop",
                    "pod": f"s{number // 2}-{number % 2}",
                    "container": "app",
                }
                values = [[t, str(v)] for t, v in zip(times, row, strict=True) if v == v]
                result += [{"metric": labels, "values": values}] * bool(values)
            answer = {"status": "success", "data": {"resultType": "matrix", "result": result}}
            (folder / f"{signal}.{day}.json").write_text(json.dumps(answer, separators=",:"))


def with_pandas(folder, target):
    frames = []
    for path in folder.iterdir():
        result = json.loads(path.read_bytes())["data"]["result"]
        frame = pd.DataFrame(
            [pair for s in result for pair in s["values"]], columns=["time", "value"]
        )
        labels = pd.DataFrame([series["metric"] for series in result])
        labels = labels.loc[labels.index.repeat([len(s["values"]) for s in result])]
        frames.append(
            labels.reset_index(drop=True).join(frame.astype(float)).assign(signal=path.name[:3])
        )
    pd.concat(frames).to_parquet(target)


def timed(name, work):
    wall, cpu = time.perf_counter(), time.process_time()
    answer = work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{name}: {wall:.1f} s, {cpu:.1f} CPU s; this process has peaked at {peak:.2f} GiB")
    return answer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleet")
    parser.add_argument("--workloads", type=int, default=250)
    parser.add_argument("--days", type=int, default=15)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "answers")
        folder.mkdir()
        save_answers(read_fleet(arguments.fleet), folder, arguments.workloads, arguments.days)
        print(f"{sum(path.stat().st_size for path in folder.iterdir()) / 1e6:,.0f} MB of JSON")
        timed("slackwater", lambda: ingest(folder, home=Path(scratch, "home")))
        timed("pandas", lambda: with_pandas(folder, Path(scratch, "flat.parquet")))


if __name__ == "__main__":
    main()
