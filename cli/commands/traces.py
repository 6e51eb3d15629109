from typing import Annotated

import typer

import slackwater
from slackwater.cli.options import HomeOption, OutOption, SetOption, settings_from, text_option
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
    assignments: SetOption = None,
    unset: Annotated[
        list[str] | None, text_option("A setting for the trace to forget.", "SECTION.KEY")
    ] = None,
    out: OutOption = None,
) -> None:
    """List, describe or remove traces, and change the settings that one keeps.

    Example: slackwater traces demo
    """
    if assignments or unset:
        saved = settings_from(assignments)
        _say_settings(slackwater.trace_settings(saved, forget=unset or (), home=home, trace=name))
    elif name is None:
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
    say("")
    _say_settings(slackwater.trace_settings(home=home, trace=name))
    for query in (_SOURCES, _RESULTS):
        say("")
        emit(slackwater.sql(query, [name], home=home), None, rows=None)


def _say_settings(saved: dict[str, dict[str, object]]) -> None:
    say("The trace keeps these settings:" if saved else "The trace keeps no settings.")
    for section, values in saved.items():
        for key, value in values.items():
            say(f"  {section}.{key}={value}")
    say("Change them with --set SECTION.KEY=VALUE and --unset SECTION.KEY.")
