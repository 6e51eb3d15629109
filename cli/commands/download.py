import sys
from pathlib import Path
from typing import Annotated

import typer

import slackwater
from slackwater.cli.options import HomeOption, text_option
from slackwater.cli.output import say
from slackwater.warehouse.public_traces import PUBLIC_TRACES


def command(
    name: Annotated[str | None, typer.Argument(help="Leave it out to list them.")] = None,
    home: HomeOption = None,
    to: Annotated[
        Path | None, text_option("The folder. Default: downloads/NAME in the home.")
    ] = None,
    parts: Annotated[int, typer.Option(help="How many parts of a large trace to fetch.")] = 1,
    mirror: Annotated[str | None, text_option("Another address that has the same files.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before fetching.")] = False,
) -> None:
    """Fetch a public trace. Run it again to resume.

    Example: slackwater download bitbrains
    """
    if name is None:
        say("\n".join(f"{key:25}{trace.description}" for key, trace in PUBLIC_TRACES.items()))
        return

    def announce(text: str) -> None:
        say(text)
        if not yes and sys.stdin.isatty():
            typer.confirm("Fetch it?", abort=True)

    folder = slackwater.download(
        name, home=home, to=to, parts=parts, mirror=mirror, announce=announce
    )
    say(f"It is in {folder}; give that folder to `slackwater run`.")
