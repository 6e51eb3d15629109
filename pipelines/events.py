"""Taking the service's events into the trace, so that the next bundle learns from them."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from slackwater.core.progress import progress_bars, track
from slackwater.core.schema import TIME
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.serving.journal import Event, Journal, journal_path
from slackwater.warehouse.home import Home
from slackwater.warehouse.ingest.jobs import plain_ids
from slackwater.warehouse.ingest.source import ingest_source
from slackwater.warehouse.trace import Trace

_RUN = ["workload", "submitted"]
_TIMES = [column.name for column in WORKLOADS.columns if column.kind == "time"]
_SCHEMA = dict(WORKLOADS.schema) | dict.fromkeys([*_TIMES, "lost"], pl.Float64)
_PROGRESS = pl.col("started").is_not_null().cast(int) + 2 * pl.col("ended").is_not_null()
_CHUNK = 50_000


def take_in_events(home: Home, name: str, *others: Path) -> Trace:
    """From the journal of the home's own bundle, and from these others, where they exist."""
    for path in dict.fromkeys([journal_path(home.bundle_path(name)), *others]):
        if not path.exists():
            continue
        with closing(Journal(path)) as journal, progress_bars():
            last = journal.last_number()
            events = (event for number, event in journal.read(name) if number <= last)
            runs = _runs(track(events, "Reading events", last))
            trace = Trace.open(home, name)
            if len(runs := _news(runs, trace.table(WORKLOADS))):
                _ingest(runs, trace, f"events-{last}.parquet")
            if end := Trace.open(home, name).info.end_time:
                journal.note_export(name, end.timestamp(), last)
    return Trace.open(home, name)


def _ingest(runs: pl.DataFrame, trace: Trace, name: str) -> None:
    """Units are stated, so that no doubt about an acknowledged amount can stop an export."""
    amounts = (c for c in map(WORKLOADS.column, runs.columns) if c.unit in ("cores", "bytes"))
    columns = ",".join(f"{column.name}={column.name}:{column.unit}" for column in amounts)
    settings = IngestSettings.model_validate({"columns": columns or None, "format": "table"})
    with TemporaryDirectory() as scratch:
        runs.write_parquet(source := Path(scratch, name))
        facts = {"normalised": trace.info.normalised}
        ingest_source(trace.home, source, trace.name, settings, facts=facts)


def _chunks(events: Iterable[Event]) -> Iterator[pl.DataFrame]:
    rows = (
        {"workload": e.workload, "submitted": e.submitted_s, e.kind: e.time_s} | e.fields
        for e in events
    )
    yield pl.DataFrame(schema=_SCHEMA)
    while chunk := list(islice(rows, _CHUNK)):
        yield pl.DataFrame(chunk, _SCHEMA)


def _runs(events: Iterable[Event]) -> pl.DataFrame:
    runs = pl.concat(_chunks(events)).group_by(_RUN, maintain_order=True)
    microseconds = (pl.col(_TIMES) * 1e6).round().cast(pl.Int64)
    return runs.agg(pl.all().drop_nulls().last()).with_columns(microseconds.cast(TIME))


def _news(runs: pl.DataFrame, workloads: pl.DataFrame) -> pl.DataFrame:
    """The runs that the trace lacks, or has at an earlier stage. Its own sources come first."""
    known = plain_ids(workloads).select(
        *_RUN, known=_PROGRESS, known_tenant="tenant", known_start="started"
    )
    runs = runs.join(known.sort("known").unique(_RUN, keep="last"), _RUN, "left")
    runs = runs.with_columns(
        tenant=pl.coalesce("known_tenant", "tenant"), started=pl.coalesce("known_start", "started")
    )
    if workloads.select((pl.col("started") == pl.col("submitted")).all()).item():
        # Nothing waits in this trace, so an end needs no start before it.
        started = pl.when(pl.col("ended").is_not_null()).then("submitted")
        runs = runs.with_columns(pl.col("started").fill_null(started))
    # A run whose end was lost would seem to go on for ever.
    news = runs.filter(pl.col("known").fill_null(-1) < _PROGRESS, pl.col("lost").is_null())
    unused = [n for n in _SCHEMA if n not in (*_RUN, "started", "ended") and not news[n].count()]
    return news.select(*_SCHEMA).drop(unused).sort(_RUN)
