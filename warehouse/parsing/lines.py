"""Logs whose lines no CSV parser can split, read as numbered text."""

import io
from collections.abc import Iterator

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.units import format_bytes
from slackwater.warehouse.parsing.delimited import BLOCK_BYTES
from slackwater.warehouse.parsing.files import SourceFile


def numbered_lines(file: SourceFile) -> Iterator[pl.DataFrame]:
    """Blocks of `line` and trimmed `text`, without the empty lines."""
    first = 1
    with file.open() as stream:
        text = io.TextIOWrapper(stream, "utf-8-sig", "replace")
        while block := text.read(BLOCK_BYTES):
            rest = text.readline(BLOCK_BYTES)
            if len(rest) == BLOCK_BYTES:
                raise InputError.at(file.name, f"a line is over {format_bytes(BLOCK_BYTES)} long")
            lines = pl.Series("text", (block + rest).removesuffix("\n").split("\n"))
            numbered = lines.str.strip_chars().to_frame().with_row_index("line", first)
            first += len(lines)
            yield numbered.filter(pl.col("text") != "")
