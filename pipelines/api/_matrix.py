"""Where the calls on performance matrices get their measurements."""

from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from slackwater.core.settings import Settings
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import MEASUREMENTS
from slackwater.warehouse.parsing.frames import Source, as_path
from slackwater.warehouse.readers import read_source

if TYPE_CHECKING:
    from slackwater.pipelines.runner import Runner

MatrixSource: TypeAlias = Source


def read_measurements(matrix: MatrixSource, **options: str | None) -> pl.DataFrame:
    """From a file, folder or frame, without a home. `options` are settings of `[ingest]`."""
    settings = Settings().override(IngestSettings, **options)[IngestSettings]
    with as_path(matrix) as path:
        return read_source(path, MEASUREMENTS, settings)


def open_trace(home: Path | str | None, trace: str | None) -> "Runner":
    """Work on files starts sooner for not importing the warehouse."""
    from slackwater.pipelines.runner import Runner

    return Runner(home, trace)
