"""Alibaba's GPU cluster trace of 2023: a list of pods and a list of nodes."""

from collections.abc import Iterator, Sequence

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import HOSTS, WORKLOADS
from slackwater.core.units import MIB
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.numbers import parse_plain_numbers, without_missing
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.times import from_epoch
from slackwater.warehouse.readers import Reader

_FACTS = {
    "real_dates": False,
    "credit": "Alibaba cluster-trace-gpu-v2023 (Weng et al., USENIX ATC 2023)",
}
_NODE_NUMBERS = ("cpu_milli", "memory_mib", "gpu")
_NODE_COLUMNS = {"sn", "model", *_NODE_NUMBERS}
_POD_TIMES = ("creation_time", "scheduled_time", "deletion_time")
_POD_NUMBERS = ("cpu_milli", "memory_mib", "num_gpu", "gpu_milli", *_POD_TIMES)
_POD_COLUMNS = {"name", "gpu_spec", "qos", "pod_phase", *_POD_NUMBERS}


def _chunks(sheet: Sheet, columns: set[str], numbers: Sequence[str]) -> Iterator[Rows]:
    for rows in sheet.chunks([n if n in columns else None for n in map(str.lower, sheet.header)]):
        parse_plain_numbers(rows, *numbers)
        yield rows


def _labels(column: str) -> pl.Expr:
    return without_missing(pl.col(column).cast(pl.String))


def _nodes(sheet: Sheet) -> Iterator[Batch]:
    for rows in _chunks(sheet, _NODE_COLUMNS, _NODE_NUMBERS):
        yield rows.finish(
            HOSTS,
            _FACTS,
            host="sn",
            cpu=pl.col("cpu_milli") / 1000,
            memory=pl.col("memory_mib") * MIB,
            labels=_labels("model"),
        )


def _pods(sheet: Sheet) -> Iterator[Batch]:
    chunks = list(_chunks(sheet, _POD_COLUMNS, _POD_NUMBERS))
    deleted, gpus = pl.col("deletion_time"), pl.col("num_gpu")
    # Pods that outlived the trace were given its last second as their deletion time.
    live = pl.col("pod_phase").is_in(["Running", "Pending"])
    lasts = [rows.frame.select(deleted.filter(live).max()).item() or 0 for rows in chunks]
    outlived = live & (deleted == max(lasts, default=0))
    for rows in chunks:
        for name in _POD_TIMES:
            unreadable = pl.col(name).is_not_null() & from_epoch(pl.col(name)).is_null()
            rows.reject(unreadable, f"{name} is not a time")
        yield rows.finish(
            WORKLOADS,
            _FACTS,
            workload="name",
            name=pl.lit(None),
            submitted=from_epoch(pl.col("creation_time")),
            started=from_epoch(pl.col("scheduled_time")),
            ended=pl.when(outlived).then(None).otherwise(from_epoch(deleted)),
            outcome="pod_phase",
            category="qos",
            cpu_request=pl.col("cpu_milli") / 1000,
            memory_request=pl.col("memory_mib") * MIB,
            gpu_request=pl.when(gpus == 1).then(pl.col("gpu_milli") / 1000).otherwise(gpus),
            allowed=_labels("gpu_spec"),
        )


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    pod_lists = [sheet for file in files if (sheet := Sheet.having(file, _POD_COLUMNS))]
    if len(pod_lists) > 1:
        cause = f"it is another version of the pods in {pod_lists[0].file.name}; ingest only one"
        raise InputError.at(pod_lists[1].file.name, cause)
    for file in files:
        if sheet := Sheet.having(file, _NODE_COLUMNS):
            yield from _nodes(sheet)
    for sheet in pod_lists:
        yield from _pods(sheet)


READER = Reader(
    "Alibaba GPU cluster trace 2023: pod and node lists",
    lambda file, _: bool(Sheet.having(file, _POD_COLUMNS) or Sheet.having(file, _NODE_COLUMNS)),
    read,
)
