import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

import slackwater
from slackwater.cli.options import HomeOption, OutOption
from slackwater.cli.output import emit
from slackwater.core.errors import InputError


def command(
    query: Annotated[str | None, typer.Argument(help="Leave it out for a DuckDB shell.")] = None,
    home: HomeOption = None,
    out: OutOption = None,
) -> None:
    """Query the warehouse, or open a read-only DuckDB shell.

    Example: slackwater sql "SELECT workload, p95 FROM profiles ORDER BY p95 DESC LIMIT 5"
    """
    if query is not None:
        emit(slackwater.sql(query, home=home), out, rows=1000)
        return
    if out:
        raise InputError("--out needs a query")
    import signal
    import subprocess

    from slackwater.core.tables import all_tables
    from slackwater.pipelines.pending import pending
    from slackwater.warehouse.catalog import connect, guards
    from slackwater.warehouse.home import Home

    folder = Home(home)
    connect(folder).close()
    gaps = (gap for each in pending(folder, all_tables()) for gap in each.gaps())
    signal.signal(signal.SIGINT, lambda *_: None)  # in the shell, Ctrl-C only stops a query
    with TemporaryDirectory() as scratch:
        (opening := Path(scratch, "opening.sql")).write_text(
            f"SET TimeZone = 'UTC';\n{guards(gaps)}", "utf-8"
        )
        read = f".read '{opening.as_posix()}'"
        shell = [sys.executable, "-m", "duckdb_cli", "-readonly", "-cmd", read]
        raise typer.Exit(subprocess.call([*shell, str(folder.catalog_path)]))
