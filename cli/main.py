"""The slackwater command: each file in commands/ is one subcommand."""

import atexit
import gc
import inspect
import logging
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from slackwater.core.errors import SlackwaterError
from slackwater.core.registry import Registry

COMMANDS: Registry[Callable[..., None]] = Registry("command", "slackwater.cli.commands", "command")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("slackwater"))
        raise typer.Exit


def _slackwater(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Learn how a cluster's workloads behave, predict them, and replay what that is worth.

    Example: slackwater demo
    """


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_slackwater,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name, command in COMMANDS.all().items():
        text = inspect.getdoc(command) or ""
        # The list of commands gets whole first lines, and \b keeps an example on one line.
        unwrapped = text.replace("Example:", "\b\nExample:")
        app.command(name, help=unwrapped, short_help=text.partition("\n")[0])(command)
    return app


class _Notes(logging.Handler):
    """Prints each of the library's notes once."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (note := record.getMessage()) not in self._said:
            self._said.add(note)
            typer.echo(f"Note: {note}", err=True)


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:  # the process is ours
        # Searching the libraries' many long-lived objects for cycles slows start-up and exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    notes = logging.getLogger("slackwater.notes")
    notes.handlers, notes.propagate = [_Notes()], False
    notes.setLevel(logging.INFO)
    try:
        build_app()(arguments, prog_name="slackwater")
    except SlackwaterError as error:
        from slackwater.cli.output import printable

        typer.echo(f"error: {printable(str(error))}", err=True)
        sys.exit(2)
