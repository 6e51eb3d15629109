"""Printing results, and writing them to files."""

import re
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from slackwater.core.errors import InputError
from slackwater.core.files import replacing
from slackwater.core.units import counted

if TYPE_CHECKING:
    import polars as pl

    from slackwater.warehouse.ingest.source import Ingested

PRINTED_ROWS = 40


def printable(text: str) -> str:
    """Without the control characters by which a name in a file could command the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def say(text: str) -> None:
    typer.echo(printable(text))


def emit(frame: "pl.DataFrame", out: Path | None, rows: int | None = PRINTED_ROWS) -> None:
    """Write the frame to `out`, by its extension, or else print its first rows."""
    if out is None:
        say(_as_text(frame, rows))
        return
    from slackwater.core.spreadsheet import to_csv

    try:
        with replacing(out) as path:
            if path.suffix.lower() == ".csv":
                to_csv(frame, path)
            elif path.suffix.lower() == ".json":
                frame.write_json(path)
            else:
                frame.write_parquet(path)
    except OSError as error:
        raise InputError.at(out, error.strerror or str(error)) from None
    say(f"Wrote {len(frame):,} rows to {out}")


def _as_text(frame: "pl.DataFrame", most_rows: int | None) -> str:
    shown = frame if most_rows is None else frame.head(most_rows)
    columns = []
    for column in shown:
        cells = [column.name, *(_cell(value) for value in column.to_list())]
        width = max(map(len, cells))
        cells.insert(1, "-" * width)
        columns.append(
            [c.rjust(width) if column.dtype.is_numeric() else c.ljust(width) for c in cells]
        )
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    if len(shown) < len(frame):
        lines.append(f"... and {len(frame) - len(shown):,} more rows; --out writes them all")
    return "\n".join(lines)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    return "" if value is None else " ".join(str(value).splitlines())


def say_ingested(done: "Ingested") -> None:
    if not done.changed:
        say(f"The trace {done.trace} already holds {done.source}; nothing changed.")
        return
    say(
        f"Read {done.rows_read:,} rows of {done.source} ({done.format}) into the trace "
        f"{done.trace}: {done.rows_used:,} used, {done.rows_rejected:,} rejected."
    )
    merged, replaced = counted(done.rows_merged, "row"), counted(done.values_replaced, "value")
    say(f"  Merged {merged} with others, and replaced {replaced} of earlier ingests.")
    if done.rows_rejected:
        say("  The view `rejected` gives the reasons: slackwater sql 'FROM rejected'")
    for note in done.notes.splitlines():
        say(f"  {note}")
