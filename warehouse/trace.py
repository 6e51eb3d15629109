"""One trace as it stood at one moment: its tables as frames, its readings as arrays."""

import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import TypeVar

import polars as pl

from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.fleet import ATTRIBUTES, Fleet, alive_window_s, fleet_from_readings
from slackwater.core.parallel import one_ahead, spread
from slackwater.core.schema import Table
from slackwater.core.tables.inputs import READINGS, TRACES, WORKLOADS
from slackwater.core.trace import TraceInfo
from slackwater.core.units import HOUR, WEEK, format_bytes
from slackwater.warehouse.home import Home
from slackwater.warehouse.manifest import StoredFile, StoredTrace

T = TypeVar("T")
CHUNK_S = WEEK
LONGEST_HISTORY_S = 13 * WEEK
CPU = ("cpu", "cpu_max")
_MOST_CELLS_AT_ONCE = 16_000_000
# For each workload and step, a step that sees the whole fleet holds at least four float32s.
_BYTES_PER_CELL = 16
_NAME = re.compile(r"\w(?:[\w-]|[ .](?=[\w-])){0,63}")


def check_trace_name(name: str) -> str:
    """A trace's name is also a folder's and a Dagster partition's, so it is kept plain."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a trace; use up to 64 letters, digits, _ and -, with single "
            "dots or spaces between them"
        )
    return name


def shard_of(workload: str, shards: int) -> int:
    return zlib.crc32(workload.encode()) % shards


def _require_room(workloads: int, steps: int) -> None:
    import psutil

    needed, memory = workloads * steps * _BYTES_PER_CELL, psutil.virtual_memory().total
    if needed > memory:
        raise InputError(
            f"{workloads:,} workloads over {steps:,} steps need {format_bytes(needed)} of memory "
            f"or more, and this machine has {format_bytes(memory)}; ingest them with a longer "
            "--step, or as several traces"
        )


class Trace:
    def __init__(self, home: Home, name: str, stored: StoredTrace) -> None:
        self.home, self.name, self.stored = home, name, stored

    @classmethod
    def open(cls, home: Home, name: str | None = None) -> "Trace":
        """The named trace, or the only one."""
        traces = home.traces()
        if name is None and len(traces) == 1:
            (name,) = traces
        if name is None or name not in traces:
            fault = "holds several traces" if name is None else f"has no trace {name!r}"
            raise InputError(f"{home.path} {fault}; give --trace as one of {', '.join(traces)}")
        return cls(home, name, traces[name])

    def files(self, table: Table) -> list[StoredFile]:
        return self.stored.tables.get(table.name, [])

    def rows(self, table: Table) -> int:
        return sum(file.rows for file in self.files(table))

    def table(self, table: Table) -> pl.DataFrame:
        return table.conform(self.home.read(self.files(table), table.schema.names()))

    @cached_property
    def info(self) -> TraceInfo:
        rows = self.table(TRACES).to_dicts()
        return TraceInfo(**rows[0]) if rows else TraceInfo()

    def fleet(
        self,
        columns: Sequence[str] = CPU,
        *,
        history_s: int = LONGEST_HISTORY_S,
        alive: bool = False,
        workloads: Sequence[str] | None = None,
    ) -> Fleet:
        """Readings as arrays, for workloads in order of name, from a whole hour to the end.

        Columns that none of them has are left out. `alive` keeps only the workloads that are
        alive at the end; one that is alive at a backtest's origin may not be among them.
        """
        step_s, end_s = self.info.step_s or 0, self._spans["last_s"].to_numpy().max()
        end_s, tick = int(end_s) + step_s, max(HOUR, step_s)
        start_s = (
            int(max(self._spans["first_s"].to_numpy().min(), end_s - history_s)) // tick * tick
        )
        since_s = end_s - alive_window_s(step_s) if alive else start_s
        spans = self._spans.filter(pl.col("last_s") >= since_s)
        if workloads is not None:
            spans = spans.filter(pl.col("workload").is_in(list(workloads)))
        names = spans["workload"].to_list()
        _require_room(len(names), (end_s - start_s) // step_s)
        parts = self._parts(names, ["workload", "time", *columns, *ATTRIBUTES], start_s)
        return fleet_from_readings(one_ahead(parts), names, start_s, end_s, step_s)

    def map_shards(self, work: Callable[[Fleet], T], columns: Sequence[str] = CPU) -> list[T]:
        """`work`'s answer for each group of workloads that are stored together."""
        groups: dict[int, list[str]] = {}
        for name in self._spans["workload"]:
            groups.setdefault(shard_of(name, self.stored.shards), []).append(name)
        task = partial(self._work_on, work, columns)
        span_s = self._spans["last_s"].to_numpy().max() - self._spans["first_s"].to_numpy().min()
        steps = min(int(span_s), LONGEST_HISTORY_S) // (self.info.step_s or 1) + 1
        size = max(_MOST_CELLS_AT_ONCE // steps, 1)
        pieces = [
            names[first : first + size]
            for _, names in sorted(groups.items())
            for first in range(0, len(names), size)
        ]
        answers = spread(task, pieces, "Shards")
        return [answer for answer in answers if answer is not None]

    def _work_on(
        self, work: Callable[[Fleet], T], columns: Sequence[str], names: list[str]
    ) -> T | None:
        fleet = self.fleet(columns, workloads=names)
        return work(fleet) if fleet.series else None

    @cached_property
    def _spans(self) -> pl.DataFrame:
        if not self.info.readings:
            raise NotApplicable(
                "the trace has no readings; ingest workload, time and cpu or memory"
            )
        spans = self.home.read(self.files(WORKLOADS), ["workload", "first_reading", "last_reading"])
        return (
            spans.drop_nulls()
            .sort("workload")
            .select(
                "workload",
                first_s=pl.col("first_reading").dt.epoch("s"),
                last_s=pl.col("last_reading").dt.epoch("s"),
            )
        )

    def _parts(self, names: list[str], columns: list[str], start_s: int) -> Iterator[pl.DataFrame]:
        shards = {shard_of(name, self.stored.shards) for name in names}
        for file in self.files(READINGS):
            if file.shard in shards and file.chunk >= start_s // CHUNK_S:
                yield self.home.read([file], columns)
