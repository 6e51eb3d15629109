"""Adding staged samples to a trace, whose readings depend on all of its samples and no more."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from slackwater.core.parallel import parallel_map
from slackwater.core.tables.inputs import READINGS
from slackwater.warehouse.draft import Draft
from slackwater.warehouse.ingest.cadence import Grid, estimate_gaps
from slackwater.warehouse.ingest.grid import name_parts
from slackwater.warehouse.ingest.ledger import Origins
from slackwater.warehouse.ingest.shards import ShardWriter, Written, stored_samples
from slackwater.warehouse.ingest.staging import BUCKETS, Staging
from slackwater.warehouse.ingest.tenants import qualify, shared_names
from slackwater.warehouse.ingest.workloads import SPANS
from slackwater.warehouse.manifest import StoredFile, StoredSamples
from slackwater.warehouse.trace import Trace

_SHARD_WORKLOADS = 256
_SHARD_ROWS = 2_000_000


@dataclass(frozen=True)
class StoredReadings:
    """All of the trace's files, and what this ingest wrote."""

    files: list[StoredFile]
    samples: list[StoredSamples]
    spans: pl.DataFrame
    shards: int
    step_s: int | None
    shared_names: list[str]
    written: Written


def store_readings(
    staging: Staging,
    old: Trace,
    origins: Origins,
    draft: Draft,
    wanted_step_s: int,
    shared: set[str],
) -> StoredReadings:
    """The trace's readings once the staged samples are added, and the withdrawn ones gone.

    `shared` are the names that other tables show to belong to several tenants.
    """
    before = StoredReadings(
        old.files(READINGS),
        old.stored.samples,
        old.table(SPANS),
        old.stored.shards,
        old.info.step_s,
        old.stored.shared_names,
        Written(),
    )
    if not (staging.rows or before.files or before.samples):
        return replace(before, shared_names=sorted(shared | {*before.shared_names}))
    staging.flush()
    gaps = _count(before.samples)
    old_grid = Grid.fitting(gaps, old.stored.wanted_step_s or old.info.step_s or wanted_step_s)
    if staging.rows:
        known = [t for t in (old.info.start_time, old.info.end_time) if t and before.files]
        staging.refuse_strays(known if not origins.misread else [])
        gaps += estimate_gaps(map(name_parts, staging.buckets()), staging.rows, not before.files)
    pairs = pl.concat([before.spans.select("workload", "tenant"), staging.tenants()])
    shared = shared | shared_names(pairs) | {*before.shared_names}
    shards = _shard_count(staging, old)
    reshaped = (
        shards != before.shards
        or not before.samples  # format 1 kept none
        or before.spans["workload"].is_in([*shared - {*before.shared_names}]).any()
    )
    if shared.intersection(staging.workloads):
        staging = _staged(staging.buckets(), shared, draft)

    # The step is known only once the samples are merged, and the estimate is seldom wrong.
    grid = Grid.fitting(gaps, wanted_step_s) if gaps or not before.files else old_grid
    while True:
        base, staged = before, staging
        if (before.files or before.samples) and (reshaped or grid != old_grid):
            base = replace(before, files=[], samples=[], spans=SPANS.empty())
            staged = _staged(_all_samples(old), shared, draft)
            staged.absorb(staging)
        writer = ShardWriter(staged, old, base.samples, origins, grid, shards, draft)
        after = _write(writer, base)
        if (fitting := Grid.fitting(_count(after.samples), wanted_step_s)) == grid:
            step_s = grid.step_s if after.samples else None
            return replace(after, shards=shards, step_s=step_s, shared_names=sorted(shared))
        grid, reshaped = fitting, True


def _count(files: Iterable[StoredSamples]) -> Counter[int]:
    return sum((Counter(dict(file.gaps)) for file in files), Counter())


def _all_samples(trace: Trace) -> Iterator[pl.DataFrame]:
    for file in trace.stored.samples or trace.files(READINGS):
        yield stored_samples(trace, file.shard, file.chunk)


def _staged(parts: Iterable[pl.DataFrame], shared: set[str], draft: Draft) -> Staging:
    staging = Staging(draft.folder)
    for part in parts:
        staging.add(qualify(part, shared))
    staging.flush()
    return staging


def _shard_count(staging: Staging, old: Trace) -> int:
    """A power of two. It changes, rewriting the trace, only when it has become far too small."""
    wanted = max(len(staging.workloads) / _SHARD_WORKLOADS, staging.rows / _SHARD_ROWS, 1)
    count = min(2 ** math.ceil(math.log2(wanted)), BUCKETS)
    return old.stored.shards if old.files(READINGS) and count < 4 * old.stored.shards else count


def _write(writer: ShardWriter, base: StoredReadings) -> StoredReadings:
    written = Written()
    for part in parallel_map(
        writer.write_shard, range(writer.shards), "Storing readings", threads=True
    ):
        written.absorb(part)
    merge = partial(_in_place, written.replaced)
    gone = pl.DataFrame([*written.replaced], SPANS.empty()["shard", "chunk"].schema, orient="row")
    spans = base.spans.join(gone, on=["shard", "chunk"], how="anti")
    return replace(
        base,
        files=merge(base.files, written.readings),
        samples=merge(base.samples, written.samples),
        spans=pl.concat([spans, *written.spans], how="diagonal_relaxed"),
        written=written,
    )


def _in_place(replaced: set[tuple[int, int]], old: list, new: list) -> list:
    kept = [file for file in old if (file.shard, file.chunk) not in replaced]
    return sorted(kept + new, key=lambda file: (file.shard, file.chunk))
