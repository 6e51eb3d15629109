"""GWA-T-12 Bitbrains: a file for each VM, named after it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import polars as pl

from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import READINGS
from slackwater.core.units import KIB
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.numbers import Numbers
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.times import from_epoch
from slackwater.warehouse.readers import Reader

_FACTS = {
    "memory_kind": "active",
    "credit": "Bitbrains IT Services Inc., GWA-T-12 (Shen, van Beek and Iosup, CCGrid 2015)",
}
_COLUMNS = {
    "timestamp [ms]": "seconds",  # the heading is wrong
    "cpu cores": "cores",
    "cpu usage [%]": "percent",
    "memory capacity provisioned [kb]": "memory_size",
    "memory usage [kb]": "memory_used",
    "disk read throughput [kb/s]": "disk_read",
    "disk write throughput [kb/s]": "disk_written",
    "network received throughput [kb/s]": "received",
    "network transmitted throughput [kb/s]": "sent",
}


def _find(file: SourceFile) -> Sheet | None:
    return Sheet.find(file, lambda header: _COLUMNS.keys() <= {name.lower() for name in header})


def _vm_name(file: SourceFile) -> str:
    """The two published sets both number their VMs from 1."""
    return f"rnd-{file.stem}" if "rnd" in PurePosixPath(file.name).parts else file.stem


def _numbers(file: SourceFile, settings: IngestSettings) -> Iterator[Rows]:
    sheet, numbers = _find(file), Numbers(settings.decimal)
    assert sheet is not None
    if sheet.separator == ";" and '"' not in "".join(file.first_lines(2)):
        sheet = replace(sheet, quoted=False)  # as published, and quicker to read
    names = [_COLUMNS.get(name.lower()) for name in sheet.header]
    for rows in sheet.chunks(names, _COLUMNS.values() if numbers.trusts_points else ()):
        if pl.String in rows.frame.dtypes:
            numbers.parse(rows, {name: {"": 1.0} for name in _COLUMNS.values()})
        rows.frame = pl.DataFrame([rows.frame[name] for name in (*_COLUMNS.values(), "line")])
        yield rows


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    parts = [rows for file in files for rows in _numbers(file, settings)]
    if not parts:
        return
    rows = Rows.join(parts)
    rows.frame = rows.frame.fill_nan(None)
    rows.reject(pl.col("cores") == 0, "the VM is switched off", malformed=False)
    if (rows.frame["percent"] > 100).any():
        rows.notes.append("CPU above 100% counts as all of the VM's cores.")
    yield rows.finish(
        READINGS,
        _FACTS,
        workload=pl.col("file").replace_strict({file.name: _vm_name(file) for file in files}),
        time=from_epoch(pl.col("seconds")),
        cpu=pl.col("percent").clip(upper_bound=100) / 100 * pl.col("cores"),
        cpu_request="cores",
        memory=pl.col("memory_used") * KIB,
        memory_request=pl.col("memory_size") * KIB,
        disk=(pl.col("disk_read") + pl.col("disk_written")) * KIB,
        network=(pl.col("received") + pl.col("sent")) * KIB,
    )


READER = Reader(
    "GWA-T-12 Bitbrains VM traces",
    lambda file, _: _find(file) is not None,
    read,
    separate_files=True,
)
