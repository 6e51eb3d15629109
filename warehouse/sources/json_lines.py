"""Users' own tables with a JSON object on each line."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import USER_TABLES
from slackwater.warehouse.parsing.columns import match_columns, parse_mapping
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.json_lines import as_parquet, first_fields
from slackwater.warehouse.parsing.rows import Batch
from slackwater.warehouse.readers import Reader, read_batches


def recognises(file: SourceFile, settings: IngestSettings) -> bool:
    fields = first_fields(file)
    return bool(fields) and any(
        match_columns(fields, table, parse_mapping(settings.columns)) for table in USER_TABLES
    )


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    with TemporaryDirectory() as scratch:
        tables = [as_parquet(file, Path(scratch)) for file in files]
        yield from read_batches(files[0].name, tables, settings.model_copy(update={"format": None}))


READER = Reader("Your own tables, as JSON lines", recognises, read, rank=2)
