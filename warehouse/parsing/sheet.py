"""Finding the table in a delimited or Parquet file, and reading it in chunks."""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.units import MIB, format_bytes
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.rows import Rows

SEPARATORS = ",;\t|"
MOST_TITLE_LINES = 50
# Text is parsed a block at a time, so this is also the longest line.
BLOCK_BYTES = 16 * MIB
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
    def candidates(cls, file: SourceFile) -> Iterator["Sheet"]:
        if file.is_parquet:
            yield cls(file, _parquet(file, lambda scan: scan.collect_schema().names()))
        for number, line in enumerate(file.first_lines(MOST_TITLE_LINES), start=1):
            for separator in filter(line.__contains__, SEPARATORS):
                try:
                    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                except csv.Error:  # a field too long for any header
                    continue
                yield cls(file, [cell.strip() for cell in cells], separator, number)

    def chunks(self, names: Sequence[str | None] | None = None) -> Iterator[Rows]:
        """The rows below the header. Text is trimmed, and an empty cell is null.

        `names` renames the columns by position; None leaves a column out.
        """
        chosen = self.header if names is None else names
        kept = {position: name for position, name in enumerate(chosen) if name}
        return self._parquet_chunks(kept) if self.file.is_parquet else self._text_chunks(kept)

    def _parquet_chunks(self, kept: dict[int, str]) -> Iterator[Rows]:
        columns = [pl.nth(position).alias(name) for position, name in kept.items()]
        count = _parquet(self.file, lambda scan: scan.select(pl.len()).collect().item())
        for first in range(0, count, PARQUET_CHUNK_ROWS):
            frame = _parquet(
                self.file,
                lambda scan, at=first: scan.slice(at, PARQUET_CHUNK_ROWS).select(columns).collect(),
            )
            yield Rows(self.file.name, _trimmed(frame).with_row_index("line", first + 1))

    def _text_chunks(self, kept: dict[int, str]) -> Iterator[Rows]:
        ragged: list[Any] = []
        record, wrapped = self.header_line + 1, 0
        for block in self._blocks(kept, ragged):
            # The parser numbers the records that it skips; the others fill the numbers between.
            skipped = np.array([row.number for row in ragged], np.int64)
            records = np.arange(record, record + len(block) + len(skipped))
            records = np.setdiff1d(records, skipped, assume_unique=True)[: len(block)]
            record = int(records[-1]) + 1 if len(records) else record
            breaks = _line_breaks(block)
            lines = records + wrapped + np.cumsum(breaks) - breaks
            frame = _trimmed(block).with_columns(line=lines)
            rows = Rows(
                self.file.name, frame.filter(~pl.all_horizontal(pl.exclude("line").is_null()))
            )
            self._reject_ragged(rows, [row for row in ragged if row.number < record], wrapped)
            self._reject_headers(rows, kept)
            ragged[:] = [row for row in ragged if row.number >= record]
            wrapped += int(breaks.sum())
            yield rows
        yield from self._after_last_row(ragged, kept, wrapped)

    def _blocks(self, kept: dict[int, str], ragged: list[Any]) -> Iterator[pl.DataFrame]:
        import pyarrow as pa
        from pyarrow import csv as arrow_csv

        def skip(row: Any) -> str:
            ragged.append(row)
            return "skip"

        fields = [str(position) for position in range(len(self.header))]
        with self.file.open() as stream:
            try:
                reader = arrow_csv.open_csv(
                    stream,
                    arrow_csv.ReadOptions(
                        use_threads=False,  # only then are skipped rows numbered
                        block_size=BLOCK_BYTES,
                        column_names=fields,
                        skip_rows=self.header_line,
                    ),
                    arrow_csv.ParseOptions(
                        delimiter=self.separator,
                        quote_char='"' if self.quoted else False,
                        newlines_in_values=self.quoted,
                        ignore_empty_lines=False,
                        invalid_row_handler=skip,
                    ),
                    arrow_csv.ConvertOptions(
                        column_types=dict.fromkeys(fields, pa.string()),
                        include_columns=[fields[position] for position in kept],
                    ),
                )
                for block in reader:
                    yield pl.DataFrame(block.rename_columns([*kept.values()]))
            except pa.ArrowInvalid as error:
                raise InputError.at(self.file.name, _explain(str(error))) from None

    def _reject_ragged(self, rows: Rows, ragged: list[Any], wrapped: int) -> None:
        found = [row for row in ragged if row.text.strip(f'{self.separator} \t"\x1a')]
        reasons = [f"it has {row.actual_columns} fields, not {len(self.header)}" for row in found]
        rows.add_unreadable([row.number + wrapped for row in found], reasons)

    def _reject_headers(self, rows: Rows, kept: dict[int, str]) -> None:
        if self.header_line:
            same = [pl.col(name) == self.header[position] for position, name in kept.items()]
            rows.reject(pl.all_horizontal(same[-2:]), "it repeats the header", malformed=False)

    def _after_last_row(
        self, ragged: list[Any], kept: dict[int, str], wrapped: int
    ) -> Iterator[Rows]:
        schema = dict.fromkeys(kept.values(), pl.String) | {"line": pl.Int64}
        rows = Rows(self.file.name, pl.DataFrame(schema=schema))
        self._reject_ragged(rows, ragged, wrapped)
        if not rows.read:
            return
        last = ragged[-1]
        if last.actual_columns < len(self.header) and not self.file.ends_with_newline():
            cause = "the file ends in the middle of a row, so it is truncated"
            raise InputError.at(self.file.name, cause, last.number + wrapped)
        yield rows


def _parquet(file: SourceFile, read: Callable[..., Any]) -> Any:
    try:
        return read(pl.scan_parquet(file.path, glob=False, hive_partitioning=False))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = f"the Parquet file is truncated or damaged ({str(error).splitlines()[0]})"
        raise InputError.at(file.name, cause) from None


def _trimmed(frame: pl.DataFrame) -> pl.DataFrame:
    frame = frame.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    text = pl.col(pl.String).str.strip_chars()
    return frame.lazy().with_columns(pl.when(text != "").then(text)).collect()


def _line_breaks(block: pl.DataFrame) -> np.ndarray:
    """How many further lines each record takes, through line breaks inside quotes."""
    counts = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    return block.select(counts).to_series().to_numpy().astype(np.int64)


def _explain(error: str) -> str:
    if "UTF8" in error:
        return f"it is not UTF-8 text; save it as CSV UTF-8 ({error})"
    if "straddl" in error:
        return f"a line, or a quote that never closes, is longer than {format_bytes(BLOCK_BYTES)}"
    if "Empty CSV" in error or "skip initial" in error:
        return "it has a header but no rows"
    return error
