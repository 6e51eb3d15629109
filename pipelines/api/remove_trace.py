import shutil
from pathlib import Path

from slackwater.serving.journal import journal_path
from slackwater.warehouse.catalog import refresh_catalog
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace

_SQLITE_FILES = ("", "-wal", "-shm")


def remove_trace(trace: str, *, home: Path | str | None = None) -> None:
    """Remove a trace at once: its data, results, report, bundle, events and Dagster's runs."""
    folder = Home(home)
    Trace.open(folder, trace)
    with (
        folder.draft() as draft,
        folder.lock("ingest"),
        folder.commit(draft, purge=True) as manifest,
    ):
        manifest.traces.pop(trace, None)
    report = folder.report_path(trace).parent
    for own in (
        report,
        folder.bundle_path(trace),
        folder.prometheus_path(trace),
        folder.advice_path(trace),
    ):
        shutil.rmtree(own, ignore_errors=True)
    folder.checkpoint_path(trace).unlink(missing_ok=True)
    for ending in _SQLITE_FILES:
        Path(f"{journal_path(folder.bundle_path(trace))}{ending}").unlink(missing_ok=True)
    folder.catalog_path.unlink(missing_ok=True)  # an updated one would keep the old views' text
    refresh_catalog(folder)
    if folder.dagster_path.exists():
        from slackwater.pipelines.orchestration.instance import forget_trace

        forget_trace(folder, trace)
