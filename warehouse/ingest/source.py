"""Adding one source to a trace: all of it, or nothing."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.fingerprint import fingerprint
from slackwater.core.progress import track
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables import inputs
from slackwater.core.trace import TraceInfo
from slackwater.warehouse.catalog import refresh_catalog
from slackwater.warehouse.draft import Draft
from slackwater.warehouse.home import Home
from slackwater.warehouse.ingest.intake import Intake, read_files
from slackwater.warehouse.ingest.readings import StoredReadings, store_readings
from slackwater.warehouse.ingest.workloads import merge_workloads, newest_by
from slackwater.warehouse.manifest import StoredTrace
from slackwater.warehouse.parsing.files import SourceFile, list_source, unpack
from slackwater.warehouse.readers import assign_readers
from slackwater.warehouse.trace import Trace, check_trace_name


@dataclass(frozen=True)
class Ingested:
    """What an ingest did. `changed` is false if the trace already held this source."""

    trace: str
    source_id: str
    source: str
    format: str
    rows_read: int
    rows_used: int
    rows_rejected: int
    notes: str
    changed: bool = True


def default_trace_name(source: Path) -> str:
    stem = re.sub(r"(\.[A-Za-z]\w{1,6}){1,2}$", "", source.resolve().name)
    return re.sub(r"[^\w-]+", "-", stem).strip("-")[:64] or "trace"


def ingest_source(
    home: Home,
    source: Path,
    trace: str,
    settings: IngestSettings,
    *,
    replace_trace: bool = False,
    facts: dict[str, Any] | None = None,
) -> Ingested:
    """Read a file, folder or archive into a trace. `facts` are fields of its `TraceInfo`."""
    check_trace_name(trace)
    files = list_source(source, None if source.resolve().is_relative_to(home.path) else home.path)
    contents = list(zip([file.name for file in files], _digests(files), strict=True))
    source_id = fingerprint(contents, settings.model_dump(exclude_defaults=True))
    known = existing(home, trace)
    if not replace_trace and (earlier := earlier_ingest(known, source_id)):
        return earlier
    with home.draft() as draft:
        intake, formats = _read(source, files, settings, draft)
        intake.facts |= facts or {}
        if settings.memory_kind:
            intake.facts["memory_kind"] = settings.memory_kind
        counts = (intake.read, intake.used, len(intake.rejected()))
        done = Ingested(trace, source_id, source.name, formats, *counts, "\n".join(intake.notes))
        with home.lock("ingest"):
            old = Trace(home, trace, StoredTrace()) if replace_trace else existing(home, trace)
            if earlier := earlier_ingest(old, source_id):  # by another run, meanwhile
                return earlier
            merged = _merge(old, intake, done, draft, settings.step)
            with home.commit(draft) as manifest:
                if not replace_trace and trace in manifest.traces:
                    merged.results = manifest.traces[trace].results
                manifest.traces[trace] = merged
    refresh_catalog(home)
    return done


def _digests(files: list[SourceFile]) -> list[str]:
    with ThreadPoolExecutor() as pool:
        return list(track(pool.map(SourceFile.digest, files), "Fingerprinting", len(files)))


def existing(home: Home, name: str) -> Trace:
    return Trace(home, name, home.manifest().traces.get(name, StoredTrace()))


def earlier_ingest(trace: Trace, source_id: str) -> Ingested | None:
    rows = trace.table(inputs.SOURCES).filter(source_id=source_id).drop("ingested").to_dicts()
    return Ingested(trace.name, **rows[0], changed=False) if rows else None


def _read(
    source: Path, files: list[SourceFile], settings: IngestSettings, draft: Draft
) -> tuple[Intake, str]:
    assigned, others = assign_readers(source, unpack(files, draft.folder), settings)
    intake = read_files(assigned, settings, draft.folder)
    if others:
        names = ", ".join(file.name for file in others[:5]) + ", ..." * (len(others) > 5)
        intake.notes[f"Files in no known format were passed over: {names}."] = None
    intake.check(source.name)
    return intake, ", ".join(assigned)


def _merge(old: Trace, intake: Intake, done: Ingested, draft: Draft, step_s: int) -> StoredTrace:
    readings = store_readings(intake.readings, old, draft, step_s)
    given = intake.tables
    workloads = merge_workloads(
        old.table(inputs.WORKLOADS), given["workloads"], readings.spans, readings.step_s
    )
    record = {name: value for name, value in asdict(done).items() if name in inputs.SOURCES.schema}
    source = inputs.SOURCES.conform(pl.DataFrame([record | {"ingested": datetime.now(UTC)}]))
    hosts = old.table(inputs.HOSTS)
    if intake.all_hosts:
        hosts = hosts.join(pl.concat(given["hosts"]), on="host", how="semi")
    frames = {
        inputs.WORKLOADS: workloads,
        inputs.HOSTS: newest_by("host", [hosts, *given["hosts"]]).sort("host"),
        inputs.MEASUREMENTS: _newest_cells(old.table(inputs.MEASUREMENTS), given["measurements"]),
        inputs.SOURCES: pl.concat([old.table(inputs.SOURCES), source]),
        inputs.TRACES: pl.DataFrame([asdict(_describe(old.info, intake, readings, workloads))]),
    }
    tables = {
        table.name: [draft.write_table(table.name, table.conform(frame))]
        for table, frame in frames.items()
        if len(frame)
    }
    tables[inputs.READINGS.name] = readings.files
    tables[inputs.REJECTED.name] = list(old.files(inputs.REJECTED))
    if done.rows_rejected:
        rejected = intake.rejected().with_columns(source_id=pl.lit(done.source_id))
        tables[inputs.REJECTED.name].append(draft.write_table(inputs.REJECTED.name, rejected))
    return StoredTrace(shards=readings.shards, tables=tables)


def _newest_cells(old: pl.DataFrame, given: list[pl.DataFrame]) -> pl.DataFrame:
    """A source's repeats of a cell are all kept, and replace those of earlier sources."""
    new = pl.concat([old.clear(), *given])
    return pl.concat([old.join(new, on=["workload", "axis", "setting"], how="anti"), new])


def _describe(
    old: TraceInfo, intake: Intake, readings: StoredReadings, workloads: pl.DataFrame
) -> TraceInfo:
    sized = intake.readings.rows or intake.tables["workloads"]
    if old.workloads and sized and old.normalised != intake.facts.get("normalised", False):
        raise InputError(
            "one trace cannot hold both normalised amounts and cores or bytes; use another --trace"
        )
    readings_end = pl.col("last_reading") + timedelta(seconds=readings.step_s or 0)
    start, end = workloads.select(
        start=pl.min_horizontal("submitted", "first_reading").min(),
        end=pl.max_horizontal("submitted", "started", "ended", readings_end).max(),
    ).row(0)
    return replace(
        old,
        start_time=start,
        end_time=end,
        step_s=readings.step_s,
        workloads=len(workloads),
        readings=sum(file.rows for file in readings.files),
        has_cpu=old.has_cpu or "cpu" in readings.columns,
        has_memory=old.has_memory or "memory" in readings.columns,
        **intake.facts,
    )
