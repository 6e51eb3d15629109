"""Google's 2011 job, task and machine events. Each job is a workload, sized by its tasks."""

from collections.abc import Iterator, Sequence

import polars as pl

from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import HOSTS, WORKLOADS
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.rows import Batch
from slackwater.warehouse.readers import Reader
from slackwater.warehouse.sources import _google_events as google

_UNUSED_TABLES = ("task_constraints", "machine_attributes")
_REMOVED = 1
_TOGETHER_US = 60_000_000  # tasks that come later were not known when the job was submitted
_REQUESTS = ("cpu_request", "memory_request")


def _is_unused(file: SourceFile) -> bool:
    return any(table in file.name for table in _UNUSED_TABLES)


def recognises(file: SourceFile, settings: IngestSettings) -> bool:
    tables = (google.JOBS, google.TASKS, google.MACHINES)
    return _is_unused(file) or any(events.holds(file) for events in tables)


def read(
    files: Sequence[SourceFile], settings: IngestSettings, *, by_task: bool = False
) -> Iterator[Batch]:
    if any(map(_is_unused, files)):
        yield Batch(notes=("Task constraints and machine attributes are not read.",))
    files = [file for file in files if not _is_unused(file)]
    jobs = yield from google.fold(files, google.JOBS)
    tasks = yield from google.fold(files, google.TASKS)
    machines = yield from google.fold(files, google.MACHINES)
    if tasks is not None and (by_task or jobs is None):
        yield Batch(WORKLOADS, _tasks(tasks, jobs), facts=google.FACTS)
    elif jobs is not None and not by_task:
        note = "Each job is a workload; --format google-2011-tasks makes one of each task."
        notes = () if tasks is None else (note,)
        yield Batch(WORKLOADS, _jobs(jobs, tasks), facts=google.FACTS, notes=notes)
    if machines is not None:
        serving = machines.filter(pl.col("event") != _REMOVED, pl.col("cpu") > 0).sort("machine")
        hosts = serving.select("cpu", "memory", "labels", host="machine")
        yield Batch(HOSTS, hosts, facts=google.FACTS)


def _jobs(jobs: pl.DataFrame, tasks: pl.DataFrame | None) -> pl.DataFrame:
    table = jobs.select("name", workload="job", **google.life_columns())
    if tasks is None:
        return table
    first, requests = pl.col("first"), pl.col(_REQUESTS)
    together = tasks.filter(first <= first.min().over("job") + _TOGETHER_US)
    sizes = together.group_by(workload="job").agg(requests.mean() * pl.len(), nodes=pl.len())
    return table.join(sizes, on="workload", how="left")


def _tasks(tasks: pl.DataFrame, jobs: pl.DataFrame | None) -> pl.DataFrame:
    name = google.task_name(pl.col("job"), pl.col("task"))
    table = tasks.select(*_REQUESTS, workload=name, deployment="job", **google.life_columns())
    if jobs is None:
        return table
    return table.join(jobs.select("name", deployment="job"), on="deployment", how="left")


READER = Reader("Google 2011 job, task and machine events, by job", recognises, read)
