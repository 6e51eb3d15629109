"""Job tables for the tests of arrival features and models."""

from functools import cache

import numpy as np
import polars as pl
from bundles import train

from slackwater.core.schema import TIME
from slackwater.warehouse.synthetic.jobs import generate

EVENTS = ("submitted", "started", "ended")
LABELS = ("cpu_mean", "cpu_p95", "workload_class")


def table(submitted, run_s, wait_s=0, **columns):
    """Jobs from seconds. A run time of NaN is still running."""
    submitted = np.asarray(submitted, float)
    times = dict(
        zip(EVENTS, (submitted, submitted + wait_s, submitted + wait_s + run_s), strict=True)
    )
    return pl.DataFrame(times | columns).with_columns(
        (pl.col(EVENTS).fill_nan(None) * 1e6).cast(pl.Int64).cast(TIME),
        workload=pl.format("j{}", pl.int_range(len(submitted))),
    )


@cache
def synthetic(jobs=1200):
    """The demo's jobs, with a class that follows from the program."""
    even = pl.col("name").str.contains("[02468]$")
    named = pl.when(even).then(pl.lit("interactive")).otherwise(pl.lit("delay-insensitive"))
    return generate(0, jobs).with_columns(
        workload_class=pl.when(pl.col("ended").is_not_null()).then(named)
    )


@cache
def _trained():
    return train(synthetic())


def trained():
    """A predictor of all six targets, for a test to change as it likes."""
    return _trained().copy()


def events_of(jobs):
    """(time, event, row number, job), in the order in which a client would hear of them."""
    rows = jobs.to_dicts()
    events = sorted(
        (job[event], order, row)
        for row, job in enumerate(rows)
        for order, event in enumerate(EVENTS)
        if job[event] is not None
    )
    return [(time, EVENTS[order], row, rows[row]) for time, order, row in events]
