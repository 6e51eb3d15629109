"""What a reader is, and which one reads which file."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.registry import Registry
from slackwater.core.schema import Table
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import USER_TABLES
from slackwater.warehouse.parsing.columns import match_columns
from slackwater.warehouse.parsing.files import SourceFile, list_source, unpack
from slackwater.warehouse.parsing.foreign import describe
from slackwater.warehouse.parsing.json_lines import as_parquet, is_json_lines
from slackwater.warehouse.parsing.rows import Batch
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.user_table import explain_unrecognised, gather

_DATA_NAME = re.compile(r"\.(csv|tsv|parquet|xls[xmb]?|ods)(\.(gz|bz2|xz|zstd?))?$", re.IGNORECASE)


@dataclass(frozen=True)
class Reader:
    """One format. `read` gets every file of a source that `recognises` accepted, in name order.

    Readers are tried from the lowest `rank`, so one that accepts loosely should have a high one.
    With `separate_files`, no file depends on another, so groups of them are read in parallel.
    Of a source that comes again, such a reader or an `incremental` one gets only the new files.
    `read` also gets the source's files of the formats in `consults`.
    """

    description: str
    recognises: Callable[[SourceFile, IngestSettings], bool]
    read: Callable[[Sequence[SourceFile], IngestSettings], Iterator[Batch]]
    rank: int = 0
    separate_files: bool = False
    incremental: bool = False
    consults: tuple[str, ...] = ()


READERS: Registry[Reader] = Registry("format", "slackwater.warehouse.sources", "READER")


def assign_readers(
    source: object, files: Sequence[SourceFile], settings: IngestSettings, scratch: Path
) -> tuple[dict[str, list[SourceFile]], list[SourceFile]]:
    """The files of each format, and the others, which hold no data.

    JSON lines that are in no strict format become tables, in the folder `scratch`.
    """
    chosen = settings.format and [settings.format, *READERS.get(settings.format).consults]
    readers = {name: READERS.get(name) for name in chosen or READERS.names()}
    order = sorted(readers, key=lambda name: readers[name].rank)
    assigned: dict[str, list[SourceFile]] = {}
    others = []

    def reader_of(file: SourceFile) -> str | None:
        return next((name for name in order if readers[name].recognises(file, settings)), None)

    for file in files:
        name = reader_of(file)
        if (not name or readers[name].rank > 0) and is_json_lines(file):
            file = as_parquet(file, scratch)
            name = reader_of(file)
        if name:
            assigned.setdefault(name, []).append(file)
            if readers[name].rank <= 0:  # a strict format, and the next file likely has it too
                order.sort(key=lambda other: (other != name, readers[other].rank))
        elif len(files) == 1 or _looks_like_data(file):
            cause = explain_unrecognised(file, USER_TABLES, settings)
            if settings.format not in (None, "table"):
                cause = f"it is not in the {settings.format} format"
            raise InputError.at(file.name, cause)
        else:
            others.append(file)
    if not assigned:
        cause = f"it holds no file in a known format ({', '.join(order)})"
        for file in sorted(others, key=lambda file: -file.path.stat().st_size)[:1]:
            cause += f". Of {file.name}: {explain_unrecognised(file, USER_TABLES, settings)}"
        raise InputError.at(source, cause)
    return assigned, others


def consulted_files(name: str, assigned: dict[str, list[SourceFile]]) -> list[SourceFile]:
    return [file for other in READERS.get(name).consults for file in assigned.get(other, [])]


def _looks_like_data(file: SourceFile) -> bool:
    """Whether passing over an unrecognised file in a folder might lose rows."""
    if not _DATA_NAME.search(file.name) and not file.is_parquet:
        return False
    if (first := next(Sheet.candidates(file), None)) is None:
        return file.path.suffix != ".sheet"  # a workbook may have a sheet of remarks
    if describe(file):
        return True
    names_a_column = any(match_columns(first.header, table, {}) for table in USER_TABLES)
    return names_a_column or any(re.fullmatch(r"[\d.,:/ -]+", cell) for cell in first.header)


def read_source(source: Path, table: Table, settings: IngestSettings | None = None) -> pl.DataFrame:
    """One input table from a source in any format, without a home."""
    settings = settings or IngestSettings()
    with TemporaryDirectory() as scratch:
        files = unpack(list_source(source), Path(scratch))
        assigned, _ = assign_readers(source, files, settings, Path(scratch))
        batches = (
            batch
            for name, own in assigned.items()
            for batch in READERS.get(name).read(consulted_files(name, assigned) + own, settings)
        )
        return gather(batches, table, source)
