"""Storing staged readings by shard and time chunk, rewriting only the files that change."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from slackwater.core.parallel import spread
from slackwater.core.tables.inputs import READINGS
from slackwater.warehouse.draft import Draft
from slackwater.warehouse.ingest.grid import choose_step, overlay, to_grid
from slackwater.warehouse.ingest.runs import cut, take
from slackwater.warehouse.ingest.staging import BUCKETS, Staging
from slackwater.warehouse.ingest.workloads import spans_of
from slackwater.warehouse.manifest import StoredFile
from slackwater.warehouse.trace import CHUNK_S, Trace, shard_of

_SHARD_WORKLOADS = 256
_SHARD_ROWS = 2_000_000


@dataclass
class StoredReadings:
    files: list[StoredFile]
    shards: int
    step_s: int | None
    spans: list[pl.DataFrame]
    columns: set[str]


def store_readings(
    staging: Staging, old: Trace, draft: Draft, wanted_step_s: int
) -> StoredReadings:
    """The trace's readings once the staged ones are added."""
    stored = StoredReadings(old.files(READINGS), old.stored.shards, old.info.step_s, [], set())
    if not staging.rows:
        return stored
    staging.flush()
    staging.refuse_strays(
        [t for t in (old.info.start_time, old.info.end_time) if t and stored.files]
    )
    step_s = stored.step_s = choose_step(staging.samples(), wanted_step_s, old.info.step_s)
    stored.shards = _shard_count(staging, old)
    stored.files = []
    work = partial(_store_shard, staging, step_s, stored.shards, old, draft)
    for files, spans, columns in spread(
        work, range(stored.shards), "Storing readings", threads=True
    ):
        stored.files += files
        stored.spans += spans
        stored.columns |= columns
    return stored


def _store_shard(
    staging: Staging, step_s: int, shards: int, old: Trace, draft: Draft, shard: int
) -> tuple[list[StoredFile], list[pl.DataFrame], set[str]]:
    raw = staging.shard(shard, shards)
    if raw is None:
        return _write_chunks({}, shard, shards, old, draft), [], set()
    gridded = to_grid(raw, step_s)
    chunks = gridded["time"].dt.epoch("us").to_numpy() // (CHUNK_S * 1_000_000)
    order = np.argsort(chunks, kind="stable")
    files = _write_chunks(cut(take(gridded, order), chunks[order]), shard, shards, old, draft)
    return files, [spans_of(gridded)], set(gridded.columns)


def _shard_count(staging: Staging, old: Trace) -> int:
    """A power of two. It changes, rewriting the trace, only when it has become far too small."""
    wanted = max(len(staging.workloads) / _SHARD_WORKLOADS, staging.rows / _SHARD_ROWS, 1)
    count = min(2 ** math.ceil(math.log2(wanted)), BUCKETS)
    return old.stored.shards if old.files(READINGS) and count < 4 * old.stored.shards else count


def _write_chunks(
    new: dict[int, pl.DataFrame], shard: int, shards: int, old: Trace, draft: Draft
) -> list[StoredFile]:
    known = {f.chunk: f for f in old.files(READINGS) if f.shard == shard % old.stored.shards}
    files = []
    for chunk in sorted(known.keys() | new.keys()):
        if chunk not in new and shards == old.stored.shards:
            files.append(known[chunk])
            continue
        frame = new.get(chunk)
        if chunk in known:
            kept = old.home.read([known[chunk]], READINGS.schema.names())
            ours = [name for name in kept["workload"].unique() if shard_of(name, shards) == shard]
            kept = kept.filter(pl.col("workload").is_in(ours))
            frame = kept if frame is None else overlay(kept, frame)
        if frame is not None and len(frame):
            files.append(draft.write_table(READINGS.name, frame, shard, chunk))
    return files
