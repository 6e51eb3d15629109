"""What the commands on performance matrices share."""

from pathlib import Path
from typing import Annotated

import typer

from slackwater.core.errors import InputError

MatrixArgument = Annotated[
    Path | None,
    typer.Argument(help="A long or wide table of measurements. Default: those of the trace."),
]


def numbers_by_name(option: str, pairs: list[str] | None) -> dict[str, float] | None:
    numbers = {}
    for pair in pairs or []:
        name, _, text = pair.rpartition("=")
        try:
            numbers[name.strip()] = float(text)
        except ValueError:
            name = ""
        if not name:
            raise InputError(f"{option} {pair}: write a name and a number, like large=1.5")
    return numbers or None
