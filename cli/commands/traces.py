from typing import Annotated

import typer

import slackwater
from slackwater.cli.options import HomeOption, OutOption
from slackwater.cli.output import emit, say
from slackwater.core.errors import InputError

_LISTED = ("trace", "workloads", "readings", "start_time", "end_time", "synthetic")
_SOURCES = (
    "SELECT source, format, ingested, rows_used, rows_rejected, rows_merged, values_replaced "
    "FROM sources WHERE trace = ?"
)
_RESULTS = "SELECT step, created, skipped FROM results WHERE latest AND trace = ? ORDER BY created"


def command(
    name: Annotated[str | None, typer.Argument(help="A trace to describe or remove.")] = None,
    home: HomeOption = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove it and its results.")] = False,
    out: OutOption = None,
) -> None:
    """List, describe or remove traces.

    Example: slackwater traces demo
    """
    if name is None:
        if remove:
            raise InputError("name the trace to remove")
        table = slackwater.traces(home=home)
        emit(table if out else table.select(_LISTED), out, rows=None)
    elif remove:
        slackwater.remove_trace(name, home=home)
        say(f"Removed the trace {name}.")
    else:
        _describe(name, home, out)


def _describe(name: str, home: HomeOption, out: OutOption) -> None:
    from slackwater.warehouse.home import Home
    from slackwater.warehouse.trace import Trace

    Trace.open(Home(home), name)
    row = slackwater.traces(home=home).filter(trace=name)
    if out:
        emit(row, out)
        return
    for key, value in row.row(0, named=True).items():
        if value is not None:
            say(f"{key:13}{value}")
    for query in (_SOURCES, _RESULTS):
        say("")
        emit(slackwater.sql(query, [name], home=home), None, rows=None)
