"""The workloads table: the rows that sources give, and rows for those that have only readings."""

from datetime import timedelta

import numpy as np
import polars as pl

from slackwater.core.fleet import alive_window_s, workload_runs
from slackwater.core.tables.inputs import WORKLOADS

_SPAN = ["first_reading", "last_reading"]
_FROM_READINGS = ["tenant", "owner", "cpu_request", "memory_request"]


def spans_of(readings: pl.DataFrame) -> pl.DataFrame:
    """When each workload of some sorted readings was seen, and as what."""
    known = [name for name in _FROM_READINGS if name in readings]
    if not any(readings[name].has_nulls() for name in known):  # its two ends say it all
        lengths = workload_runs(readings)[1].astype(np.int64)
        stops = np.cumsum(lengths)
        ends = np.column_stack([stops - lengths, stops - 1]).ravel()
        readings = readings.select("workload", "time", *known)[ends]
    spans = readings.group_by("workload").agg(
        *(pl.col(name).drop_nulls().last() for name in known),
        first_reading=pl.col("time").first(),
        last_reading=pl.col("time").last(),
    )
    # Text is copied out, or these few rows would keep that of all the readings in memory.
    texts = spans.select(pl.col(pl.String))
    return spans.with_columns(pl.Series(text.name, text.to_list(), pl.String) for text in texts)


def newest_by(key: str, frames: list[pl.DataFrame]) -> pl.DataFrame:
    """A row for each key, with the last value that any frame has for each column."""
    rows = pl.concat(frames, how="diagonal")
    repeated = rows[key].is_duplicated()
    merged = rows.filter(repeated).group_by(key).agg(pl.all().drop_nulls().last())
    return pl.concat([rows.filter(~repeated), merged.select(rows.columns)])


def merge_workloads(
    old: pl.DataFrame, given: list[pl.DataFrame], new_spans: list[pl.DataFrame], step_s: int | None
) -> pl.DataFrame:
    stated = newest_by("workload", [old.filter(~pl.col("derived")), *given]).drop(_SPAN)
    spans = _merge_spans(old, new_spans)
    stated = stated.join(spans.select("workload", *_SPAN), on="workload", how="left").with_columns(
        pl.col("censored_start").fill_null(False),
        censored_end=pl.col("ended").is_null(),
        derived=False,
    )
    derived = _derive(spans, step_s or 0).join(stated, on="workload", how="anti")
    return pl.concat(map(WORKLOADS.conform, (stated, derived))).sort("submitted", "workload")


def _merge_spans(old: pl.DataFrame, new_spans: list[pl.DataFrame]) -> pl.DataFrame:
    known = old.select("workload", *_SPAN, *_FROM_READINGS).drop_nulls(_SPAN)
    spans = pl.concat([known, *new_spans], how="diagonal").sort("last_reading", maintain_order=True)
    return spans.group_by("workload").agg(
        pl.col("first_reading").min(),
        pl.col("last_reading").max(),
        pl.col(_FROM_READINGS).drop_nulls().last(),
    )


def _derive(spans: pl.DataFrame, step_s: int) -> pl.DataFrame:
    first, last = pl.col("first_reading"), pl.col("last_reading")
    edge = timedelta(seconds=alive_window_s(step_s))
    alive = last > last.max() - edge
    return spans.with_columns(
        submitted=first,
        started=first,
        ended=pl.when(~alive).then(last + timedelta(seconds=step_s)),
        censored_start=first < first.min() + edge,
        censored_end=alive,
        derived=True,
    )
