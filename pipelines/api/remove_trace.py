import shutil
from pathlib import Path

from slackwater.warehouse.catalog import refresh_catalog
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace


def remove_trace(trace: str, *, home: Path | str | None = None) -> None:
    """Remove a trace, its results and its report. Its files go at the first write a day later."""
    folder = Home(home)
    Trace.open(folder, trace)
    with folder.draft() as draft, folder.lock("ingest"), folder.commit(draft) as manifest:
        manifest.traces.pop(trace, None)
    shutil.rmtree(folder.report_path(trace).parent, ignore_errors=True)
    refresh_catalog(folder)
