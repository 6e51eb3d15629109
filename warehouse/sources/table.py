"""Users' own CSV and Parquet files, recognised by their columns."""

from collections.abc import Iterator, Sequence

from slackwater.core.progress import track
from slackwater.core.schema import Table
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import HOSTS, READINGS, USER_TABLES
from slackwater.warehouse.parsing.columns import match_columns, plain
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.recipe import Recipe
from slackwater.warehouse.parsing.rows import Batch
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.user_table import missing_columns, possible_sheets, read_sheet
from slackwater.warehouse.readers import Reader


def _identify(file: SourceFile, settings: IngestSettings) -> tuple[Sheet, Table] | None:
    recipe = Recipe.parse(settings.columns)
    mapping = recipe.mapping
    for sheet in possible_sheets(file, recipe):
        for table in USER_TABLES:
            if missing_columns(table, match_columns(sheet.header, table, mapping)):
                continue
            # Usage by host and time has a hosts table's columns, but is not a list of capacities.
            usage = {m.column.name for m in match_columns(sheet.header, READINGS, mapping)}
            if table is not HOSTS or not (
                "time" in usage or "workload" in map(plain, sheet.header)
            ):
                return sheet, table
    return None


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    for file in files:
        if found := _identify(file, settings):
            yield from track(read_sheet(*found, settings), file.name)


READER = Reader(
    "Your own readings, workloads, measurements or hosts, as CSV or Parquet",
    lambda file, settings: _identify(file, settings) is not None,
    read,
    rank=5,
    separate_files=True,
)
