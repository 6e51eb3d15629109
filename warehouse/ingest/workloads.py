"""The workloads table: the rows that sources give, and rows for those that have only readings."""

from datetime import timedelta

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.fleet import workload_runs
from slackwater.core.resources import REQUESTS
from slackwater.core.schema import Column, Table
from slackwater.core.silence.parameters import grace_s
from slackwater.core.tables.inputs import WORKLOADS

_SPAN = ["first_reading", "last_reading"]
# What a workload asked for when it came, which is all that a prediction could have known.
_FIRST = REQUESTS
_LAST = ["tenant", "owner"]
SPANS = Table(
    "spans",
    "When each workload was seen in each file of readings, and as what.",
    ("workload", "chunk"),
    (
        *map(WORKLOADS.column, ("workload", *_SPAN, *_LAST, *_FIRST)),
        Column("shard", "int", "The file's shard"),
        Column("chunk", "int", "The file's week"),
    ),
)


def spans_of(readings: pl.DataFrame) -> pl.DataFrame:
    """When each workload of some sorted readings was seen, and as what."""
    known = [name for name in (*_LAST, *_FIRST) if name in readings]
    lengths = workload_runs(readings)[1].astype(np.int64)
    stops = np.cumsum(lengths)
    firsts, lasts = stops - lengths, stops - 1
    if any(readings[name].has_nulls() for name in known):
        seen = readings.select("workload", *known, first_reading="time", last_reading="time")
        spans = _joined(seen)
    else:  # its two ends say it all
        spans = pl.DataFrame(
            {
                name: readings[name][firsts if name in _FIRST else lasts]
                for name in ("workload", *known)
            }
            | {"first_reading": readings["time"][firsts], "last_reading": readings["time"][lasts]}
        )
    # Text is copied out, or these few rows would keep that of all the readings in memory.
    texts = spans.select(pl.col(pl.String))
    return spans.with_columns(pl.Series(text.name, text.to_list(), pl.String) for text in texts)


def _joined(spans: pl.DataFrame) -> pl.DataFrame:
    """One span for each workload, from its spans in order of time."""
    return spans.group_by("workload", maintain_order=True).agg(
        pl.col("first_reading").min(),
        pl.col("last_reading").max(),
        *(pl.col(name).drop_nulls().last() for name in _LAST if name in spans),
        *(pl.col(name).drop_nulls().first() for name in _FIRST if name in spans),
    )


def merge_workloads(runs: pl.DataFrame, spans: pl.DataFrame, step_s: int | None) -> pl.DataFrame:
    """The table, with the runs' `origin` beside it."""
    spans = _joined(spans.sort("chunk"))
    stated = _date_predating(runs, spans).drop(_SPAN)
    stated = stated.join(spans.select("workload", *_SPAN), on="workload", how="left").with_columns(
        pl.col("censored_start").fill_null(False),
        censored_end=pl.col("ended").is_null(),
        derived=False,
    )
    derived = _derive(spans, step_s or 0).join(stated, on="workload", how="anti")
    both = pl.concat([stated, WORKLOADS.conform(derived)], how="diagonal")
    return both.sort("submitted", "workload")


def _date_predating(runs: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    """A run with no submission was there when the trace began, unless it started later."""
    if not runs["submitted"].has_nulls():
        return runs
    unknown, started = pl.col("submitted").is_null(), pl.col("started")
    known = pl.concat([runs["submitted"], runs.filter(~unknown)["started"], spans["first_reading"]])
    if (start := known.min() or runs["started"].min()) is None:
        raise InputError(
            "`submitted` is empty for every job, so the trace has no start; fill it in, or name "
            "its column with --columns"
        )
    since = started.fill_null(pl.min_horizontal(pl.lit(start), "ended"))
    return runs.with_columns(
        submitted=pl.col("submitted").fill_null(since),
        started=pl.when(unknown & started.is_not_null().any()).then(since).otherwise(started),
        censored_start=pl.when(unknown & (since <= start)).then(True).otherwise("censored_start"),
    )


def _derive(spans: pl.DataFrame, step_s: int) -> pl.DataFrame:
    first, last = pl.col("first_reading"), pl.col("last_reading")
    edge = timedelta(seconds=grace_s(step_s))
    alive = last > last.max() - edge
    return spans.with_columns(
        submitted=first,
        started=first,
        ended=pl.when(~alive).then(last + timedelta(seconds=step_s)),
        censored_start=first < first.min() + edge,
        censored_end=alive,
        derived=True,
    )
