"""Separate stretches of a trace, over which two schedules of the same jobs are compared."""

import numpy as np
import polars as pl

from slackwater.core.backtest.metrics.scheduling import SHORTEST_RUN_S
from slackwater.core.units import DAY

MIN_STRETCHES, MAX_STRETCHES, MIN_JOBS = 4, 12, 10


def with_stretches(jobs: pl.DataFrame, wait_s: float) -> pl.DataFrame:
    """Number the scored jobs by equal spans of submission time; a span with few gets no number.

    A span lasts a day at least, and as long as a job may `wait_s`, so that it owes little to the
    backlog of the one before.
    """
    times_s = jobs.filter("scored")["submitted_s"].to_numpy()
    first_s, span_s = (times_s.min(), np.ptp(times_s)) if len(times_s) else (0, 0)
    count = max(min(span_s // max(DAY, wait_s), len(times_s) // (2 * MIN_JOBS), MAX_STRETCHES), 1)
    position = (pl.col("submitted_s") - first_s) / (span_s or 1) * count
    number = pl.when("scored").then(position.floor().clip(0, count - 1).cast(pl.Int64))
    enough = pl.len().over("stretch") >= MIN_JOBS
    return jobs.with_columns(stretch=number).with_columns(pl.when(enough).then("stretch"))


def by_stretch(jobs: pl.DataFrame) -> pl.DataFrame:
    """Mean wait and bounded slowdown, from each job's `wait_s`, `turnaround_s` and `run_s`."""
    slowdown = (pl.col("turnaround_s") / pl.col("run_s").clip(SHORTEST_RUN_S)).clip(1)
    stretches = jobs.drop_nulls(["stretch", "turnaround_s"]).group_by("stretch")
    return stretches.agg(pl.mean("wait_s"), jobs=pl.len(), slowdown=slowdown.mean()).sort("stretch")
