"""Readings without a workload column: a file for each workload, or a column for each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.progress import track
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import READINGS
from slackwater.warehouse.parsing.cells import Cells
from slackwater.warehouse.parsing.columns import (
    EVERY_OTHER,
    Match,
    match_columns,
    parse_mapping,
    positions_of,
)
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.recipe import Recipe
from slackwater.warehouse.parsing.rows import Batch
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.user_table import (
    USAGE,
    missing_columns,
    possible_sheets,
    read_sheet,
)
from slackwater.warehouse.readers import Reader


def _wide_column(settings: IngestSettings) -> Match | None:
    for ours, (theirs, unit) in parse_mapping(settings.columns).items():
        if theirs == EVERY_OTHER and ours in USAGE:
            return Match(READINGS.column(ours), -1, unit)
    return None


def _time_column(header: Sequence[str], settings: IngestSettings) -> Match | None:
    matches = match_columns(header, READINGS, parse_mapping(settings.columns))
    return next((match for match in matches if match.column.name == "time"), None)


def _find(file: SourceFile, settings: IngestSettings) -> Sheet | None:
    recipe = Recipe.parse(settings.columns)

    def is_one_workload(header: Sequence[str]) -> bool:
        # Any other column might tell workloads apart, and averaging those would be wrong.
        matches = match_columns(header, READINGS, recipe.mapping)
        used = {at for match in matches for at in (match.position, *match.joined)}
        for names in filter(None, (*recipe.picks, recipe.summed, recipe.averaged)):
            used.update(positions_of(header, names))
        complete = all(at in used for at, heading in enumerate(header) if heading)
        several = {"host", "tenant", "owner"} & {match.column.name for match in matches}
        return complete and not several and missing_columns(READINGS, matches) == ["workload"]

    if _wide_column(settings):
        return Sheet.find(file, lambda header: _time_column(header, settings) is not None)
    return next((s for s in possible_sheets(file, recipe) if is_one_workload(s.header)), None)


def _read_wide(sheet: Sheet, value: Match, settings: IngestSettings) -> Iterator[Batch]:
    """Each cell that holds a value counts as a row."""
    time = _time_column(sheet.header, settings)
    assert time is not None
    workloads = {str(i): name for i, name in enumerate(sheet.header) if name and i != time.position}
    for name, count in Counter(workloads.values()).most_common(1):
        if count > 1:
            raise InputError.at(sheet.file.name, f"{count} columns are named {name!r}")
    names = [str(i) if str(i) in workloads else None for i in range(len(sheet.header))]
    names[time.position] = "time"
    cells, column = Cells(sheet, [time, value], settings), value.column.name
    for rows in sheet.chunks(names):
        long = rows.frame.unpivot(
            index=["line", "time"], variable_name="workload", value_name=column
        )
        long = long.drop_nulls(column).with_columns(pl.col("workload").replace_strict(workloads))
        rows.read += len(long) - len(rows.frame)
        rows.frame = long
        yield cells.finish(rows, READINGS, cells.parse(rows))


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    wide = _wide_column(settings)
    stems = Counter(file.stem for file in files)
    for file in track(files, "Reading series"):
        sheet = _find(file, settings)
        assert sheet is not None
        if wide:
            yield from _read_wide(sheet, wide, settings)
            continue
        name = file.stem if stems[file.stem] == 1 else file.name.rpartition(".")[0]
        for batch in read_sheet(sheet, READINGS, settings, workload=pl.lit(name)):
            yield replace(batch, notes=(*batch.notes, "Each workload is named after its file."))


READER = Reader(
    "A timestamp,value file for each workload, or one table with a column for each",
    lambda file, settings: _find(file, settings) is not None,
    read,
    rank=6,
    incremental=True,
)
