from pathlib import Path
from typing import Annotated

import typer

import slackwater
from slackwater.cli import options
from slackwater.cli.commands._matrix import MatrixArgument
from slackwater.cli.output import emit, say
from slackwater.core.errors import InputError


def command(
    matrix: MatrixArgument = None,
    model: Annotated[
        str | None, options.text_option("The model, such as svd. Default: a backtested blend.")
    ] = None,
    max_slowdown: Annotated[
        float, typer.Option(help="The slowdown that two workloads may bear to share a host.")
    ] = 1.2,
    pairs: Annotated[
        Path | None, options.text_option("A file for the pairs that can share a host.", "FILE")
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
    from slackwater.predictors.completion.anti_affinity import check_limit
    from slackwater.predictors.completion.sharing import sharing, slowdowns
    from slackwater.reports.text.completion import what_was_inferred
    from slackwater.reports.text.interference import findings

    check_limit(max_slowdown)
    reading = {"axis": axis, "columns": columns, "decimal": decimal}
    cells = slackwater.complete(matrix, model=model, home=home, trace=trace, **reading)
    for part in cells.partition_by("axis", maintain_order=True):
        say(what_was_inferred(part))
    if len(slowed := slowdowns(cells)):
        shared = sharing(slowed, max_slowdown)
        say("\n".join(findings(slowed, shared)))
        if pairs:
            emit(shared.safe, pairs)
    elif pairs:
        raise InputError("--pairs needs interference measurements, and there are none")
    if out is None:
        cells = cells.sort("fallback", "measured", maintain_order=True)
        cells = cells.drop("calibrated", "model", "bound", "alone")
    emit(cells, out)
