"""Answers for programs: an exit status for CI, and a summary beside the rows."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from slackwater.cli.output import say
from slackwater.core.errors import InputError
from slackwater.core.files import replacing

if TYPE_CHECKING:
    import polars as pl

SummaryOption = Annotated[
    bool, typer.Option("--summary", help="With --out FILE.json, write the summary beside the rows.")
]
MAX_PRINTED = 40


def require_json(summary: bool, out: Path | None) -> None:
    if summary and not (out and out.suffix.lower() == ".json"):
        raise InputError("--summary goes into a JSON file; add --out FILE.json")


def write_with_summary(
    out: Path, summary: Mapping[str, Any], tables: Mapping[str, "pl.DataFrame"]
) -> None:
    whole = {name: json.loads(frame.write_json()) for name, frame in tables.items()}
    text = json.dumps({"summary": summary} | whole, indent=1, default=lambda time: time.isoformat())
    try:
        with replacing(out) as path:
            path.write_text(text, "utf-8")
    except OSError as error:
        raise InputError.at(out, error.strerror or str(error)) from None
    say(f"Wrote the summary and {len(tables['rows']):,} rows to {out}")


def conclude(faults: Sequence[str]) -> None:
    """Exit with 1 if there are faults. Errors exit with 2."""
    say(f"The check {'failed:' if faults else 'passed.'}")
    for fault in faults[:MAX_PRINTED]:
        say(f"  {fault}")
    if len(faults) > MAX_PRINTED:
        say(f"  ... and {len(faults) - MAX_PRINTED:,} more; --summary writes them all")
    if faults:
        raise typer.Exit(1)
