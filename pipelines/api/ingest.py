import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from slackwater.core.progress import progress_bars
from slackwater.core.settings import Settings
from slackwater.core.settings.ingest import IngestSettings
from slackwater.warehouse.home import Home
from slackwater.warehouse.ingest.source import Ingested, ingest_source
from slackwater.warehouse.parsing.frames import Source, as_path


def ingest(
    source: Source,
    *,
    home: Path | str | None = None,
    trace: str | None = None,
    replace: bool = False,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> Ingested:
    """Read a file, folder, archive, Prometheus URL, or polars or pandas frame into a trace.

    The trace is by default named after the source, or `frame`.
    It adds to the trace, unless `replace` is set. `options` are the `[ingest]` settings: format,
    step, memory_kind, columns, timezone, dates and decimal. `settings` overrides slackwater.toml,
    as in `{"prometheus": {"history": "4w"}}`.
    """
    folder = Home(home)
    chosen = Settings.read(folder.path).merge(settings or {}).override(IngestSettings, **options)
    reading = chosen[IngestSettings]
    with progress_bars():
        if isinstance(source, str) and re.match(r"https?://", source, re.IGNORECASE):
            from slackwater.warehouse.prometheus.server import ingest_server

            given = (settings or {}).get("prometheus", {})
            return ingest_server(folder, source, trace, reading, given, replace_trace=replace)
        with as_path(source) as path:
            # A frame has no place of its own by which to tell it from another of its name.
            name = path.stem if trace is None and not isinstance(source, str | Path) else trace
            return ingest_source(folder, path, name, reading, replace_trace=replace)
