"""Google's 2019 instance usage, as JSON lines or Parquet."""

import io
import json
from collections.abc import Iterator, Sequence

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.progress import track
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import READINGS
from slackwater.warehouse.parsing.delimited import BLOCK_BYTES
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.numbers import parse_plain_numbers
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.times import from_epoch
from slackwater.warehouse.readers import Reader
from slackwater.warehouse.sources._google_events import seconds_between

_FACTS = {"normalised": True, "real_dates": False, "credit": "Google cluster data 2019, CC BY 4.0"}
_TIMES = ("start_time", "end_time")
_IDS = [*_TIMES, "collection_id", "instance_index", "machine_id", "alloc_collection_id"]
_USAGE = pl.Struct({"cpus": pl.Float64, "memory": pl.Float64})
# 64-bit integers may be written as strings or as numbers; as text, both are read.
_SCHEMA = pl.Schema(
    dict.fromkeys(_IDS, pl.String()) | {"average_usage": _USAGE, "maximum_usage": _USAGE}
)
_MARKS = ("collection_id", "average_usage")


def _recognises(file: SourceFile, settings: IngestSettings) -> bool:
    if file.is_parquet:
        return Sheet.find(file, lambda header: {*_MARKS} <= {*header}) is not None
    line = "".join(file.first_lines(1))
    return line.startswith("{") and all(f'"{mark}"' in line for mark in _MARKS)


def _json_chunks(file: SourceFile) -> Iterator[Rows]:
    first = 1
    with file.open() as stream:
        while block := stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES):
            lines = dict(enumerate(block.splitlines(), first))
            first += len(lines)
            yield _parse(file, {number: line for number, line in lines.items() if line.strip()})


def _parse(file: SourceFile, lines: dict[int, bytes]) -> Rows:
    def decode(numbers: list[int]) -> Rows:
        text = io.BytesIO(b"\n".join(lines[number] for number in numbers))
        frame = pl.read_ndjson(text, schema=_SCHEMA) if numbers else _SCHEMA.to_frame()
        return Rows(file.name, frame.with_columns(line=pl.Series(numbers, dtype=pl.Int64)))

    try:
        return decode(list(lines))
    except pl.exceptions.PolarsError:
        broken = {number for number, line in lines.items() if not _is_object(line)}
    try:
        rows = decode([number for number in lines if number not in broken])
    except pl.exceptions.PolarsError as error:
        raise InputError.at(
            file.name, f"from here on a field has the wrong type: {error}", min(lines)
        ) from None
    rows.add_unreadable(sorted(broken), ["it is not a JSON object"] * len(broken))
    return rows


def _is_object(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _parquet_chunks(file: SourceFile) -> Iterator[Rows]:
    sheet = next(Sheet.candidates(file))
    if missing := [name for name in _SCHEMA if name not in (*sheet.header, "end_time")]:
        raise InputError.at(file.name, f"it has no column {', '.join(missing)}")
    return sheet.chunks([name if name in _SCHEMA else None for name in sheet.header])


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    for file in files:
        for rows in track(
            _parquet_chunks(file) if file.is_parquet else _json_chunks(file), file.name
        ):
            if "end_time" not in rows.frame:
                rows.frame = rows.frame.with_columns(end_time=pl.lit(None, pl.Float64))
            parse_plain_numbers(rows, *_TIMES)
            inside = pl.col("alloc_collection_id").cast(pl.String) != "0"
            rows.reject(inside, "it runs inside an alloc, whose usage includes it", malformed=False)
            mean, peak = pl.col("average_usage").struct, pl.col("maximum_usage").struct
            yield rows.finish(
                READINGS,
                _FACTS,
                workload=pl.format("{}-{}", "collection_id", "instance_index"),
                time=from_epoch(pl.col("start_time") / 1e6),
                covered_s=seconds_between(*map(pl.col, _TIMES)),
                cpu=mean["cpus"],
                cpu_max=peak["cpus"],
                memory=mean["memory"],
                memory_max=peak["memory"],
                host="machine_id",
            )


READER = Reader("Google 2019 instance_usage", _recognises, read, separate_files=True)
