from typing import Annotated

import typer

import slackwater
from slackwater.cli.options import HomeOption
from slackwater.cli.output import say


def command(
    home: HomeOption = None,
    trace: Annotated[str, typer.Option(help="The name to give its trace.")] = "demo",
) -> None:
    """Generate a synthetic cluster and run everything on it.

    Example: slackwater demo
    """
    done = slackwater.demo(home=home, trace=trace)
    say(f"The data is synthetic. {done.answer}\nReport: {done.report}")
