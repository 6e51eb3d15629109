"""Where the calls on performance matrices get their measurements."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from slackwater.core.settings import Settings
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import MEASUREMENTS
from slackwater.warehouse.parsing.rows import Rows
from slackwater.warehouse.parsing.user_table import gather
from slackwater.warehouse.readers import read_source

if TYPE_CHECKING:
    from slackwater.pipelines.runner import Runner

MatrixSource = Path | str | pl.DataFrame


def read_measurements(matrix: MatrixSource, **options: str | None) -> pl.DataFrame:
    """From a file, folder or frame, without a home. `options` are settings of `[ingest]`."""
    if isinstance(matrix, pl.DataFrame):
        rows = Rows("the frame", MEASUREMENTS.conform(matrix).with_row_index("line", 1))
        return gather(iter([rows.finish(MEASUREMENTS)]), MEASUREMENTS, "the frame")
    settings = Settings().override(IngestSettings, **options)[IngestSettings]
    return read_source(Path(matrix).expanduser(), MEASUREMENTS, settings)


def open_trace(home: Path | str | None, trace: str | None) -> "Runner":
    """Work on files starts sooner for not importing the warehouse."""
    from slackwater.pipelines.runner import Runner

    return Runner(home, trace)
