"""The Azure Public Dataset's vmtable, V1 (2017) and V2 (2019): a row for each VM."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from slackwater.core.progress import track
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.core.units import GIB
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.numbers import parse_plain_numbers
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.times import from_epoch
from slackwater.warehouse.readers import Reader

# The dates are withheld, so times count from 1970.
FACTS = {
    "real_dates": False,
    "credit": "Azure Public Dataset, CC BY 4.0 (Cortez et al., SOSP 2017)",
}
LAST_STEPS_S = 2_591_400  # a VM deleted this late in the 30 days outlived the trace
_FIELDS = (
    *("workload", "tenant", "deployment", "created", "deleted"),
    *("cpu_highest", "mean_percent", "p95_percent", "class", "cores", "memory_gb"),
)
_LINE = re.compile(r"([^,]+,){3}\d+,\d+,([\d.eE+-]*,){3}[A-Za-z-]*,>?\d+,>?[\d.]+")
_OPEN_BUCKETS = {"cores": {">24": "30"}, "memory_gb": {">64": "70"}}
_CLASSES = {"Interactive": "interactive", "Delay-insensitive": "delay-insensitive"}


def recognises(file: SourceFile, settings: IngestSettings) -> bool:
    return any(_LINE.fullmatch(line.strip()) for line in file.first_lines(2))


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    for file in files:
        for rows in track(Sheet(file, _FIELDS).chunks(), f"Reading {file.name}"):
            yield _vms(rows)


def _vms(rows: Rows) -> Batch:
    if any(rows.frame[name].is_in([*labels]).any() for name, labels in _OPEN_BUCKETS.items()):
        rows.notes.append("As in Azure's analysis, >24 counts as 30 cores and >64 as 70 GB.")
    rows.frame = rows.frame.with_columns(
        pl.col(name).replace(labels) for name, labels in _OPEN_BUCKETS.items()
    )
    parse_plain_numbers(rows, "created", "deleted", "mean_percent", "p95_percent", *_OPEN_BUCKETS)
    created, deleted, cores = pl.col("created"), pl.col("deleted"), pl.col("cores")
    return rows.finish(
        WORKLOADS,
        FACTS,
        submitted=from_epoch(created),
        started=from_epoch(created),
        ended=from_epoch(pl.when(deleted < LAST_STEPS_S).then(deleted)),
        censored_start=created == 0,
        cpu_request=cores,
        memory_request=pl.col("memory_gb") * GIB,
        cpu_mean=pl.col("mean_percent") / 100 * cores,
        cpu_p95=pl.col("p95_percent") / 100 * cores,
        # Azure calls this the category, but it is found from usage: a label, not a feature.
        workload_class=pl.col("class").replace_strict(_CLASSES, default=None),
    )


READER = Reader("Azure Public Dataset vmtable, V1 and V2", recognises, read)
