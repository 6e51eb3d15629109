import shutil
from pathlib import Path

from slackwater.warehouse.catalog import refresh_catalog
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace


def remove_trace(trace: str, *, home: Path | str | None = None) -> None:
    """Remove a trace, results, report and bundle. Its data goes at the first write a day later."""
    folder = Home(home)
    Trace.open(folder, trace)
    with folder.draft() as draft, folder.lock("ingest"), folder.commit(draft) as manifest:
        manifest.traces.pop(trace, None)
    for published in (folder.report_path(trace).parent, folder.bundle_path(trace)):
        shutil.rmtree(published, ignore_errors=True)
    refresh_catalog(folder)
