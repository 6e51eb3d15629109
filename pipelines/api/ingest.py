from collections.abc import Mapping
from pathlib import Path
from typing import Any

from slackwater.core.progress import progress_bars
from slackwater.core.settings import Settings
from slackwater.core.settings.ingest import IngestSettings
from slackwater.warehouse.home import Home
from slackwater.warehouse.ingest.source import Ingested, default_trace_name, ingest_source


def ingest(
    source: Path | str,
    *,
    home: Path | str | None = None,
    trace: str | None = None,
    replace: bool = False,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> Ingested:
    """Read a file, folder or archive into a trace, which is named after it unless you name one.

    It adds to the trace, unless `replace` is set. `options` are the `[ingest]` settings: format,
    step, memory_kind, columns, timezone, dates and decimal.
    """
    folder, path = Home(home), Path(source).expanduser()
    chosen = Settings.read(folder.path).merge(settings or {}).override(IngestSettings, **options)
    with progress_bars():
        name = default_trace_name(path) if trace is None else trace
        return ingest_source(folder, path, name, chosen[IngestSettings], replace_trace=replace)
