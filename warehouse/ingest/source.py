"""Adding one source to a trace: all of it, or nothing."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import polars as pl

from slackwater.core.errors import HomeError
from slackwater.core.fingerprint import fingerprint
from slackwater.core.progress import track
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import SOURCES
from slackwater.warehouse.catalog import refresh_catalog
from slackwater.warehouse.home import Home
from slackwater.warehouse.ingest.arrival import Arrival, Ingested, Source
from slackwater.warehouse.ingest.ledger import LEDGER
from slackwater.warehouse.manifest import StoredTrace
from slackwater.warehouse.parsing.files import SourceFile, list_source
from slackwater.warehouse.trace import Trace, check_trace_name

__all__ = ["Ingested", "default_trace_name", "earlier_ingest", "existing", "ingest_source"]


def default_trace_name(source: Path) -> str:
    stem = re.sub(r"(\.[A-Za-z]\w{1,6}){1,2}$", "", source.resolve().name)
    return re.sub(r"[^\w-]+", "-", stem).strip("-")[:64] or "trace"


def ingest_source(
    home: Home,
    source: Path,
    trace: str | None,
    settings: IngestSettings,
    *,
    replace_trace: bool = False,
    facts: dict[str, Any] | None = None,
) -> Ingested:
    """Read a file, folder or archive into a trace, which by default is named after it.

    `facts` are fields of the trace's `TraceInfo`.
    """
    name = check_trace_name(default_trace_name(source) if trace is None else trace)
    files = list_source(source, None if source.resolve().is_relative_to(home.path) else home.path)
    digests = dict(zip([file.name for file in files], _digests(files), strict=True))
    source_id = _source_id(digests, settings)
    replace_trace = replace_trace or _held_in_utc_only(existing(home, name), digests, settings)

    def known() -> Trace:
        return Trace(home, name, StoredTrace()) if replace_trace else existing(home, name)

    if earlier := _still_held(known(), source_id):
        return earlier
    # What is read depends on what the trace holds, so it takes one source at a time.
    with home.draft() as draft, home.lock(f"ingest-{fingerprint(name)}"):
        if earlier := _still_held(old := known(), source_id):  # by another run, meanwhile
            return earlier
        arrival = Arrival(Source(source, source_id, files, digests, settings), old, draft)
        if not arrival.is_news:
            return arrival.account()
        intake = arrival.read(facts or {})
        with home.lock("ingest"):
            if known().stored.tables != old.stored.tables:
                raise HomeError(f"the trace {name} was removed meanwhile; ingest again")
            stored, done = arrival.store(intake, named=trace is not None)
            with home.commit(draft) as manifest:
                if not replace_trace and name in manifest.traces:
                    stored.results = manifest.traces[name].results
                manifest.traces[name] = stored
    refresh_catalog(home)
    return done


def _digests(files: list[SourceFile]) -> list[str]:
    with ThreadPoolExecutor() as pool:
        return list(track(pool.map(SourceFile.digest, files), "Fingerprinting", len(files)))


def _source_id(digests: dict[str, str], settings: IngestSettings) -> str:
    return fingerprint([*digests.items()], settings.model_dump(exclude_defaults=True))


def _held_in_utc_only(trace: Trace, digests: dict[str, str], settings: IngestSettings) -> bool:
    """Format 1 cannot withdraw a file, but a trace that is only this source can start again."""
    if trace.files(LEDGER) or settings.timezone == "UTC":
        return False
    in_utc = _source_id(digests, settings.model_copy(update={"timezone": "UTC"}))
    return trace.table(SOURCES)["source_id"].to_list() == [in_utc]


def existing(home: Home, name: str) -> Trace:
    return Trace(home, name, home.manifest().traces.get(name, StoredTrace()))


def earlier_ingest(trace: Trace, source_id: str) -> Ingested | None:
    rows = trace.table(SOURCES).filter(source_id=source_id).drop("ingested")
    counted_rows = rows.with_columns(pl.col(pl.Int64).fill_null(0)).to_dicts()
    return Ingested(trace.name, **counted_rows[0], changed=False) if len(rows) else None


def _still_held(trace: Trace, source_id: str) -> Ingested | None:
    """The source's ingest, if none since can have replaced its values."""
    later = trace.table(SOURCES).filter((pl.col("source_id") == source_id).cum_max()).slice(1)
    undone = (later["values_replaced"].fill_null(1) > 0).any()  # format 1 did not count them
    return None if undone else earlier_ingest(trace, source_id)
