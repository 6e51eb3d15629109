"""GWA-T-13 Materna: a file for each VM, with decimal commas and local times."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from slackwater.core.settings.ingest import IngestSettings
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.numbers import Numbers
from slackwater.warehouse.parsing.rows import Batch
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.times import Times
from slackwater.warehouse.readers import Reader
from slackwater.warehouse.sources._gwa import AMOUNTS, to_readings

_CREDIT = "Materna GmbH, GWA-T-13, from the Grid Workloads Archive"
_COLUMNS = {"timestamp": "time"} | AMOUNTS


def _recognises(file: SourceFile, settings: IngestSettings) -> bool:
    # The first trace has stray copies of some files, as .bak or with no extension.
    is_csv = re.search(r"\.csv(\.\w\w\w?)?$(?<!\.bak)", file.name.lower())
    return bool(is_csv and Sheet.having(file, _COLUMNS))


def _vm_name(file: SourceFile) -> str:
    """Nothing says that a number means the same VM in each of the three traces."""
    trace = re.search(r"Materna-Trace-(\d)", file.name)
    return f"{trace[1]}-{file.stem}" if trace else file.stem


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    for file in files:
        sheet = Sheet.having(file, _COLUMNS)
        assert sheet is not None
        numbers = Numbers(settings.decimal or "comma")
        times = Times(settings.timezone, settings.dates or "day-first")
        for rows in sheet.chunks([_COLUMNS.get(name.lower()) for name in sheet.header]):
            numbers.parse(rows, {name: {"": 1.0} for name in AMOUNTS.values()})
            times.parse(rows, {"time": None})
            yield to_readings(rows, _CREDIT, workload=pl.lit(_vm_name(file)))


READER = Reader("GWA-T-13 Materna VM traces", _recognises, read, separate_files=True)
