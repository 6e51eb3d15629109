from pathlib import Path
from typing import Annotated, Any

import typer

import slackwater
from slackwater.cli import options
from slackwater.cli.commands._matrix import numbers_by_name
from slackwater.cli.options import text_option
from slackwater.cli.output import emit, say

_SHOWN = ("machine", "nodes", "meets", "value", "bound", "chance", "cost")


def command(
    workload: Annotated[str, typer.Argument(help="A measured workload, or a new one with probes.")],
    target: Annotated[str, text_option("The longest time or lowest rate, such as 10m or 350.")],
    probe: Annotated[
        list[str] | None, text_option("A fresh measurement. May be repeated.", "SETTING=VALUE")
    ] = None,
    beside: Annotated[
        list[str] | None, text_option("A co-runner. May be repeated.", "NAME")
    ] = None,
    price: Annotated[
        list[str] | None, text_option("One node's price. May be repeated.", "MACHINE=PRICE")
    ] = None,
    hosts: Annotated[Path | None, text_option("A hosts table to take prices from.")] = None,
    confidence: Annotated[str | None, text_option("How sure to be. Default: 90%.")] = None,
    service: Annotated[
        bool | None, typer.Option(help="Values are latencies, and do not multiply the cost.")
    ] = None,
    count: Annotated[int, typer.Option(help="Configurations to list.")] = 1,
    new: Annotated[
        bool, typer.Option("--new", help="It has no measurement yet; ask which to make first.")
    ] = False,
    matrix: Annotated[Path | None, text_option("Measurements to use instead of a trace's.")] = None,
    axis: options.AxisOption = None,
    columns: options.ColumnsOption = None,
    decimal: options.DecimalOption = None,
    home: options.HomeOption = None,
    trace: options.TraceOption = None,
    out: options.OutOption = None,
) -> None:
    """Find the cheapest configuration that meets a performance target.

    Example: slackwater allocate etl --target 10m --probe 'large*2=910' --probe 'small*8=655'
    """
    from slackwater.reports.text.completion import best_configuration, worth_measuring

    known: dict[str, Any] = {
        "matrix": matrix,
        "probes": numbers_by_name("--probe", probe),
        "beside": beside or (),
        "new": new,
    }
    costs: dict[str, Any] = {
        "prices": numbers_by_name("--price", price),
        "hosts": hosts,
        "service": service,
    }
    asked: dict[str, Any] = {"confidence": confidence, "count": count, "home": home, "trace": trace}
    reading: dict[str, Any] = {"axis": axis, "columns": columns, "decimal": decimal}
    rows = slackwater.allocate(workload, target, **known, **costs, **asked, **reading)
    best = rows.row(0, named=True)
    say(best_configuration(best))
    if best["note"]:
        say(best["note"])
    if best["next_probe"]:
        say(worth_measuring(best))
    emit(rows if out else rows.select(_SHOWN), out, rows=None)
