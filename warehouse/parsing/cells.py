"""Turning a user's cells into the types and units of a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.schema import Column, Table
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import MEASUREMENTS, READINGS, WORKLOADS
from slackwater.warehouse.parsing.columns import (
    COUNTERS,
    EVERY_OTHER,
    PERCENT,
    Match,
)
from slackwater.warehouse.parsing.job_table import (
    JOB_ROWS,
    clocks_as_seconds,
    complete_jobs,
)
from slackwater.warehouse.parsing.numbers import Numbers
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.times import TIME_UNITS, Times
from slackwater.warehouse.parsing.totals import set_totals_aside

AXIS = pl.col("axis").str.to_lowercase().str.replace(r"[ -]", "_")  # however it is spelt
_SAMPLES = replace(
    READINGS,
    columns=(
        *READINGS.columns,
        Column("part", "text", "The part of the workload, where parts are to be summed"),
        Column("cpu_counter", "float", "CPU time used so far", "s"),
    ),
)
_TRUTH = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0"], False
)
# Counts of seconds that stay below this are offsets from the trace's start, not dates.
_FIRST_REAL_YEAR = 1974


class Cells:
    """Turns the matched columns of one file into the types and units of their table."""

    def __init__(self, sheet: Sheet, matches: Sequence[Match], settings: IngestSettings) -> None:
        self.matches = matches
        self.numbers = Numbers(settings.decimal, doubtful_points=sheet.separator == ";")
        self.times = Times(settings.timezone, settings.dates, sheet.file)
        name = sheet.file.name
        self.suffixes = {m.column.name: m.suffixes(name) for m in self._of("float", "int")}
        self.time_units = {m.column.name: _time_unit(name, m, settings) for m in self._of("time")}
        self.unstated = {
            m.column.name: _heading(sheet, m)
            for m in self._of("float")
            if m.unit in (None, "counter")
        }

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
        spans = [m.column.name for m in self._of("float") if m.column.unit == "s"]
        rows.frame = rows.frame.with_columns(
            clocks_as_seconds(pl.col(name)).alias(name)
            for name in spans
            if rows.frame.schema[name] == pl.String
        )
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

    def finish(
        self, rows: Rows, table: Table, facts: dict[str, Any], **constants: pl.Expr
    ) -> Batch:
        """The parsed rows as a batch of the table."""
        key = table.columns[0].name
        if key in rows.frame and table is not MEASUREMENTS:
            set_totals_aside(rows, key, by_name=table is not READINGS)
        if table is READINGS and any(match.unit in COUNTERS for match in self.matches):
            rows.frame = rows.frame.rename({"cpu": "cpu_counter"})
        elif table is WORKLOADS:
            complete_jobs(rows)
        elif table is MEASUREMENTS and "axis" in rows.frame:
            rows.frame = rows.frame.with_columns(AXIS)
        given = {READINGS: _SAMPLES, WORKLOADS: JOB_ROWS}.get(table, table)
        batch = rows.finish(given, facts, **constants)
        return replace(batch, table=table, strict=True, unstated=self.unstated)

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


def _heading(sheet: Sheet, match: Match) -> str:
    (position, *_) = match.joined or [match.position]
    return sheet.header[position] if position >= 0 else EVERY_OTHER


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
