"""Google's 2011 trace: its clock and names, and its events folded into one row a job or task."""

import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from slackwater.core.progress import track
from slackwater.core.schema import TIME
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.parsing.sheet import Sheet

FACTS = {
    "normalised": True,
    "credit": "Google cluster data, CC BY 4.0 (Reiss, Wilkes and Hellerstein, 2011)",
}
OPENS_US = 600_000_000  # trace time at which the window opens; 0 stands for any time before
_OPENS = datetime(2011, 5, 1, 23, tzinfo=UTC)
_AFTER_WINDOW = 2**63 - 1
SUBMIT, SCHEDULE, FIRST_UPDATE, LAST_KIND = 0, 1, 7, 8
_OUTCOMES = {2: "evicted", 3: "failed", 4: "finished", 5: "killed", 6: "lost"}
_WORD = "[^,]*[A-Za-z][^,]*"


@dataclass(frozen=True)
class Events:
    """One of the trace's tables. `fields` names those that are read, in file order."""

    fields: tuple[str | None, ...]
    key: tuple[str, ...]
    line: str

    def holds(self, file: SourceFile) -> bool:
        return any(re.fullmatch(self.line, line.strip()) for line in file.first_lines(5))


JOBS = Events(
    ("time", None, "job", "event", "tenant", "category", None, "name"),
    ("job",),
    rf"\d+,\d?,\d+,[0-8],{_WORD},[0-3]?,[^,]*,[^,]*",
)
TASKS = Events(
    (
        *("time", None, "job", "task", None, "event", "tenant", "category", None),
        *("cpu_request", "memory_request", None, None),
    ),
    ("job", "task"),
    rf"\d+,\d?,\d+,\d+,\d*,[0-8],{_WORD},[0-3]?,\d*(,[\d.eE-]*){{4}}",
)
MACHINES = Events(
    ("time", "machine", "event", "labels", "cpu", "memory"),
    ("machine",),
    rf"\d+,\d+,[012],{_WORD}(,[\d.]*){{2}}",
)


def moment(microseconds: pl.Expr) -> pl.Expr:
    """The date of a trace time. What came before the window is put at its opening."""
    since_opening = microseconds.cast(pl.Int64).clip(lower_bound=OPENS_US) - OPENS_US
    return (since_opening + int(_OPENS.timestamp()) * 10**6).cast(TIME)


def seconds_between(start_us: pl.Expr, end_us: pl.Expr) -> pl.Expr:
    """How long a row of usage lasts. Usage is measured once a second, so none is shorter."""
    return ((end_us - start_us) / 1e6).clip(lower_bound=1)


def task_name(job: pl.Expr, index: pl.Expr) -> pl.Expr:
    return pl.format("{}/{}", job.cast(pl.Int64), index.cast(pl.Int64))


def fold(
    files: Sequence[SourceFile], events: Events
) -> Generator[Batch, None, pl.DataFrame | None]:
    """Yield the account of the files that hold these events, and return a row for each key."""
    folded: list[pl.DataFrame] = []
    for file in track([file for file in files if events.holds(file)], "Reading Google events"):
        for rows in Sheet(file, [str(name) for name in events.fields]).chunks(events.fields):
            _parse(rows, events)
            yield rows.tally()
            folded.append(_merge(_as_lives(rows.frame), events))
            # Merging only when the new outweighs the old keeps the total work linear.
            if sum(map(len, folded[1:])) > len(folded[0]):
                folded = [_merge(pl.concat(folded), events)]
    return _merge(pl.concat(folded), events) if folded else None


def _parse(rows: Rows, events: Events) -> None:
    for name in ("time", "event", *events.key):
        rows.reject(pl.col(name).is_null(), f"{name} is empty")
        rows.convert(name, rows.frame[name].cast(pl.Int64, strict=False), "a whole number")
    for name in [name for name in rows.frame.columns if name.startswith(("cpu", "memory"))]:
        amounts = rows.frame[name].cast(pl.Float64, strict=False)
        rows.convert(
            name, amounts.set(~amounts.is_between(0, 1e6).fill_null(False), None), "a size"
        )
    rows.reject(~pl.col("event").is_between(0, LAST_KIND), "the event is not of a known type")
    rows.reject(pl.col("time") == _AFTER_WINDOW, "it is after the window", malformed=False)
    rows.frame = rows.frame.with_columns(pl.col(pl.String).cast(pl.Categorical))


def _as_lives(events: pl.DataFrame) -> pl.DataFrame:
    event, time = pl.col("event"), pl.col("time")
    return events.drop("line").with_columns(
        first=time,
        submit=pl.when(event == SUBMIT).then(time),
        schedule=pl.when(event == SCHEDULE).then(time),
        changed=pl.when(event < FIRST_UPDATE).then(time),
        event=pl.when(event < FIRST_UPDATE).then(event),
    )


def _merge(lives: pl.DataFrame, events: Events) -> pl.DataFrame:
    """Workloads keep what was first said of them, which is all that a prediction could know."""
    earliest, latest = ("first", "submit", "schedule"), ("time", "changed", "event")
    said = pl.exclude(*events.key, *earliest, *latest).drop_nulls()
    return (
        lives.sort("time", maintain_order=True)
        .group_by(events.key)
        .agg(
            pl.col(earliest).min(),
            pl.col(latest).drop_nulls().last(),
            said.last() if events is MACHINES else said.first(),
        )
        .select(lives.columns)
    )


def life_columns() -> dict[str, pl.Expr]:
    """A life runs from the first start to the last end, through any evictions between."""
    outcome = pl.col("event").replace_strict(_OUTCOMES, default=None)
    return {
        "submitted": moment(pl.col("first")),
        "started": moment(pl.col("schedule")),
        "ended": moment(pl.when(outcome.is_not_null()).then("changed")),
        "outcome": outcome,
        "censored_start": (pl.col("first") < OPENS_US) | pl.col("submit").is_null(),
        "tenant": pl.col("tenant"),
        "category": pl.col("category"),
    }
