"""Reading delimited text in blocks, while keeping every row's line number."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.units import MIB, format_bytes
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.rows import Rows, trimmed

# Text is parsed a block at a time, so this is also the longest line.
BLOCK_BYTES = 8 * MIB
# A block with more lines of the wrong width than this is no table, and each is slow to set aside.
MAX_UNREADABLE = 100_000
_OPEN_QUOTE = "a quote opens here and swallows the rows after it; close or remove it"


@dataclass
class DelimitedText:
    """One pass over a file. `kept` names, by position, the columns to return."""

    file: SourceFile
    header: Sequence[str]
    separator: str
    header_line: int
    quoted: bool
    kept: dict[int, str]
    # Records with the wrong number of fields, which the parser skips and numbers.
    _ragged: list[Any] = field(default_factory=list)
    _unreadable: int = 0
    _next_record: int = 0
    # Lines beyond the first that earlier records took, through line breaks inside quotes.
    _wrapped: int = 0

    def chunks(self, floats: Collection[str]) -> Iterator[Rows]:
        """Columns in `floats` come as numbers while they hold nothing else, and then as text."""
        import pyarrow as pa

        self._next_record, done = self.header_line + 1, 0
        for attempt in (floats, ()) if floats else ((),):
            self._ragged, self._unreadable = [], 0
            try:
                for block in islice(self._blocks(attempt), done, None):
                    yield self._rows(block)
                    done += 1
                break
            except pa.ArrowInvalid as error:
                if self._unreadable > MAX_UNREADABLE:
                    row = next(filter(self._has_content, self._ragged))
                    cause = f"{self._fault(row)} (over {MAX_UNREADABLE:,} lines near it are wrong)"
                    raise InputError.at(self.file.name, cause, row.number + self._wrapped) from None
                if not attempt:
                    raise InputError.at(self.file.name, _explain(str(error))) from None
        yield from self._after_last_row()

    def _blocks(self, floats: Collection[str]) -> Iterator[pl.DataFrame]:
        import pyarrow as pa
        from pyarrow import csv

        def skip(row: Any) -> str:
            self._ragged.append(row)
            self._unreadable += self._has_content(row)
            return "skip" if self._unreadable <= MAX_UNREADABLE else "error"

        names = [self.kept.get(at, f"unused {at}") for at in range(len(self.header))]
        # Numbering skipped rows takes a single thread.
        reading = csv.ReadOptions(
            use_threads=False,
            block_size=BLOCK_BYTES,
            skip_rows=self.header_line,
            column_names=names,
        )
        parsing = csv.ParseOptions(
            delimiter=self.separator,
            quote_char='"' if self.quoted else False,
            newlines_in_values=self.quoted,
            ignore_empty_lines=False,
            invalid_row_handler=skip,
        )
        converting = csv.ConvertOptions(
            column_types={name: pa.float64() if name in floats else pa.string() for name in names},
            # A stray quote can open in any column, so with quoting all must be looked at.
            include_columns=names if self.quoted else [*self.kept.values()],
            null_values=[""],
        )
        with self.file.open() as stream:
            yield from map(pl.DataFrame, csv.open_csv(stream, reading, parsing, converting))

    def _rows(self, block: pl.DataFrame) -> Rows:
        first, wrapped, self._unreadable = self._next_record, self._wrapped, 0
        skipped = [row.number for row in self._ragged if row.number >= first]
        records = np.arange(first, first + len(block) + len(skipped))
        records = np.setdiff1d(records, skipped, True)[: len(block)] if skipped else records
        self._next_record = int(records[-1]) + 1 if len(records) else first
        lines = pl.Series("line", self._lines(block, records))
        frame = trimmed(pl.DataFrame([*(block[name] for name in self.kept.values()), lines]))
        if all(column.has_nulls() for column in frame.get_columns()[:-1]):
            frame = frame.filter(~pl.all_horizontal(pl.exclude("line").is_null()))
        rows = Rows(self.file.name, frame)
        self._reject_ragged(
            rows, [r for r in self._ragged if first <= r.number < self._next_record], wrapped
        )
        self._ragged[:] = [row for row in self._ragged if row.number >= self._next_record]
        if self.header_line and set(frame.dtypes[:-1]) == {pl.String}:
            same = [pl.col(name) == self.header[at] for at, name in self.kept.items()]
            rows.reject(pl.all_horizontal(same[-2:]), "it repeats the header", malformed=False)
        return rows

    def _lines(self, block: pl.DataFrame, records: np.ndarray) -> np.ndarray:
        lines = records + self._wrapped
        if not self.quoted or pl.String not in block.dtypes:
            return lines
        counts = pl.sum_horizontal(pl.col(pl.String).str.count_matches("\n", literal=True))
        breaks = block.select(counts).to_series().to_numpy().astype(np.int64)
        lines += np.cumsum(breaks) - breaks
        self._wrapped += int(breaks.sum())
        for row in np.flatnonzero(breaks).tolist():
            if any(self._holds_rows(cell) for cell in block.row(row) if isinstance(cell, str)):
                raise InputError.at(self.file.name, _OPEN_QUOTE, lines[row])
        return lines

    def _holds_rows(self, text: str) -> bool:
        later = text.split("\n")[1:]
        return any(line.count(self.separator) == len(self.header) - 1 for line in later)

    def _reject_ragged(self, rows: Rows, ragged: list[Any], wrapped: int) -> None:
        found = list(filter(self._has_content, ragged))
        for row in found:
            if self._holds_rows(row.text):
                raise InputError.at(self.file.name, _OPEN_QUOTE, row.number + wrapped)
        if found:
            rows.add_unreadable([row.number + wrapped for row in found], [*map(self._fault, found)])

    def _has_content(self, ragged: Any) -> bool:
        return bool(ragged.text.strip(f'{self.separator} \t"\x1a'))

    def _fault(self, ragged: Any) -> str:
        return f"it has {ragged.actual_columns} fields, not {len(self.header)}"

    def _after_last_row(self) -> Iterator[Rows]:
        if not self._ragged:
            return
        schema = dict.fromkeys(self.kept.values(), pl.String) | {"line": pl.Int64}
        rows = Rows(self.file.name, pl.DataFrame(schema=schema))
        ragged = [row for row in self._ragged if row.number >= self._next_record]
        self._reject_ragged(rows, ragged, self._wrapped)
        if not rows.read:
            return
        if ragged[-1].actual_columns < len(self.header) and not self.file.ends_with_newline():
            cause = "the file ends in the middle of a row, so it is truncated"
            raise InputError.at(self.file.name, cause, ragged[-1].number + self._wrapped)
        yield rows


def _explain(error: str) -> str:
    if "UTF8" in error:
        return f"it is not UTF-8 text; save it as CSV UTF-8 ({error})"
    if "straddl" in error:
        return f"a line, or a quote that never closes, is longer than {format_bytes(BLOCK_BYTES)}"
    if "Empty CSV" in error or "skip initial" in error:
        return "it has a header but no rows"
    return error
