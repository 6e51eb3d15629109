"""GWA-T-12 Bitbrains: a file for each VM, named after it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import polars as pl

from slackwater.core.settings.ingest import IngestSettings
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.numbers import Numbers, without_nan
from slackwater.warehouse.parsing.plain import plain_numbers
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.times import from_epoch
from slackwater.warehouse.readers import Reader
from slackwater.warehouse.sources._gwa import AMOUNTS, to_readings

_CREDIT = "Bitbrains IT Services Inc., GWA-T-12 (Shen, van Beek and Iosup, CCGrid 2015)"
_COLUMNS = {"timestamp [ms]": "seconds"} | AMOUNTS  # as published, they are seconds
_MIN_MILLISECONDS = 1e11  # someone has made the numbers agree with their heading


def _vm_name(file: SourceFile) -> str:
    """The two published sets both number their VMs from 1."""
    return f"rnd-{file.stem}" if "rnd" in PurePosixPath(file.name).parts else file.stem


def _names(sheet: Sheet) -> list[str | None]:
    return [_COLUMNS.get(name.lower()) for name in sheet.header]


def _numbers(sheet: Sheet, settings: IngestSettings) -> Iterator[Rows]:
    numbers = Numbers(settings.decimal)
    if sheet.separator == ";" and '"' not in "".join(sheet.file.first_lines(2)):
        sheet = replace(sheet, quoted=False)  # as published, and quicker to read
    for rows in sheet.chunks(_names(sheet), _COLUMNS.values() if numbers.trusts_points else ()):
        if pl.String in rows.frame.dtypes:
            numbers.parse(rows, {name: {"": 1.0} for name in _COLUMNS.values()})
        rows.frame = pl.DataFrame([rows.frame[name] for name in (*_COLUMNS.values(), "line")])
        yield rows


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    sheets = [sheet for file in files if (sheet := Sheet.having(file, _COLUMNS))]
    rows = None if settings.decimal == "comma" else plain_numbers(sheets, _names(sheets[0]))
    if rows is None:
        if not (parts := [part for sheet in sheets for part in _numbers(sheet, settings)]):
            return
        rows = Rows.join(parts)
    rows.frame = pl.DataFrame([*map(without_nan, rows.frame)])
    workload = pl.col("file").replace_strict({file.name: _vm_name(file) for file in files})
    stamp = pl.col("seconds")
    time = from_epoch(pl.when(stamp < _MIN_MILLISECONDS).then(stamp).otherwise(stamp / 1000))
    yield to_readings(rows, _CREDIT, workload=workload, time=time)


READER = Reader(
    "GWA-T-12 Bitbrains VM traces",
    lambda file, _: Sheet.having(file, _COLUMNS) is not None,
    read,
    separate_files=True,
)
