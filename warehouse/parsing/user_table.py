"""Reading a user's own file as a declared table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.rates import names_a_rate
from slackwater.core.resources import PEAKS
from slackwater.core.schema import Table
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import MEASUREMENTS, READINGS, WORKLOADS
from slackwater.warehouse.parsing import foreign
from slackwater.warehouse.parsing.cells import Cells
from slackwater.warehouse.parsing.columns import (
    Match,
    check_headings,
    match_columns,
    positions_of,
)
from slackwater.warehouse.parsing.files import SourceFile, list_source
from slackwater.warehouse.parsing.job_table import (
    require_an_end,
)
from slackwater.warehouse.parsing.recipe import Recipe
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.single_table import single_table

USAGE = (*PEAKS, *PEAKS.values())


def missing_columns(table: Table, matches: Sequence[Match]) -> list[str]:
    found = {match.column.name for match in matches}
    if table is WORKLOADS:
        return ["submitted"] * ("submitted" not in found)
    missing = [c.name for c in table.columns if c.required and c.name not in found]
    return missing + [" or ".join(PEAKS)] * (table is READINGS and found.isdisjoint(USAGE))


def possible_sheets(file: SourceFile, recipe: Recipe) -> Iterator[Sheet]:
    """Each line as the header, and then the header that --columns gives a file without one."""
    if not recipe.is_positional:
        yield from Sheet.candidates(file)
    if not recipe.is_positional and not recipe.header:
        return
    for sheet in Sheet.candidates(file):
        header = recipe.header or [str(at + 1) for at in range(len(sheet.header))]
        if len(header) == len(sheet.header):
            is_data = sheet.header_line and any(cell[:1].isdigit() for cell in sheet.header)
            yield replace(sheet, header=header, header_line=sheet.header_line - bool(is_data))


def find_table(file: SourceFile, table: Table, settings: IngestSettings) -> Sheet | None:
    recipe = Recipe.parse(settings.columns)
    for sheet in possible_sheets(file, recipe):
        if not missing_columns(table, match_columns(sheet.header, table, recipe.mapping)):
            return sheet
    return None


def explain_unrecognised(
    file: SourceFile, tables: Sequence[Table], settings: IngestSettings
) -> str:
    """Why the file is none of the tables, judged by the one that it comes closest to."""
    if cause := foreign.describe(file):
        return cause
    recipe = Recipe.parse(settings.columns)
    widths = {len(sheet.header) for sheet in Sheet.candidates(file)}
    if recipe.header and widths and len(recipe.header) not in widths:
        return f"--columns names {len(recipe.header)} columns, but its rows have {max(widths)}"
    tries = [
        (sheet, table, match_columns(sheet.header, table, recipe.mapping))
        for sheet in possible_sheets(file, recipe)
        for table in tables
    ]
    if not tries or not (foreign.is_delimited(file) or any(len(found) > 1 for *_, found in tries)):
        return "it is text, but no table with columns separated by commas, semicolons, tabs or bars"
    sheet, table, found = max(tries, key=lambda attempt: len(attempt[2]))
    if not found and any(cell[:1].isdigit() for cell in sheet.header):
        return "it has no header; name its columns in order, as in --columns workload,time,cpu"
    place = f" in line {sheet.header_line}" if sheet.header_line else ""
    return (
        f"the columns{place} are {', '.join(name[:40] for name in sheet.header[:12])}; a "
        f"{table.name} table also needs {', '.join(missing_columns(table, found))}. Rename them, "
        "or map them with --columns, such as workload=pod,cpu=value:cores"
        + ". For a matrix of measurements, head its first column workload and give --axis"
        * (MEASUREMENTS in tables)
    )


def _value_unit(sheet: Sheet, matches: Sequence[Match]) -> str | None:
    """That of the heading or of --columns. A heading such as `throughput` is one too."""
    (value,) = (match for match in matches if match.column.name == "value")
    heading = sheet.header[value.position]
    return value.unit or (heading if names_a_rate(heading) else None)


class UserTable:
    """A sheet, read as --columns says."""

    def __init__(self, sheet: Sheet, table: Table, settings: IngestSettings) -> None:
        self.sheet, self.table, self.recipe = sheet, table, Recipe.parse(settings.columns)
        self.matches = match_columns(sheet.header, table, self.recipe.mapping)
        self.cells = Cells(sheet, self.matches, settings)
        self._picks = {
            positions[0]: values
            for name, values in self.recipe.picks.items()
            if (positions := self._find(name))
        }
        summed, averaged = (
            self._find(names) if names and table is READINGS else ()
            for names in (self.recipe.summed, self.recipe.averaged)
        )
        self._joins = {m.column.name: m.joined for m in self.matches if m.joined}
        self._joins |= {"part": summed} if summed else {}
        self.is_averaged = bool(averaged)
        self._consulted = {*self._picks, *(at for join in self._joins.values() for at in join)}
        shown = [h * (at not in {*self._consulted, *averaged}) for at, h in enumerate(sheet.header)]
        self.ignored = check_headings(sheet.file.name, shown, table, self.matches)
        self._names = {match.position: match.column.name for match in self.matches}
        if table is WORKLOADS:
            require_an_end(sheet.file.name, [m.column.name for m in self.matches], self.ignored)

    def _find(self, names: str) -> tuple[int, ...]:
        """Other tables of a folder, such as its hosts, need not have the readings' columns."""
        positions = positions_of(self.sheet.header, names)
        if not positions and self.table is READINGS:
            cause = f"--columns names {names!r}, but the columns are {', '.join(self.sheet.header)}"
            raise InputError.at(self.sheet.file.name, cause)
        return positions

    def name_at(self, position: int) -> str:
        return self._names.get(position, f"column {position}")

    def parsed(self, also: Sequence[int] = ()) -> Iterator[tuple[Rows, dict[str, Any]]]:
        """The picked rows and what they show of the trace, with the columns at `also` too."""
        wanted = {*self._names, *self._consulted, *also}
        names = [self.name_at(at) if at in wanted else None for at in range(len(self.sheet.header))]
        floats = self.cells.suffixes.keys() - map(self.name_at, self._consulted)
        for rows in self.sheet.chunks(names, floats if self.cells.numbers.trusts_points else ()):
            for at, values in self._picks.items():
                heading = self.sheet.header[at]
                picked = self.text(at).fill_null("").is_in(values)
                rows.reject(~picked, f"{heading} is not {' or '.join(values)}", malformed=False)
            rows.frame = rows.frame.with_columns(map(self._joined, self._joins))
            yield rows, self.cells.parse(rows)

    def text(self, position: int) -> pl.Expr:
        return pl.col(self.name_at(position)).cast(pl.String)

    def _joined(self, name: str) -> pl.Expr:
        is_time = name in self.cells.time_units
        parts = map(self.text, self._joins[name])
        text = pl.concat_str(parts, separator=" " if is_time else "/", ignore_nulls=not is_time)
        return (text if name == "part" else pl.when(text != "").then(text)).alias(name)


def read_sheet(
    sheet: Sheet, table: Table, settings: IngestSettings, **constants: pl.Expr
) -> Iterator[Batch]:
    given = UserTable(sheet, table, settings)
    if table is MEASUREMENTS and all(match.column.name != "unit" for match in given.matches):
        constants["unit"] = pl.lit(_value_unit(sheet, given.matches), pl.String)
    for rows, facts in given.parsed():
        if given.ignored:
            rows.notes.append(
                f"Columns that {table.name} does not have: {', '.join(given.ignored)}."
            )
        if "part" in rows.frame:
            rows.notes.append(f"Rows that differ in {given.recipe.summed} are summed.")
        batch = given.cells.finish(rows, table, facts, **constants)
        yield replace(batch, strict=not given.is_averaged)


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
