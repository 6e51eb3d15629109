"""Raw readings, sorted into buckets by workload so that they can be gridded in bounded memory."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.units import DAY, MIB
from slackwater.warehouse.trace import shard_of

BUCKETS = 64
_PARTITION_ROWS = 1_000_000
_MEMORY_BYTES = 384 * MIB
# A few readings this far from all the others have a wrong time.
_STRAY_GAP_DAYS = 90
_STRAY_SHARE = 0.01
_LONGEST_TRACE_DAYS = 3660
Place = tuple[datetime, str, int | None]


class Staging:
    def __init__(self, folder: Path) -> None:
        self.rows = 0
        self.workloads: dict[str, int] = {}
        self._folder = folder
        self._pending: list[pl.DataFrame] = []
        self._held: list[tuple[int, pl.DataFrame]] = []
        self._spilled: list[tuple[int, Path]] = []
        self._days: Counter[int] = Counter()
        self._extremes: list[Place] = []

    def add(self, frame: pl.DataFrame, file: str) -> None:
        if frame.is_empty():
            return
        for position in (frame["time"].arg_min(), frame["time"].arg_max()):
            row = frame.row(position or 0, named=True)
            self._extremes.append((row["time"], file, row.get("line")))
        self._extremes = [pick(self._extremes, key=lambda place: place[0]) for pick in (min, max)]
        self.rows += len(frame)
        self._pending.append(frame.drop("line", strict=False))
        if sum(map(len, self._pending)) >= _PARTITION_ROWS:
            self.flush()

    def flush(self) -> None:
        if not self._pending:
            return
        frame = pl.concat(self._pending, how="diagonal", rechunk=True)
        self._pending = []
        days = (frame["time"].dt.epoch("s") // DAY).value_counts()
        self._days.update(dict(days.iter_rows()))
        names = {name: shard_of(name, BUCKETS) for name in frame["workload"].unique()}
        self.workloads |= names
        bucket = pl.col("workload").replace_strict(names, return_dtype=pl.UInt8)
        parts = frame.with_columns(bucket=bucket).partition_by(
            "bucket", as_dict=True, include_key=False
        )
        self._held += [(key[0], part) for key, part in parts.items()]
        if sum(part.estimated_size() for _, part in self._held) > _MEMORY_BYTES:
            for number, part in self._held:
                self._spilled.append((number, self._folder / f"{len(self._spilled)}.arrow"))
                part.write_ipc(self._spilled[-1][1], compression="lz4")
            self._held = []

    def shard(self, shard: int, shards: int) -> pl.DataFrame | None:
        """One shard's readings, each workload's in the order read. `shards` divides `BUCKETS`."""
        parts = [pl.read_ipc(path.read_bytes()) for b, path in self._spilled if b % shards == shard]
        parts += [part for bucket, part in self._held if bucket % shards == shard]
        return pl.concat(parts, how="diagonal") if parts else None

    def samples(self) -> Iterator[pl.DataFrame]:
        """Whole series, a bucket at a time."""
        for bucket in sorted(set(self.workloads.values())):
            if (frame := self.shard(bucket, BUCKETS)) is not None:
                yield frame

    def refuse_strays(self, known: list[datetime]) -> None:
        """Refuse a wrong time that would stretch the grid, or move the trace's end."""
        days = sorted(self._days)
        before = 0
        for day, following in pairwise(days):
            before += self._days[day]
            few = min(before, self.rows - before) <= max(1, _STRAY_SHARE * self.rows)
            if following - day > _STRAY_GAP_DAYS and few:
                place = self._extremes[0] if 2 * before < self.rows else self._extremes[1]
                _refuse(place, f"is {following - day:,} days from the other readings")
        times = [*known, *(place[0] for place in self._extremes)]
        if (max(times) - min(times)).days > _LONGEST_TRACE_DAYS:
            place = self._extremes[0] if self._extremes[0][0] == min(times) else self._extremes[1]
            _refuse(place, "would make the trace longer than ten years")


def _refuse(place: Place, cause: str) -> None:
    time, file, line = place
    raise InputError.at(file, f"the time {time:%Y-%m-%d %H:%M} {cause}; correct or remove it", line)
