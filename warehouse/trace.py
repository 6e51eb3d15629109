"""One trace as it stood at one moment: its tables as frames, its readings as a fleet."""

import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import polars as pl

from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.fleet import ATTRIBUTES, COVERED, Fleet, fleet_from_readings
from slackwater.core.parallel import parallel_map, prefetch
from slackwater.core.resources import GPU, RESOURCES
from slackwater.core.schema import Table
from slackwater.core.silence.parameters import SILENCE
from slackwater.core.silence.trace_end import end_of_trace
from slackwater.core.tables.inputs import READINGS, TRACES, WORKLOADS
from slackwater.core.trace import TraceInfo
from slackwater.core.units import HOUR, WEEK
from slackwater.warehouse.home import Home
from slackwater.warehouse.manifest import StoredFile, StoredTrace

T = TypeVar("T")
CHUNK_S = WEEK
LONGEST_HISTORY_S = 13 * WEEK
CPU = ("cpu", "cpu_max")
_MAX_CELLS_AT_ONCE = 16_000_000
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
        if rows and rows[0]["has_gpu"] is None:  # format 1 stored GPU readings, but did not say so
            rows[0]["has_gpu"] = any(GPU.name in self.home.columns(f) for f in self.files(READINGS))
        return TraceInfo(**rows[0]) if rows else TraceInfo()

    def fleet(
        self,
        columns: Sequence[str] = CPU,
        *,
        history_s: int = LONGEST_HISTORY_S,
        workloads: Sequence[str] | None = None,
    ) -> Fleet:
        """Readings of workloads in order of name, from a whole hour to the end of the trace.

        Columns that none of them has are left out.
        """
        return self._fleet(columns, history_s, self.end_s, workloads)

    @cached_property
    def end_s(self) -> int:
        """Where the readings end, which a late export or a stray row does not move."""
        step_s, last_s = self.info.step_s or 0, self._spans["last_s"].to_numpy()
        end_s = int(last_s.max()) + step_s
        if np.count_nonzero(last_s == last_s.max()) > max(SILENCE.stragglers * len(last_s), 1):
            return end_s
        seen = self._fleet((), LONGEST_HISTORY_S, end_s)
        return seen.start_s + end_of_trace(seen) * step_s

    @property
    def data_end_s(self) -> int | None:
        """The end of the last reading or, without readings, the last event."""
        if self.info.readings:
            return int(self._spans["last_s"].to_numpy().max()) + (self.info.step_s or 0)
        return int(self.info.end_time.timestamp()) if self.info.end_time else None

    @property
    def stragglers(self) -> int:
        """How many workloads have readings after the end, which no answer uses."""
        return int((self._spans["last_s"] >= self.end_s).sum())

    def _fleet(
        self,
        columns: Sequence[str],
        history_s: int,
        end_s: int,
        workloads: Sequence[str] | None = None,
    ) -> Fleet:
        step_s = self.info.step_s or 0
        first_s, tick = int(self._spans["first_s"].to_numpy().min()), max(HOUR, step_s)
        start_s = max(first_s, end_s - history_s) // tick * tick
        spans = self._spans.filter(pl.col("last_s") >= start_s, pl.col("first_s") < end_s)
        if workloads is not None:
            spans = spans.filter(pl.col("workload").is_in(list(workloads)))
        names = spans["workload"].to_list()
        parts = self._parts(names, ["workload", "time", COVERED, *columns, *ATTRIBUTES], start_s)
        return fleet_from_readings(prefetch(parts), names, start_s, end_s, step_s)

    def map_shards(self, work: Callable[[Fleet], T], columns: Sequence[str] = CPU) -> list[T]:
        """`work`'s answer for each group of workloads that are stored together."""
        groups: dict[int, list[str]] = {}
        for name in self._spans["workload"]:
            groups.setdefault(shard_of(name, self.stored.shards), []).append(name)
        task = partial(self._work_on, work, columns)
        span_s = self.end_s - self._spans["first_s"].to_numpy().min()
        steps = min(int(span_s), LONGEST_HISTORY_S) // (self.info.step_s or 1) + 1
        size = max(_MAX_CELLS_AT_ONCE // steps, 1)
        pieces = [
            names[first : first + size]
            for _, names in sorted(groups.items())
            for first in range(0, len(names), size)
        ]
        answers = parallel_map(task, pieces, "Shards")
        return [answer for answer in answers if answer is not None]

    def _work_on(
        self, work: Callable[[Fleet], T], columns: Sequence[str], names: list[str]
    ) -> T | None:
        fleet = self.fleet(columns, workloads=names)
        return work(fleet) if fleet.values else None

    @cached_property
    def _spans(self) -> pl.DataFrame:
        if not self.info.readings:
            raise NotApplicable(
                f"the trace has no readings; ingest workload, time and {' or '.join(RESOURCES)}"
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
                part = self.home.read([file], columns)
                if GPU.peak in columns and GPU.peak not in part:  # format 1 kept only the mean
                    means = self.home.read([file], [GPU.name])
                    part = part.with_columns(mean.alias(GPU.peak) for mean in means)
                yield part
