"""Finding the table in a delimited or Parquet file, and reading it in chunks."""

import csv
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.parallel import prefetch
from slackwater.warehouse.parsing.delimited import DelimitedText
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.rows import Rows, trimmed

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 50
PARQUET_CHUNK_ROWS = 1_000_000


@dataclass(frozen=True)
class Sheet:
    """Where a file's table is. `header_line` counts from 1, and is 0 if there is no header."""

    file: SourceFile
    header: Sequence[str]
    separator: str = ","
    header_line: int = 0
    quoted: bool = True

    @classmethod
    def find(cls, file: SourceFile, is_header: Callable[[list[str]], bool]) -> "Sheet | None":
        """The first line that passes as the header, under any separator and below any title."""
        return next((sheet for sheet in cls.candidates(file) if is_header([*sheet.header])), None)

    @classmethod
    def having(cls, file: SourceFile, columns: Iterable[str]) -> "Sheet | None":
        """The table with these columns, which are given in lower case."""
        return cls.find(file, lambda header: {*columns} <= {name.lower() for name in header})

    @classmethod
    def candidates(cls, file: SourceFile) -> Iterator["Sheet"]:
        if file.is_parquet:
            yield cls(file, _parquet(file, lambda scan: scan.collect_schema().names()))
        for number, line in enumerate(_first_lines(file), start=1):
            for separator in filter(line.__contains__, SEPARATORS):
                try:
                    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                except csv.Error:  # a field too long for any header
                    continue
                yield cls(file, [cell.strip() for cell in cells], separator, number)

    def chunks(
        self, names: Sequence[str | None] | None = None, floats: Collection[str] = ()
    ) -> Iterator[Rows]:
        """The rows below the header. Text is trimmed, and an empty cell is null.

        `names` renames the columns by position; None leaves a column out. Naming in `floats` the
        columns that should hold plain numbers makes reading faster; they may still come as text.
        """
        chosen = self.header if names is None else names
        kept = {position: name for position, name in enumerate(chosen) if name}
        if self.file.is_parquet:
            return prefetch(self._parquet_chunks(kept))
        layout = (self.header, self.separator, self.header_line, self.quoted)
        return prefetch(DelimitedText(self.file, *layout, kept).chunks(floats))

    def _parquet_chunks(self, kept: dict[int, str]) -> Iterator[Rows]:
        columns = [pl.nth(position).alias(name) for position, name in kept.items()]
        count = _parquet(self.file, lambda scan: scan.select(pl.len()).collect().item())
        for first in range(0, count, PARQUET_CHUNK_ROWS):
            frame = _parquet(
                self.file,
                lambda scan, at=first: scan.slice(at, PARQUET_CHUNK_ROWS).select(columns).collect(),
            )
            yield Rows(self.file.name, trimmed(frame).with_row_index("line", first + 1))


def _first_lines(file: SourceFile) -> Iterator[str]:
    """The header is nearly always the first line, so the others are read only if it is not."""
    yield from file.first_lines(1)
    yield from file.first_lines(MAX_TITLE_LINES)[1:]


def _parquet(file: SourceFile, read: Callable[..., Any]) -> Any:
    try:
        return read(pl.scan_parquet(file.path, glob=False, hive_partitioning=False))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = f"the Parquet file is truncated or damaged ({str(error).splitlines()[0]})"
        raise InputError.at(file.name, cause) from None
