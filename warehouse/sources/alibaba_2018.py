"""Alibaba's 2018 cluster trace: machines, containers and batch jobs, in headerless CSV.

CPU is in cores where a meta table gives the size. Memory is a share of one machine's.
"""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.progress import track
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import HOSTS, READINGS, WORKLOADS
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.numbers import parse_plain_numbers
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.times import from_epoch
from slackwater.warehouse.readers import Reader

_FACTS = {"normalised": True, "real_dates": False, "credit": "Alibaba cluster-trace-v2018"}
_STATUS = "[A-Z][a-z]+"
# Each table's columns (_ is not used), and how its lines begin.
_TABLES = {
    "machine_meta": ("workload seconds _ _ cores size _", r"m_\d+,"),
    "container_meta": ("workload _ seconds owner _ request limit size", r"c_\d+,m_\d+,"),
    "machine_usage": ("workload seconds cpu memory _ _ _ _ _", r"m_\d+,"),
    "container_usage": ("workload host seconds cpu memory _ _ _ _ _ _", r"c_\d+,m_\d+,"),
    "batch_task": (
        "task count job category outcome start end request size",
        rf"\w+,[\d.]*,(j_\d+)?,\d*,{_STATUS},",
    ),
    "batch_instance": (
        "instance task job category outcome start end _ attempt _ cpu_avg cpu_max _ _",
        rf"ins_\d+,\w+,(j_\d+)?,\d*,{_STATUS},",
    ),
}
_TEXT = {"workload", "host", "owner", "instance", "attempt", "task", "job", "category", "outcome"}
_INVALID_PERCENT = [-1, 101]


def _table_of(file: SourceFile) -> str | None:
    line = "".join(file.first_lines(1))
    for table, (columns, start) in _TABLES.items():
        if line.count(",") == columns.count(" ") and re.match(start, line):
            return table
    return None


def _rows(files: Sequence[SourceFile], table: str) -> Iterator[Rows]:
    columns = _TABLES[table][0].split()
    numbers = [name for name in columns if name != "_" and name not in _TEXT]
    for file in files:
        if _table_of(file) == table:
            chunks = Sheet(file, columns, quoted=False).chunks(
                [c.strip("_") for c in columns], numbers
            )
            for rows in track(chunks, file.name):
                parse_plain_numbers(rows, *numbers)
                yield rows


def _sizes(files: Sequence[SourceFile], kind: str, found: list[pl.DataFrame]) -> Iterator[Batch]:
    """A meta table logs changes, which go to `found` as sizes over time."""
    for rows in _rows(files, f"{kind}_meta"):
        memory = pl.when(pl.col("size").is_between(0, 100)).then(pl.col("size") / 100)
        if kind == "machine":
            sizes = {"cpu_request": pl.col("cores")}
        else:
            sizes = {"cpu_request": pl.col("request") / 100, "cpu_limit": pl.col("limit") / 100}
            sizes["owner"] = pl.col("owner")
        found.append(rows.frame.select("workload", "seconds", **sizes, memory_request=memory))
        if kind == "machine":
            rows.frame = rows.frame.sort("seconds", maintain_order=True)
            yield rows.finish(HOSTS, _FACTS, host="workload", cpu="cores", memory=memory)
        else:
            yield rows.tally()


def _usage(files: Sequence[SourceFile], kind: str, found: list[pl.DataFrame]) -> Iterator[Batch]:
    sizes = pl.concat(found).drop_nulls(["workload", "seconds"]).sort("seconds") if found else None
    invalid = 0
    for rows in _rows(files, f"{kind}_usage"):
        percents = pl.col("cpu", "memory")
        invalid += sum(
            rows.frame.select(percents.is_in([float(v) for v in _INVALID_PERCENT]).sum()).row(0)
        )
        rows.frame = rows.frame.with_columns(percents.replace(_INVALID_PERCENT, None) / 100)
        rows.reject(
            pl.all_horizontal(percents.is_null()),
            "both readings are marked invalid",
            malformed=False,
        )
        if sizes is None:
            rows.frame = rows.frame.with_columns(cpu_request=1.0, memory_request=1.0)
            rows.notes.append(f"Without {kind}_meta, usage is a share of each {kind}'s own size.")
        else:
            rows.frame = _with_sizes(rows.frame, sizes)
            rows.reject(
                pl.col("cpu_request").is_null(), f"{kind}_meta does not list it", malformed=False
            )
            rows.notes.append("CPU is in cores, and memory is a share of one machine's.")
        yield rows.finish(
            READINGS,
            _FACTS,
            time=from_epoch(pl.col("seconds")),
            cpu=pl.col("cpu") * pl.col("cpu_request"),
            memory=pl.col("memory") * pl.col("memory_request"),
        )
    if invalid:
        yield Batch(notes=(f"{invalid:,} readings of -1 or 101, which mark no value, are gaps.",))


def _with_sizes(usage: pl.DataFrame, sizes: pl.DataFrame) -> pl.DataFrame:
    """The size in force at each reading; before a workload's first entry, that entry's."""
    first = pl.col("seconds") == pl.col("seconds").min().over("workload")
    sizes = sizes.with_columns(seconds=pl.when(first).then(-1.0).otherwise("seconds")).sort(
        "seconds"
    )
    joined = usage.sort("seconds").join_asof(
        sizes, on="seconds", by="workload", check_sortedness=False
    )
    return joined.sort("line")


def _batch(files: Sequence[SourceFile], table: str) -> Iterator[Batch]:
    for rows in _rows(files, table):
        parts = ["job", "task", *["instance", "attempt"] * (table == "batch_instance")]
        rows.frame = rows.frame.with_columns(workload=pl.concat_str(parts, separator="/"))
        rows.reject(pl.col("job").is_null(), "it has no job", malformed=False)
        rows.reject(pl.col("start") <= 0, "it did not start within the trace", malformed=False)
        rows.reject(~pl.col("workload").is_first_distinct(), "it is created twice", malformed=False)
        if table == "batch_instance":
            rows.reject(
                pl.col("cpu_max") < pl.col("cpu_avg"),
                "its maximum is below its mean",
                malformed=False,
            )
            amounts = {"cpu_mean": pl.col("cpu_avg") / 100}
        else:
            size = pl.when(pl.col("size").is_between(0, 100)).then(pl.col("size") / 100)
            amounts = {
                "cpu_request": pl.col("request") / 100 * pl.col("count"),
                "nodes": pl.col("count"),
            }
            amounts["memory_request"] = size * pl.col("count")
        rows.notes.append("Batch rows have no submission time, so it is taken to be their start.")
        yield rows.finish(
            WORKLOADS,
            _FACTS,
            submitted=from_epoch(pl.col("start")),
            started=from_epoch(pl.col("start")),
            ended=from_epoch(pl.when(pl.col("end") > 0).then("end")),
            name="task",
            deployment="job",
            **amounts,
        )


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    tables = set(map(_table_of, files))
    for pair in ({"machine_usage", "container_usage"}, {"batch_task", "batch_instance"}):
        if pair <= tables:
            raise InputError(
                f"{' and '.join(sorted(pair))} describe the same work; give each its own trace"
            )
    for kind in ("machine", "container"):
        sizes: list[pl.DataFrame] = []
        yield from _sizes(files, kind, sizes)
        yield from _usage(files, kind, sizes)
    yield from _batch(files, "batch_task")
    yield from _batch(files, "batch_instance")


READER = Reader(
    "Alibaba 2018: machine and container usage and meta tables, batch tasks and instances",
    lambda file, _: _table_of(file) is not None,
    read,
)
