"""Reading a user's own file as a declared table."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.rates import names_a_rate
from slackwater.core.schema import Table
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import MEASUREMENTS, READINGS
from slackwater.warehouse.parsing import foreign
from slackwater.warehouse.parsing.columns import (
    PERCENT,
    Match,
    check_headings,
    match_columns,
    parse_mapping,
)
from slackwater.warehouse.parsing.files import SourceFile, list_source
from slackwater.warehouse.parsing.numbers import Numbers
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.single_table import single_table
from slackwater.warehouse.parsing.times import TIME_UNITS, Times

AXIS = pl.col("axis").str.to_lowercase().str.replace(r"[ -]", "_")  # however it is spelt
USAGE = ("cpu", "cpu_max", "memory", "memory_max")
_TRUTH = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0"], False
)
# Counts of seconds that stay below this are offsets from the trace's start, not dates.
_FIRST_REAL_YEAR = 1974


def missing_columns(table: Table, matches: Sequence[Match]) -> list[str]:
    found = {match.column.name for match in matches}
    missing = [c.name for c in table.columns if c.required and c.name not in found]
    return missing + ["cpu or memory"] * (table is READINGS and found.isdisjoint(USAGE))


def find_table(file: SourceFile, table: Table, settings: IngestSettings) -> Sheet | None:
    mapping = parse_mapping(settings.columns)
    return Sheet.find(
        file, lambda row: not missing_columns(table, match_columns(row, table, mapping))
    )


def explain_unrecognised(
    file: SourceFile, tables: Sequence[Table], settings: IngestSettings
) -> str:
    """Why the file is none of the tables, judged by the one that it comes closest to."""
    if cause := foreign.describe(file):
        return cause
    mapping = parse_mapping(settings.columns)
    tries = [
        (sheet, table, match_columns(sheet.header, table, mapping))
        for sheet in Sheet.candidates(file)
        for table in tables
    ]
    if not tries or not (foreign.is_delimited(file) or any(len(found) > 1 for *_, found in tries)):
        return "it is text, but no table with columns separated by commas, semicolons, tabs or bars"
    sheet, table, found = max(tries, key=lambda attempt: len(attempt[2]))
    place = f" in line {sheet.header_line}" if sheet.header_line else ""
    return (
        f"the columns{place} are {', '.join(name[:40] for name in sheet.header[:12])}; a "
        f"{table.name} table also needs {', '.join(missing_columns(table, found))}. Rename them, "
        "or map them with --columns, such as workload=pod,cpu=value:cores"
        + ". For a matrix of measurements, head its first column workload and give --axis"
        * (MEASUREMENTS in tables)
    )


class Cells:
    """Turns the matched columns of one file into the types and units of their table."""

    def __init__(self, sheet: Sheet, matches: Sequence[Match], settings: IngestSettings) -> None:
        self.matches = matches
        self.numbers = Numbers(settings.decimal, doubtful_points=sheet.separator == ";")
        self.times = Times(settings.timezone, settings.dates, sheet.file)
        name = sheet.file.name
        self.suffixes = {m.column.name: m.suffixes(name) for m in self._of("float", "int")}
        self.time_units = {m.column.name: _time_unit(name, m, settings) for m in self._of("time")}

    def _of(self, *kinds: str) -> list[Match]:
        return [match for match in self.matches if match.column.kind in kinds]

    def parse(self, rows: Rows) -> dict[str, Any]:
        """Convert the rows in place, and return what that shows about the trace."""
        for name, dtype in rows.frame.schema.items():
            if dtype.is_nested() or dtype == pl.Binary:
                raise InputError.at(rows.file, f"{name} holds {dtype}, not single values")
            if dtype == pl.Duration:
                rows.frame = rows.frame.with_columns(pl.col(name).dt.total_seconds())
        rows.frame = rows.frame.cast({m.column.name: pl.String for m in self._of("text", "bool")})
        self.numbers.parse(rows, self.suffixes)
        self.times.parse(rows, self.time_units)
        for name in (match.column.name for match in self._of("int")):
            count = pl.col(name)
            rows.reject((count % 1 != 0) | (count > 2**53), f"{name} is not a whole number")
        for name in (match.column.name for match in self._of("bool")):
            words = rows.frame[name].str.to_lowercase()
            counts = words.cast(pl.Float64, strict=False) > 0
            truth = words.replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
            rows.convert(name, truth.fill_null(counts), "true or false")
        return self._scale_percentages(rows) | self._date_facts(rows)

    def _scale_percentages(self, rows: Rows) -> dict[str, Any]:
        names = [
            m.column.name for m in self.matches if m.unit == PERCENT and m.column.unit == "cores"
        ]
        if not names:
            return {}
        if "cpu_request" in rows.frame:
            unsized = pl.col("cpu_request").is_null() & pl.col(names[0]).is_not_null()
            rows.reject(unsized, "cpu is a percentage of cpu_request, which is empty")
            rows.frame = rows.frame.with_columns(pl.col(names) * pl.col("cpu_request"))
            return {}
        rows.frame = rows.frame.with_columns(cpu_request=1.0)
        rows.notes.append(
            "CPU is a share of each workload's size, which is not given and counts as 1."
        )
        return {"normalised": True}

    def _date_facts(self, rows: Rows) -> dict[str, Any]:
        counted = [name for name, unit in self.time_units.items() if unit]
        early = any((rows.frame[name].dt.year() < _FIRST_REAL_YEAR).any() for name in counted)
        return {"real_dates": False} if early else {}


def _time_unit(file: str, match: Match, settings: IngestSettings) -> str | None:
    if match.unit is None or match.unit in TIME_UNITS:
        return match.unit
    if match.unit.upper() == settings.timezone.upper():
        return None
    raise InputError.at(
        file,
        f"{match.column.name} is marked {match.unit!r}; give that zone with --timezone and drop "
        f"the mark, or give --columns with one of the units {', '.join(TIME_UNITS)}",
    )


def _value_unit(sheet: Sheet, matches: Sequence[Match]) -> str | None:
    """That of the heading or of --columns. A heading such as `throughput` is one too."""
    (value,) = (match for match in matches if match.column.name == "value")
    heading = sheet.header[value.position]
    return value.unit or (heading if names_a_rate(heading) else None)


def read_sheet(
    sheet: Sheet, table: Table, settings: IngestSettings, **constants: pl.Expr
) -> Iterator[Batch]:
    matches = match_columns(sheet.header, table, parse_mapping(settings.columns))
    ignored = check_headings(sheet.file.name, sheet.header, table, matches)
    names = {match.position: match.column.name for match in matches}
    cells = Cells(sheet, matches, settings)
    floats = cells.suffixes if cells.numbers.trusts_points else ()
    if table is MEASUREMENTS and "unit" not in names.values():
        constants["unit"] = pl.lit(_value_unit(sheet, matches), pl.String)
    for rows in sheet.chunks([names.get(at) for at in range(len(sheet.header))], floats):
        facts = cells.parse(rows)
        if ignored:
            rows.notes.append(f"Columns that {table.name} does not have: {', '.join(ignored)}.")
        if table is MEASUREMENTS and "axis" in rows.frame:
            rows.frame = rows.frame.with_columns(AXIS)
        yield rows.finish(table, facts, **constants)


def gather(batches: Iterator[Batch], table: Table, source: object) -> pl.DataFrame:
    """The table's rows, for work without a home. With nowhere to keep a bad row, it is an error."""
    frames = []
    for batch in batches:
        for file, line, reason, _ in batch.rejected.filter("malformed").head(1).rows():
            raise InputError.at(file, reason, line)
        if batch.table is table:
            frames.append(table.conform(batch.frame.drop("file", "line", strict=False)))
    if not any(map(len, frames)):
        raise InputError.at(source, f"it has no rows of {table.name}")
    return pl.concat(frames)


def read_table_file(
    path: Path, table: Table, settings: IngestSettings | None = None
) -> pl.DataFrame:
    """One file as any declared table."""
    settings = settings or IngestSettings()
    with TemporaryDirectory() as scratch:
        plain = single_table(path, lambda file: find_table(file, table, settings), Path(scratch))
        (file,) = list_source(plain)
        if not (sheet := find_table(file, table, settings)):
            raise InputError.at(file.name, explain_unrecognised(file, [table], settings))
        return gather(read_sheet(sheet, table, settings), table, path)
