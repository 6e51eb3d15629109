import signal
from pathlib import Path
from typing import Annotated

import typer

import slackwater
from slackwater.cli import options
from slackwater.cli.output import emit, say
from slackwater.core.errors import InputError


def command(
    spec: Annotated[Path, typer.Argument(help="A TOML file with a [workloads] table of commands.")],
    known: Annotated[
        Path | None, options.text_option("Earlier measurements, whose pairs are not run again.")
    ] = None,
    cells: Annotated[
        Path | None, options.text_option("Run only these, as `probes --cells` lists them.")
    ] = None,
    home: Annotated[Path | None, typer.Option(hidden=True)] = None,
    out: options.OutOption = None,
) -> None:
    """Run your commands on this machine, alone and in pairs, and write their measurements.

    Example: slackwater measure programs.toml --out measurements.csv
    """
    if out and known and out.exists() and out.resolve().is_relative_to(known.resolve()):
        raise InputError.at(out, "--out would replace the --known measurements; give another file")
    # The commands have their own process groups, so only a clean stop ends them too.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        table = slackwater.measure(
            spec, known=known, cells=cells, save=lambda rows: emit(rows, out, rows=None)
        )
    finally:
        signal.signal(signal.SIGTERM, before)
    if failures := table["value"].is_infinite().sum():
        say(f"{failures} runs failed or passed the time limit, and are recorded as inf.")
    if table.is_empty():
        say("No listed cell is worth measuring, so nothing was run.")
