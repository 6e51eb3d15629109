"""Samples, sorted into buckets by workload so that they can be gridded in bounded memory."""

import uuid
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.fleet import workload_runs
from slackwater.core.units import DAY, MIB
from slackwater.warehouse.ingest.layers import first_of_each
from slackwater.warehouse.ingest.runs import cut, run_starts, sort_runs, without
from slackwater.warehouse.ingest.samples import US, microseconds
from slackwater.warehouse.trace import shard_of

BUCKETS = 64
_PARTITION_ROWS = 1_000_000
_MEMORY_BYTES = 768 * MIB
# A few readings this far from all the others have a wrong time.
_STRAY_GAP_DAYS = 90
_STRAY_SHARE = 0.01
_LONGEST_TRACE_DAYS = 3660
Place = tuple[datetime, str, int | None]


class Staging:
    def __init__(self, folder: Path, sharers: int = 1) -> None:
        """It gets a part of the memory if `sharers` of its kind are being filled at once."""
        self.rows = 0
        self.workloads: dict[str, int] = {}
        self._tenants: set[tuple[str, str]] = set()
        self._folder, self._room = folder, _MEMORY_BYTES // sharers
        self._pending: list[pl.DataFrame] = []
        self._held: list[tuple[int, pl.DataFrame]] = []
        self._held_bytes = 0.0
        self._spilled: list[tuple[int, Path]] = []
        self._days: Counter[int] = Counter()
        self._extremes: list[Place] = []

    def add(self, frame: pl.DataFrame, file: str = "", *, keep_lines: bool = True) -> None:
        if frame.is_empty():
            return
        for position in (frame["time"].arg_min(), frame["time"].arg_max()):
            row = frame.row(position or 0, named=True)
            self._extremes.append((row["time"], row.get("file", file), row.get("line")))
        self.rows += len(frame)
        self._pending.append(without(frame, "file", *["line"] * (not keep_lines)))
        if sum(map(len, self._pending)) >= _PARTITION_ROWS:
            self.flush()

    def absorb(self, other: "Staging") -> None:
        """Take over readings that come after those already here."""
        self.flush()
        if other._spilled:
            self.spill()  # spilled readings are read back first, and order must hold
        self.rows += other.rows
        self.workloads |= other.workloads
        self._tenants |= other._tenants
        self._days += other._days
        self._extremes += other._extremes
        self._spilled += other._spilled
        self._hold(other._held)

    def flush(self) -> None:
        if not self._pending:
            return
        frame = pl.concat(self._pending, how="diagonal_relaxed")
        self._pending = []
        days = microseconds(frame) // (DAY * US)
        starts = run_starts(days)
        counts = np.bincount(days[starts] - days.min(), np.diff(starts, append=len(days)))
        self._days += Counter(dict(enumerate(counts.astype(int).tolist(), int(days.min()))))
        names, lengths = workload_runs(frame)
        found = {name: shard_of(name, BUCKETS) for name in names.unique()}
        self.workloads |= found
        # Each workload's rows are brought together on the way, which spares a second copy later.
        by_bucket = sorted(found, key=found.__getitem__)
        ranks = names.cast(pl.Enum(by_bucket)).to_physical().to_numpy()
        frame = sort_runs(frame, ranks, lengths)
        sizes = np.bincount(ranks, lengths).astype(np.int64)
        buckets = np.repeat(np.array([found[name] for name in by_bucket], np.uint8), sizes)
        if "tenant" in frame:
            pairs = frame.select("workload", "tenant")
            pairs = pairs.filter(first_of_each(pairs, pairs.columns)).drop_nulls().unique()
            self._tenants.update(pairs.iter_rows())
        self._hold(list(cut(frame, buckets).items()))

    def tenants(self) -> pl.DataFrame:
        """Each workload with each tenant that it came with."""
        schema = dict.fromkeys(("workload", "tenant"), pl.String)
        return pl.DataFrame([*self._tenants], schema, orient="row")

    def _hold(self, parts: list[tuple[int, pl.DataFrame]]) -> None:
        self._held += parts
        self._held_bytes += sum(part.estimated_size() for _, part in parts)
        if self._held_bytes > self._room:
            self.spill()

    def spill(self) -> None:
        for bucket in sorted({bucket for bucket, _ in self._held}):
            path = self._folder / f"{uuid.uuid4().hex}.arrow"
            parts = [part for number, part in self._held if number == bucket]
            pl.concat(parts, how="diagonal_relaxed").write_ipc(path, compression="lz4")
            self._spilled.append((bucket, path))
        self._held, self._held_bytes = [], 0

    def shard(self, shard: int, shards: int) -> pl.DataFrame | None:
        """One shard's readings, each workload's in the order read. `shards` divides `BUCKETS`."""
        parts = [pl.read_ipc(path.read_bytes()) for b, path in self._spilled if b % shards == shard]
        parts += [part for bucket, part in self._held if bucket % shards == shard]
        return pl.concat(parts, how="diagonal_relaxed") if parts else None

    def buckets(self) -> Iterator[pl.DataFrame]:
        """Whole series, a bucket at a time."""
        for bucket in sorted(set(self.workloads.values())):
            if (frame := self.shard(bucket, BUCKETS)) is not None:
                yield frame

    def refuse_strays(self, known: list[datetime]) -> None:
        """Refuse a wrong time that would stretch the grid, or move the trace's end."""
        earliest, latest = (pick(self._extremes, key=lambda place: place[0]) for pick in (min, max))
        days = sorted(self._days)
        before = 0
        for day, following in pairwise(days):
            before += self._days[day]
            few = min(before, self.rows - before) <= max(1, _STRAY_SHARE * self.rows)
            if following - day > _STRAY_GAP_DAYS and few:
                place = earliest if 2 * before < self.rows else latest
                _refuse(place, f"is {following - day:,} days from the other readings")
        times = [*known, earliest[0], latest[0]]
        if (max(times) - min(times)).days > _LONGEST_TRACE_DAYS:
            place = earliest if earliest[0] == min(times) else latest
            _refuse(place, "would make the trace longer than ten years")


def _refuse(place: Place, cause: str) -> None:
    time, file, line = place
    raise InputError.at(file, f"the time {time:%Y-%m-%d %H:%M} {cause}; correct or remove it", line)
