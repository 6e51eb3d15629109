"""Separate stretches of a trace, over which two schedules of the same jobs are compared."""

import numpy as np
import polars as pl

from slackwater.core.backtest.metrics.scheduling import SHORTEST_RUN_S
from slackwater.core.units import DAY

MIN_STRETCHES, MAX_STRETCHES, MIN_JOBS = 4, 12, 20


def with_stretches(jobs: pl.DataFrame, wait_s: float) -> pl.DataFrame:
    """Number the scored jobs, in order of submission, by stretches with about equal counts.

    A stretch lasts a day at least, and as long as a job may `wait_s`, so that it owes little to
    the backlog of the one before. What is left at the end joins the last.
    """
    times_s = np.sort(jobs.filter("scored")["submitted_s"].to_numpy())
    count, span_s = max(len(times_s) // MAX_STRETCHES, MIN_JOBS), max(DAY, wait_s)
    edges_s: list[float] = []
    first = 0
    while first + count <= len(times_s) and times_s[first] + span_s <= times_s[-1]:
        edges_s.append(times_s[first])
        full = np.searchsorted(times_s, times_s[first + count - 1], "right")
        first = int(max(full, np.searchsorted(times_s, times_s[first] + span_s)))
    number = np.searchsorted(edges_s[1:], jobs["submitted_s"].to_numpy(), "right")
    return jobs.with_columns(stretch=pl.when("scored").then(pl.Series(number)))


def by_stretch(jobs: pl.DataFrame) -> pl.DataFrame:
    """Each queue's means in each stretch, from its jobs' `wait_s`, `turnaround_s` and `run_s`."""
    slowdown = (pl.col("turnaround_s") / pl.col("run_s").clip(SHORTEST_RUN_S)).clip(1)
    ended = jobs.drop_nulls(["stretch", "turnaround_s"])
    groups = ended.group_by("stretch", queue=pl.col("allowed").fill_null(""), maintain_order=True)
    return groups.agg(pl.mean("wait_s"), jobs=pl.len(), slowdown=slowdown.mean())


def pooled(stretches: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """The means over all the jobs that share these columns."""
    means = (pl.col("wait_s", "slowdown") * pl.col("jobs")).sum() / pl.sum("jobs")
    return stretches.group_by(keys, maintain_order=True).agg(means, pl.sum("jobs"))
