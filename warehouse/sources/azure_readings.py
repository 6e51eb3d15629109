"""The Azure Public Dataset's CPU readings, which are percentages of the cores in its vmtable."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.progress import track
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import READINGS
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.numbers import parse_plain_numbers
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.times import from_epoch
from slackwater.warehouse.readers import Reader
from slackwater.warehouse.sources import azure_vmtable

_FIELDS = ("seconds", "workload", "lowest", "highest", "mean")
_NUMBERS = ("seconds", "highest", "mean")
_KEPT = ("seconds", "workload", None, "highest", "mean")
_ROWS_AT_ONCE = 2_000_000
_LINE = re.compile(r"\d+,[A-Za-z0-9+/=]{20,}(,[\d.eE+-]+){3}")


def _recognises(file: SourceFile, settings: IngestSettings) -> bool:
    return any(_LINE.fullmatch(line.strip()) for line in file.first_lines(2))


def _sizes(files: Sequence[SourceFile], settings: IngestSettings) -> pl.DataFrame | None:
    columns = ("workload", "tenant", "cpu_request", "memory_request")
    frames = [batch.frame.select(columns) for batch in azure_vmtable.read(files, settings)]
    return pl.concat(frames).unique("workload") if frames else None


def _large_parts(file: SourceFile) -> Iterator[Rows]:
    """A join with millions of VMs costs much the same for any number of rows."""
    parts: list[Rows] = []
    chunks = Sheet(file, _FIELDS, quoted=False).chunks(_KEPT, _NUMBERS)
    for rows in track(chunks, file.name):
        parse_plain_numbers(rows, *_NUMBERS)
        parts.append(rows)
        if sum(part.read for part in parts) >= _ROWS_AT_ONCE:
            yield Rows.join(parts)
            parts = []
    if parts:
        yield Rows.join(parts)


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    parts = [file for file in files if _recognises(file, settings)]
    sizes = _sizes([file for file in files if file not in parts], settings)
    facts = azure_vmtable.FACTS | {"normalised": sizes is None}
    for file in track(parts, "Reading Azure CPU"):
        used = 0
        for rows in _large_parts(file):
            if sizes is None:
                rows.frame = rows.frame.with_columns(cpu_request=1.0)
                rows.notes.append("Without the vmtable beside them, every VM's size counts as 1.")
            else:
                rows.frame = rows.frame.join(
                    sizes, on="workload", how="left", maintain_order="left"
                )
                rows.reject(
                    pl.col("cpu_request").is_null(), "its VM is not in the vmtable", malformed=False
                )
            used += len(rows.frame)
            yield rows.finish(
                READINGS,
                facts,
                time=from_epoch(pl.col("seconds")),
                cpu=pl.col("mean") / 100 * pl.col("cpu_request"),
                cpu_max=pl.col("highest") / 100 * pl.col("cpu_request"),
            )
        if sizes is not None and not used:
            cause = "none of its VMs is in the vmtable; are files of 2017 (V1) and 2019 (V2) mixed?"
            raise InputError.at(file.name, cause)


READER = Reader(
    "Azure Public Dataset CPU readings, V1 and V2",
    _recognises,
    read,
    separate_files=True,
    consults=("azure-vmtable",),
)
