"""An hourly GIFT-Eval task: CRPS and CPU time of the command, beside Chronos-Bolt-small.

Usage: python benchmarks/gift_eval.py TASK.parquet [slackwater|chronos] [--windows 2] [--skip 0]

The file has the columns workload, time and cpu. Its last windows of 48 hours are forecast, each
from all that came before; `--skip` leaves out so many at the end. CRPS is twice the mean pinball
loss of the nine deciles, as a share of the summed values, and ND is the same for the median.

Slackwater's time is that of whole `ingest` and `forecast` processes, with start-up, training and
backtest. Chronos is timed on prediction alone. It needs no Slackwater, so run it in an environment
of its own, with `pip install chronos-forecasting polars`.
"""

import argparse
import os
import subprocess
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

HOURS, BATCH = 48, 64
LEVELS = np.arange(1, 10) / 10
COLUMNS = [f"q{100 * level:.0f}" for level in LEVELS]


def slackwater(past: pl.DataFrame, origin: datetime) -> tuple[pl.DataFrame, float]:
    with tempfile.TemporaryDirectory() as scratch:
        source, out, home = (Path(scratch) / name for name in ("in.parquet", "out.parquet", "home"))
        past.write_parquet(source)
        asked = ["--horizon", f"{HOURS}h", "--quantiles", ",".join(map(str, LEVELS)), "--out", out]
        before = os.times()
        for command in (["ingest", source], ["forecast", *asked]):
            subprocess.run(
                ["slackwater", *command, "--home", home], check=True, capture_output=True
            )
        after = os.times()
        seconds = after.children_user + after.children_system
        return pl.read_parquet(out), seconds - before.children_user - before.children_system


def chronos(past: pl.DataFrame, origin: datetime) -> tuple[pl.DataFrame, float]:
    import torch
    from chronos import BaseChronosPipeline

    model = BaseChronosPipeline.from_pretrained("amazon/chronos-bolt-small", device_map="cpu")
    wide = (
        past.sort("time").pivot("workload", index="time", values="cpu").upsample("time", every="1h")
    )
    series = wide.drop("time")
    contexts = torch.tensor(series.to_numpy().T, dtype=torch.float32)
    started = time.process_time()
    answers = torch.cat([model.predict(batch, HOURS) for batch in contexts.split(BATCH)])
    seconds = time.process_time() - started
    times = pl.DataFrame({"time": [origin + timedelta(hours=hour) for hour in range(HOURS)]})
    rows = pl.DataFrame({"workload": series.columns}).join(
        times, how="cross", maintain_order="left_right"
    )
    values = answers.numpy().transpose(0, 2, 1).reshape(-1, len(LEVELS))
    return rows.hstack(pl.DataFrame(values, COLUMNS, orient="row")), seconds


def main() -> None:
    models = {"slackwater": slackwater, "chronos": chronos}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("model", nargs="?", choices=models, default="slackwater")
    parser.add_argument("--windows", type=int, default=2)
    parser.add_argument("--skip", type=int, default=0)
    args = parser.parse_args()

    table, window = pl.read_parquet(args.task), timedelta(hours=HOURS)
    end = table["time"].max() + timedelta(hours=1) - args.skip * window
    scored, total_s = [], 0.0
    for origin in (end - back * window for back in range(args.windows, 0, -1)):
        forecast, seconds = models[args.model](table.filter(pl.col("time") < origin), origin)
        future = table.filter(pl.col("time").is_between(origin, origin + window, closed="left"))
        scored.append(future.join(forecast, ["workload", "time"], "left").select("cpu", *COLUMNS))
        total_s += seconds
    values = pl.concat(scored).fill_null(0).to_numpy().astype(float)
    error = values[:, :1] - values[:, 1:]
    losses = 2 * np.maximum(LEVELS * error, (LEVELS - 1) * error).sum(axis=0) / values[:, 0].sum()
    print(f"{args.model}: CRPS {losses.mean():.3f}, ND {losses[4]:.3f}, {total_s:.0f} s of CPU")


if __name__ == "__main__":
    main()
