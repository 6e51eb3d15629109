"""A trace's tables once a source's rows are in them."""

from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.resources import RESOURCES
from slackwater.core.schema import Table
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import (
    HOSTS,
    MEASUREMENTS,
    NAMESPACE_LIMITS,
    READINGS,
    TRACES,
    WORKLOADS,
)
from slackwater.core.trace import TraceInfo
from slackwater.core.units import counted, format_duration
from slackwater.warehouse.draft import Draft
from slackwater.warehouse.ingest.conflicts import Twins
from slackwater.warehouse.ingest.intake import Intake
from slackwater.warehouse.ingest.jobs import find_runs, plain_ids, repeated_ids
from slackwater.warehouse.ingest.layers import Changes
from slackwater.warehouse.ingest.ledger import LEDGER, Origins
from slackwater.warehouse.ingest.readings import StoredReadings, store_readings
from slackwater.warehouse.ingest.stated import (
    PLAIN_ORIGINS,
    STATED,
    merge_hosts,
    merge_measurements,
    stated_rows,
)
from slackwater.warehouse.ingest.tenants import qualify, shared_names
from slackwater.warehouse.ingest.workloads import SPANS, merge_workloads
from slackwater.warehouse.manifest import StoredFile, StoredTrace
from slackwater.warehouse.trace import Trace


@dataclass(frozen=True)
class Merged:
    """`stored` still lacks the account of the sources."""

    stored: StoredTrace
    changes: Changes
    notes: list[str]
    twins: list[Twins]


def merge(
    old: Trace, intake: Intake, origins: Origins, draft: Draft, settings: IngestSettings
) -> Merged:
    (jobs, hosts, cells), misread = zip(
        *(
            stated_rows(old, table, intake.tables[table.name], origins)
            for table in (WORKLOADS, HOSTS, MEASUREMENTS)
        ),
        strict=True,
    )
    jobs = plain_ids(jobs)
    if intake.all_hosts:
        hosts = hosts.join(pl.concat(intake.tables[HOSTS.name]), on="host", how="semi")
    wanted_s = old.stored.wanted_step_s or old.info.step_s or settings.step
    wanted_s = settings.step if "step" in settings.model_fields_set else wanted_s
    repeated = repeated_ids(jobs["workload"])
    readings = store_readings(
        intake.readings, old, origins, draft, wanted_s, _shared(jobs, repeated)
    )
    ids = qualify(jobs.select("workload", "tenant"), readings.shared_names)["workload"]
    runs = find_runs(jobs, ids, repeated_ids(ids) if readings.shared_names else repeated, origins)
    workloads = merge_workloads(runs.rows, readings.spans, readings.step_s)
    machines, hosts, of_hosts = merge_hosts(hosts, origins)
    cells, of_cells = merge_measurements(cells, origins)
    # A trace whose every file is read again owes nothing to how they were read before.
    afresh = old.files(LEDGER) and origins.ledger["origin"].min() == origins.first
    before = TraceInfo(memory_kind=old.info.memory_kind) if afresh else old.info
    frames = {
        WORKLOADS: workloads.drop("origin"),
        PLAIN_ORIGINS: workloads.select("origin"),
        HOSTS: machines,
        MEASUREMENTS: cells.drop("origin"),
        TRACES: pl.DataFrame([asdict(_describe(before, intake, readings, workloads))]),
        NAMESPACE_LIMITS: (
            intake.tables.get(NAMESPACE_LIMITS.name) or [old.table(NAMESPACE_LIMITS)]
        )[-1],
        SPANS: readings.spans,
        STATED[WORKLOADS.name]: runs.stated,
        STATED[HOSTS.name]: hosts,
        STATED[MEASUREMENTS.name]: cells,
    }
    stored = StoredTrace(
        shards=readings.shards,
        tables=write_tables(draft, frames) | {READINGS.name: readings.files},
        samples=readings.samples,
        wanted_step_s=wanted_s,
        shared_names=readings.shared_names,
    )
    changes = sum((*misread, runs.changes, of_hosts, of_cells), readings.written.changes)
    notes = _notes(old, readings, runs.repeated if intake.tables[WORKLOADS.name] else 0)
    return Merged(stored, changes, notes, readings.written.twins)


def write_tables(draft: Draft, frames: dict[Table, pl.DataFrame]) -> dict[str, list[StoredFile]]:
    return {
        table.name: [draft.write_table(table.name, table.conform(frame))]
        for table, frame in frames.items()
        if len(frame)
    }


def _shared(jobs: pl.DataFrame, repeated: np.ndarray) -> set[str]:
    """A number that comes round again is not a name that two tenants share."""
    named = jobs.select("workload", "tenant").filter(repeated)
    return shared_names(named.remove(pl.col("workload").str.contains(r"^([^/]*/)?[\d_+/]+$")))


def _notes(old: Trace, readings: StoredReadings, repeated: int) -> list[str]:
    notes = []
    if names := sorted({*readings.shared_names} - {*old.stored.shared_names}):
        notes.append(
            f"Several tenants use {counted(len(names), 'name')}, such as {names[0]}; each has a "
            "workload of its own, called TENANT/NAME."
        )
    if repeated:
        notes.append(f"Runs whose id came again are named ID@SUBMITTED: {repeated:,}.")
    if old.info.step_s and readings.step_s and old.info.step_s != readings.step_s:
        steps = map(format_duration, (old.info.step_s, readings.step_s))
        notes.append("The trace's step was {}, and is now {}.".format(*steps))
    return notes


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
    read = {name for file in readings.samples for name in file.resources}
    has: dict[str, Any] = {f"has_{name}": name in read for name in RESOURCES}
    return replace(
        old,
        start_time=start,
        end_time=end,
        step_s=readings.step_s,
        workloads=len(workloads),
        readings=sum(file.rows for file in readings.files),
        **has,
        **intake.facts,
    )
