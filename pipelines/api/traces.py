from pathlib import Path

import polars as pl

from slackwater.core.tables.inputs import TRACES
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace


def traces(*, home: Path | str | None = None) -> pl.DataFrame:
    """The `traces` table: a row for each trace in the home."""
    folder = Home(home)
    stored = folder.manifest().traces
    rows = pl.concat(
        [TRACES.empty(), *(Trace(folder, *item).table(TRACES) for item in stored.items())]
    )
    return rows.insert_column(0, pl.Series("trace", list(stored), pl.String))
