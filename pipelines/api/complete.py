from pathlib import Path

import polars as pl

from slackwater.core.progress import progress_bars
from slackwater.core.settings.completion import CompletionSettings
from slackwater.core.tables.performance import COMPLETIONS
from slackwater.pipelines.api._matrix import MatrixSource, open_trace, read_measurements
from slackwater.predictors.completion import cells
from slackwater.predictors.completion.models import AUTO


def complete(
    matrix: "MatrixSource | None" = None,
    *,
    model: str | None = None,
    home: Path | str | None = None,
    trace: str | None = None,
    **reading: str | None,
) -> pl.DataFrame:
    """Every cell of a matrix, or of a trace's measurements, with its 90% interval.

    `reading` takes the `[ingest]` settings that a file may need: axis, columns and decimal.
    """
    if matrix is not None:
        with progress_bars():
            measurements = read_measurements(matrix, **reading)
            return COMPLETIONS.conform(cells.complete(measurements, model or AUTO))
    from slackwater.pipelines.steps.completions import STEP

    runner = open_trace(home, trace).configure(CompletionSettings, model=model)
    return runner.result(STEP).table(COMPLETIONS)
