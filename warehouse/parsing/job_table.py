"""Job tables as people have them: a duration in place of a time, no id, or no submission."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.schema import Column
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.core.units import DAY, HOUR, MINUTE
from slackwater.warehouse.parsing.rows import Rows

DURATION = Column("duration", "float", "How long it ran", "s")
# A row may lack its id, or have been submitted before the trace. The ingest fills both in.
JOB_ROWS = replace(WORKLOADS, columns=tuple(replace(c, required=False) for c in WORKLOADS.columns))
_CLOCK = r"^(?:([0-9]{1,6})(?:-| days?,? ))?([0-9]{1,6}):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)$"
_SPELT = r"(?i)^P?(?:N ?d ?)?T?(?:N ?h ?)?(?:N ?m(?:in)? ?)?(?:N ?s)?$".replace("N", "([0-9]{1,9})")
_LIKE_AN_END = re.compile(r"(?i)dur|elaps|finish|(^|[^a-z])(end|stop)|complet|run_?(time|s)")
_UNFINISHED = ["running", "pending", "queued", "suspended"]


def clocks_as_seconds(text: pl.Expr) -> pl.Expr:
    """`1-02:00:00`, `26h0m` or `P1DT2H` as milliseconds; other text stays."""

    def seconds(pattern: str) -> pl.Expr:
        fields = text.str.extract_groups(pattern).struct
        parts = [
            fields[at].cast(pl.Float64) * size for at, size in enumerate((DAY, HOUR, MINUTE, 1))
        ]
        return pl.when(pl.coalesce(parts).is_not_null()).then(pl.sum_horizontal(parts))

    total = pl.coalesce(seconds(_CLOCK), seconds(_SPELT))
    return ((1000 * total).round().cast(pl.Int64).cast(pl.String) + "ms").fill_null(text)


def require_an_end(file: str, found: Sequence[str], ignored: Sequence[str]) -> None:
    """Without an end every job runs for ever, so a column that may be one is not passed over."""
    if {"ended", DURATION.name}.isdisjoint(found):
        for heading in filter(_LIKE_AN_END.search, ignored):
            raise InputError.at(
                file,
                f"no column says when jobs ended; if {heading!r} does, give --columns "
                f"ended={heading} or duration={heading}:s, and otherwise rename it",
            )


def complete_jobs(rows: Rows) -> None:
    """Work out the time that a duration stands for."""
    if "workload" not in rows.frame:
        rows.frame = rows.frame.with_columns(workload=pl.lit(None, pl.String))
        rows.notes.append("The jobs have no id, and are numbered in order of submission.")
    else:
        rows.reject(pl.col("workload").is_null(), "workload is empty")
    if DURATION.name not in rows.frame:
        return
    seconds = pl.col(DURATION.name)
    rows.reject(~seconds.is_between(0, 1e9), "duration is negative, or over thirty years")
    duration = pl.duration(microseconds=(seconds * 1e6).round())
    if "ended" in rows.frame:
        # Rounding can put the start a moment before the submission.
        started = pl.max_horizontal(pl.col("ended") - duration, "submitted")
        rows.frame = rows.frame.with_columns(
            started=pl.when(pl.col("ended").is_null())
            .then(pl.when(seconds > 0).then("submitted"))
            .when(seconds.is_not_null())
            .then(started)
        )
        return
    if "started" not in rows.frame:
        rows.frame = rows.frame.with_columns(started="submitted")
        rows.notes.append("The jobs have no start, and are taken to start when submitted.")
    ended = pl.coalesce("started", "submitted") + duration
    if "outcome" in rows.frame:
        unfinished = pl.col("outcome").str.to_lowercase().is_in(_UNFINISHED).fill_null(False)
        ended = pl.when(~unfinished).then(ended)
    rows.reject(
        ended.is_null() & seconds.is_not_null() & pl.col("submitted").is_null(),
        "it has a duration, but no time to count it from",
        malformed=False,
    )
    rows.frame = rows.frame.with_columns(ended=ended)
