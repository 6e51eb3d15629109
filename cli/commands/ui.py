import signal
from typing import Annotated

import typer

import slackwater
from slackwater.cli.options import HomeOption
from slackwater.cli.output import say


def command(
    home: HomeOption = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on loopback.")] = 3000,
) -> None:
    """Start Dagster's UI on loopback.

    Example: slackwater ui --port 3001
    """
    server = slackwater.ui(home=home, port=port)
    say(f"Dagster is starting at http://127.0.0.1:{port}; Ctrl-C stops it.")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: server.terminate())
    raise typer.Exit(server.wait())
