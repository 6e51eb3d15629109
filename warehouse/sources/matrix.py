"""Measurements as people keep them in spreadsheets: a row per workload, a column per setting."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import AXES, MEASUREMENTS
from slackwater.warehouse.parsing.cells import AXIS, Cells
from slackwater.warehouse.parsing.columns import (
    Match,
    match_columns,
    parse_mapping,
    plain,
    title_and_unit,
)
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.rows import Batch
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.user_table import missing_columns, read_sheet
from slackwater.warehouse.readers import Reader

_CORNERS = {"workload", "name", "program", "benchmark", "application", "app", "job"}
_CORNERS |= {"victim", "interference", "slowdown"}
# No matrix has these as settings; a file with one is some other table, with a fault.
_NOT_SETTINGS = {"time", "timestamp", "submitted", "setting", "value"}
_SUMMARIES = ["total", "grand total", "average", "mean", "geomean"]


@dataclass(frozen=True)
class _Layout:
    """`names` are those of the sheet's columns; a setting's is its position."""

    sheet: Sheet
    names: list[str | None]
    axis: str | None
    unit: str | None = None


def _axis_in(text: str) -> str | None:
    named = [axis for axis in AXES if plain(axis) in plain(text)]
    return named[0] if len(named) == 1 else None


def _long(file: SourceFile, settings: IngestSettings) -> Sheet | None:
    """A long table that lacks only its axis."""
    mapping = parse_mapping(settings.columns)
    return Sheet.find(
        file,
        lambda row: (
            missing_columns(MEASUREMENTS, match_columns(row, MEASUREMENTS, mapping)) == ["axis"]
        ),
    )


def _wide(file: SourceFile, settings: IngestSettings) -> _Layout | None:
    mapping = parse_mapping(settings.columns)
    theirs = plain(mapping.get("workload", ("",))[0])
    for sheet in Sheet.candidates(file):
        headings = [plain(heading) for heading in sheet.header]
        if _NOT_SETTINGS.intersection(headings):
            return None
        if (labels := _workload_column(sheet.header, theirs)) is None:
            continue
        corner, unit = title_and_unit(sheet.header[labels])
        unit = mapping.get("value", ("", None))[1] or unit
        names: list[str | None] = [
            heading if heading in ("", "axis", "unit") else str(position)
            for position, heading in enumerate(headings)
        ]
        names[labels] = "workload"
        if not any(name and name.isdigit() for name in names):
            continue
        axis = _axis_in(corner) or settings.axis or _axis_in(file.stem) or _if_square(sheet, labels)
        return _Layout(sheet, names, axis, unit) if axis or "axis" in names else None
    return None


def _workload_column(header: Sequence[str], theirs: str) -> int | None:
    """The column that is headed as the workloads', or else a first one without a heading."""
    for position, heading in enumerate(header):
        # A corner may name both directions, as in `workload \ platform`.
        down = plain(re.split(r"[\\/]", title_and_unit(heading)[0])[0])
        if down and down in {*_CORNERS, theirs}:
            return position
    return None if header[0] else 0


def _if_square(sheet: Sheet, labels: int) -> str | None:
    """Columns that name the rows are co-runners."""
    names = ["workload" if at == labels else None for at in range(len(sheet.header))]
    first = next(sheet.chunks(names), None)
    rows = set(first.frame["workload"].cast(pl.String)) if first else set()
    return "interference" if set(sheet.header) - {"", sheet.header[labels]} <= rows else None


def _read_wide(layout: _Layout, settings: IngestSettings) -> Iterator[Batch]:
    """Each cell that holds a value counts as a row."""
    sheet, names = layout.sheet, layout.names
    titles = {name: sheet.header[int(name)] for name in names if name and name.isdigit()}
    for title, count in Counter(filter(None, sheet.header)).most_common(1):
        if count > 1:
            cause = f"{count} columns are named {title!r}; put repeats in rows"
            raise InputError.at(sheet.file.name, cause, sheet.header_line or None)
    cells = Cells(sheet, [Match(MEASUREMENTS.column("value"), -1, None)], settings)
    labels = [name for name in names if name and name not in titles]
    for rows in sheet.chunks(names):
        wide = rows.frame.cast(dict.fromkeys(labels, pl.String))
        long = wide.unpivot(index=["line", *labels], variable_name="setting").drop_nulls("value")
        rows.read += len(long) - len(rows.frame)
        long = long.with_columns(pl.col("setting").replace_strict(titles))
        rows.frame = long.sort("line", maintain_order=True)
        summary = pl.col("workload", "setting").str.to_lowercase().is_in(_SUMMARIES)
        rows.reject(pl.any_horizontal(summary), "it is a total or an average", malformed=False)
        cells.parse(rows)
        yield rows.finish(
            MEASUREMENTS,
            axis=AXIS if "axis" in labels else pl.lit(layout.axis),
            unit=pl.col("unit") if "unit" in labels else pl.lit(layout.unit, pl.String),
        )


def recognises(file: SourceFile, settings: IngestSettings) -> bool:
    if _long(file, settings):
        return bool(settings.axis or _axis_in(file.stem))
    return _wide(file, settings) is not None


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    for file in files:
        if sheet := _long(file, settings):
            axis = pl.lit(settings.axis or _axis_in(file.stem))
            yield from read_sheet(sheet, MEASUREMENTS, settings, axis=axis)
        elif layout := _wide(file, settings):
            yield from _read_wide(layout, settings)


READER = Reader(
    "A matrix of measurements with a row for each workload and a column for each setting",
    recognises,
    read,
    rank=7,
)
