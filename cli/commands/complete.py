from typing import Annotated

import slackwater
from slackwater.cli import options
from slackwater.cli.commands._matrix import MatrixArgument
from slackwater.cli.output import emit, say


def command(
    matrix: MatrixArgument = None,
    model: Annotated[
        str | None, options.text_option("The model, such as svd. Default: the best in a backtest.")
    ] = None,
    axis: options.AxisOption = None,
    columns: options.ColumnsOption = None,
    decimal: options.DecimalOption = None,
    home: options.HomeOption = None,
    trace: options.TraceOption = None,
    out: options.OutOption = None,
) -> None:
    """Fill in every cell of a performance matrix, with a 90% interval.

    Example: slackwater complete measurements.csv --out full.csv
    """
    from slackwater.reports.text.completion import what_was_inferred

    reading = {"axis": axis, "columns": columns, "decimal": decimal}
    cells = slackwater.complete(matrix, model=model, home=home, trace=trace, **reading)
    for part in cells.partition_by("axis", maintain_order=True):
        say(what_was_inferred(part))
    if out is None:
        cells = cells.sort("fallback", "measured", maintain_order=True).drop("calibrated", "model")
    emit(cells, out)
