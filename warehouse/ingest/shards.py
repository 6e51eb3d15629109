"""Adding samples to one shard of the readings, rewriting only the weeks that change."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import cast

import numpy as np
import polars as pl

from slackwater.core.resources import PEAKS
from slackwater.core.tables.inputs import READINGS
from slackwater.warehouse.draft import Draft
from slackwater.warehouse.ingest import packing
from slackwater.warehouse.ingest.cadence import REACH_US, Grid, count_gaps
from slackwater.warehouse.ingest.conflicts import Twins
from slackwater.warehouse.ingest.grid import name_parts, to_grid
from slackwater.warehouse.ingest.layers import Changes
from slackwater.warehouse.ingest.ledger import Origins
from slackwater.warehouse.ingest.runs import split, without
from slackwater.warehouse.ingest.samples import (
    CHUNK_US,
    NEVER,
    US,
    Ordered,
    microseconds,
    settle,
    value_names,
)
from slackwater.warehouse.ingest.staging import Staging
from slackwater.warehouse.ingest.workloads import spans_of
from slackwater.warehouse.manifest import StoredFile, StoredSamples
from slackwater.warehouse.trace import Trace


@dataclass
class Written:
    """The files that take the place of the `replaced` chunks, each a shard and a number."""

    replaced: set[tuple[int, int]] = field(default_factory=set)
    readings: list[StoredFile] = field(default_factory=list)
    samples: list[StoredSamples] = field(default_factory=list)
    spans: list[pl.DataFrame] = field(default_factory=list)
    changes: Changes = field(default_factory=Changes)
    twins: list[Twins] = field(default_factory=list)

    def absorb(self, other: "Written") -> None:
        self.replaced |= other.replaced
        self.readings += other.readings
        self.samples += other.samples
        self.spans += other.spans
        self.changes += other.changes
        self.twins += other.twins


def stored_samples(trace: Trace, shard: int, chunk: int) -> pl.DataFrame:
    place, names = (shard, chunk), READINGS.schema.names()
    readings, samples = (
        [file for file in files if (file.shard, file.chunk) == place]
        for files in (trace.files(READINGS), trace.stored.samples)
    )
    packed = trace.home.read(samples, [*names, *packing.COLUMNS]) if samples else None
    return packing.unpack(packed, trace.home.read(readings, names), trace.info.step_s or 0)


@dataclass(frozen=True)
class ShardWriter:
    """`stored` are the files of `old` that the staged samples are added to."""

    staging: Staging
    old: Trace
    stored: list[StoredSamples]
    origins: Origins
    grid: Grid
    shards: int
    draft: Draft

    def write_shard(self, shard: int) -> Written:
        new = self.staging.shard(shard, self.shards)
        stored = {file.chunk: file for file in self.stored if file.shard == shard}
        chunks = self._affected(new, stored)
        written = Written({(shard, chunk) for chunk in chunks})
        # Where a workload starts or stops shows only beside the samples of the weeks around.
        around = {chunk + side for chunk in chunks for side in (-1, 0, 1)} & stored.keys()
        parts = [self._near(stored_samples(self.old, shard, c), c, chunks) for c in sorted(around)]
        parts += [] if new is None else [new]
        if not parts:
            return written
        samples = pl.concat(parts, how="diagonal_relaxed")
        samples, misread = self.origins.withdraw(samples, value_names(samples))
        written.changes = Changes(replaced=misread)
        if samples.is_empty():
            return written
        settled = settle(name_parts(_filled(samples)), self.origins, self.old.info.step_s)
        written.changes += settled.changes
        written.twins += filter(None, [settled.twins])
        readings = to_grid(settled.current, self.grid)
        one_each = len(readings) == len(settled.current.frame) and "part" not in samples
        weeks = settled.current.chunks if one_each else microseconds(readings) // CHUNK_US
        resources = {}
        for chunk, rows in split(readings, weeks).items():
            if chunk in chunks:
                week = _filled(rows).rechunk()
                resources[chunk] = tuple(name for name in PEAKS if name in week)
                written.readings.append(self.draft.write_table(READINGS.name, week, shard, chunk))
                written.spans.append(spans_of(week).with_columns(shard=shard, chunk=chunk))
        gaps = count_gaps(_sampling(settled.current), settled.current.chunks)
        for chunk, packed in packing.pack(settled.kept, self.grid.step_s).items():
            if chunk in chunks:
                file = self.draft.write_table("samples", _filled(packed), shard, chunk)
                written.samples.append(
                    StoredSamples(
                        **file.model_dump(),
                        origins=packing.origins_of(packed),
                        gaps=tuple(gaps[chunk].items()),
                        resources=resources.get(chunk, ()),
                    )
                )
        return written

    def _affected(self, new: pl.DataFrame | None, stored: dict[int, StoredSamples]) -> set[int]:
        chunks: set[int] = set()
        if new is not None:
            times = new["time"].to_physical()
            first, last = cast(int, times.min()) - REACH_US, cast(int, times.max()) + REACH_US
            chunks.update(range(first // CHUNK_US, last // CHUNK_US + 1))
        for chunk, file in stored.items():
            if any(
                file.origins[0] <= origin <= file.origins[1] for origin in self.origins.withdrawn
            ):
                chunks.update((chunk - 1, chunk, chunk + 1))
        return chunks

    @staticmethod
    def _near(samples: pl.DataFrame, chunk: int, chunks: Iterable[int]) -> pl.DataFrame:
        if chunk in chunks:
            return samples
        time = pl.col("time").dt.epoch("us")
        reached = (((time + reach) // CHUNK_US).is_in([*chunks]) for reach in (-REACH_US, REACH_US))
        return samples.filter(pl.any_horizontal(reached))


def _sampling(samples: Ordered) -> np.ndarray:
    """The gaps before samples. One that says what it covers needs no step longer than that."""
    if "covered_s" not in samples.frame:
        return samples.gaps
    covered = np.nan_to_num(samples.frame["covered_s"].to_numpy() * US, nan=REACH_US)
    shortest = np.minimum(samples.gaps, covered.astype(np.int64))
    return np.where(samples.gaps <= REACH_US, shortest, NEVER)


def _filled(frame: pl.DataFrame) -> pl.DataFrame:
    return without(frame, *(column.name for column in frame if column.null_count() == len(frame)))
