"""Keeping traces fresh unattended: from their servers on a schedule, and from a drop folder."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg

from slackwater.core.errors import SlackwaterError
from slackwater.core.fingerprint import fingerprint
from slackwater.pipelines.orchestration.assets import input_tables
from slackwater.pipelines.orchestration.resource import RESOURCE_KEY, TRACE_PARTITIONS
from slackwater.warehouse.home import Home
from slackwater.warehouse.ingest.source import default_trace_name
from slackwater.warehouse.parsing.files import list_source
from slackwater.warehouse.prometheus.server import followed
from slackwater.warehouse.trace import check_trace_name

INBOX = "inbox"
# A file that changed more lately than this may still be being copied.
SETTLE_S = 30
_UNFINISHED = (".part", ".partial", ".tmp", ".crdownload")


def _run(home: Home, trace: str, source: object, key: str | None = None) -> dg.RunRequest:
    config = {
        "ops": {input_tables.op.name: {"config": {"source": str(source)}}},
        "resources": {RESOURCE_KEY: {"config": {"home": str(home.path)}}},
    }
    return dg.RunRequest(run_key=key, run_config=config, partition_key=trace)


def refresh_schedule(job: Any) -> dg.ScheduleDefinition:
    @dg.schedule(
        name="slackwater_refresh",
        description="Fetches what is new for each trace that came from Prometheus, and recomputes.",
        job=job,
        cron_schedule=os.environ.get("SLACKWATER_REFRESH_CRON", "10 */6 * * *"),
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
        required_resource_keys={RESOURCE_KEY},
    )
    def refresh(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        home = getattr(context.resources, RESOURCE_KEY).home
        servers = {t: record.url for t in home.manifest().traces if (record := followed(home, t))}
        context.instance.add_dynamic_partitions(str(TRACE_PARTITIONS.name), list(servers))
        runs = [_run(home, trace, url, trace) for trace, url in servers.items()]
        return runs or dg.SkipReason("No trace came from a Prometheus server.")

    return refresh


def _drops(inbox: Path) -> Iterator[tuple[str, Path]]:
    """Each source and its trace. What lies in `inbox/NAME/` goes into the trace NAME."""
    for entry in inbox.glob("[!.~]*"):
        if entry.is_dir():
            yield from ((entry.name, source) for source in entry.glob("[!.~]*"))
        else:
            yield default_trace_name(entry), entry


def _settled(source: Path) -> tuple[float, str] | None:
    """When the file or folder last changed, and a name for that state; None if it is unfinished."""
    files = list_source(source)
    if not files or any(
        name.endswith(_UNFINISHED) for name in (source.name, *(f.name for f in files))
    ):
        return None
    states = [(str(file.path), file.path.stat()) for file in files]
    # A copy can keep the original's time of modification, but not its time of change.
    changed_s = max(max(state.st_mtime, state.st_ctime) for _, state in states)
    key = fingerprint([(path, state.st_size, state.st_mtime_ns) for path, state in states])
    return (changed_s, key) if abs(time.time() - changed_s) >= SETTLE_S else None


def drop_folder_sensor(job: Any) -> dg.SensorDefinition:
    @dg.sensor(
        name="slackwater_inbox",
        description=f"Ingests each file or folder that appears in the home's {INBOX}/TRACE/.",
        job=job,
        default_status=dg.DefaultSensorStatus.RUNNING,
        required_resource_keys={RESOURCE_KEY},
    )
    def inbox(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        home, ready = getattr(context.resources, RESOURCE_KEY).home, []
        for trace, source in _drops(home.path / INBOX):
            try:
                if state := _settled(source):
                    ready.append((*state, check_trace_name(trace), source))
            except (SlackwaterError, OSError) as error:  # one bad drop must not hold up the others
                context.log.warning(f"{source} is passed over: {error}")
        if not ready:
            return dg.SensorResult(skip_reason=f"Nothing is ready in {home.path / INBOX}.")
        traces = sorted({trace for _, _, trace, _ in ready})
        # Dagster starts one run for each key, however often it is asked.
        return dg.SensorResult(
            [_run(home, trace, source, key) for _, key, trace, source in sorted(ready)],
            dynamic_partitions_requests=[TRACE_PARTITIONS.build_add_request(traces)],
        )

    return inbox
