from pathlib import Path
from typing import Annotated, Any

import typer

import slackwater
from slackwater.cli import options
from slackwater.cli.commands._matrix import MatrixArgument
from slackwater.cli.options import text_option
from slackwater.cli.output import emit, say


def command(
    matrix: MatrixArgument = None,
    workload: Annotated[
        str | None, text_option("A partly measured workload. Default: a new one.")
    ] = None,
    count: Annotated[int, typer.Option(help="Probes to list for each axis.")] = 20,
    costs: Annotated[Path | None, text_option("A table of setting and cost.")] = None,
    by_time: Annotated[
        bool, typer.Option("--by-time", help="Charge a probe its usual run time times its nodes.")
    ] = False,
    cells: Annotated[
        bool, typer.Option("--cells", help="List the most useful cells of the whole matrix.")
    ] = False,
    tolerance: Annotated[
        str | None, text_option("With --cells, the mean error that is enough. Default: 3%.")
    ] = None,
    axis: options.AxisOption = None,
    columns: options.ColumnsOption = None,
    decimal: options.DecimalOption = None,
    home: options.HomeOption = None,
    trace: options.TraceOption = None,
    out: options.OutOption = None,
) -> None:
    """List what to measure next for a workload, or for the whole matrix, best first.

    Example: slackwater probes measurements.csv --count 2
    """
    asked: dict[str, Any] = {
        "workload": workload,
        "count": count,
        "costs": costs,
        "by_time": by_time,
        "cells": cells,
        "tolerance": tolerance,
    }
    reading: dict[str, Any] = {"axis": axis, "columns": columns, "decimal": decimal}
    advice = slackwater.probes(matrix, home=home, trace=trace, **asked, **reading)
    if advice.is_empty():
        say("Every cell is measured." if cells else f"{workload} is measured in every setting.")
    elif cells:
        from slackwater.reports.text.completion import whether_more_pays

        for part in advice.partition_by("axis", maintain_order=True):
            say(whether_more_pays(part))
    if out or len(advice):
        emit(advice, out, rows=None)
