"""Google's 2011 task usage, with or without the last column that its second release added."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from slackwater.core.progress import track
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import READINGS
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.numbers import parse_plain_numbers
from slackwater.warehouse.parsing.rows import Batch
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.readers import Reader
from slackwater.warehouse.sources._google_events import FACTS, moment, seconds_between, task_name

_POSITIONS = {
    0: "start",
    1: "end",
    2: "job",
    3: "task",
    4: "host",
    5: "cpu",
    6: "memory",
    10: "memory_max",
    13: "cpu_max",
}
_NUMBERS = [name for name in _POSITIONS.values() if name != "host"]
_LINE = re.compile(r"(\d+,){4}\d+(,[\d.eE+-]*){14,15}")


def _width(file: SourceFile) -> int:
    return next((line.count(",") + 1 for line in file.first_lines(2) if _LINE.fullmatch(line)), 0)


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    for file in files:
        names = [_POSITIONS.get(position, "") for position in range(_width(file))]
        for rows in track(Sheet(file, names, quoted=False).chunks(floats=_NUMBERS), file.name):
            parse_plain_numbers(rows, *_NUMBERS)
            ids = pl.col("start", "end", "job", "task")
            rows.reject(
                pl.any_horizontal(~ids.is_between(0, 2**53)), "a time or an id is out of range"
            )
            workload = task_name(pl.col("job"), pl.col("task"))
            start, end = pl.col("start"), pl.col("end")
            covered_s = seconds_between(start, end)
            yield rows.finish(
                READINGS, FACTS, workload=workload, time=moment(start), covered_s=covered_s
            )


READER = Reader(
    "Google 2011 task usage", lambda file, _: _width(file) > 0, read, separate_files=True
)
