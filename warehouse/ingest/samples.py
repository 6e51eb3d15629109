"""Samples, the readings as their sources gave them: put in order, and one for each moment."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from slackwater.core.fleet import workload_runs
from slackwater.core.schema import TIME
from slackwater.warehouse.ingest.conflicts import Twins, require_agreement, twins_at
from slackwater.warehouse.ingest.layers import UNKNOWN_ORIGIN, Changes, Layers
from slackwater.warehouse.ingest.ledger import Origins
from slackwater.warehouse.ingest.runs import merge_groups, repeated, take

US = 1_000_000
# The gap before a workload's first sample.
NEVER = np.iinfo(np.int64).max
PEAKS = {"cpu": "cpu_max", "memory": "memory_max"}
_NOT_VALUES = ("workload", "time", "origin", "line", "part")
SETTINGS = ("cpu_request", "memory_request", "cpu_limit", "memory_limit")


def value_names(samples: pl.DataFrame) -> list[str]:
    return [name for name in samples.columns if name not in _NOT_VALUES]


def microseconds(frame: pl.DataFrame) -> np.ndarray:
    return frame["time"].dt.epoch("us").to_numpy()


def in_order(frame: pl.DataFrame) -> pl.DataFrame:
    """A stable sort by workload and time."""
    names, lengths = workload_runs(frame)
    rank = np.repeat(names.cast(pl.Enum(names.unique().sort())).to_physical().to_numpy(), lengths)
    times = microseconds(frame)
    order = np.argsort(rank, kind="stable")
    if ((np.diff(times[order]) < 0) & (np.diff(rank[order]) == 0)).any():
        order = np.lexsort((times, rank))
    return take(frame, order)


def gaps_us(ordered: pl.DataFrame) -> np.ndarray:
    """The time since each sample's workload last had one."""
    lengths = workload_runs(ordered)[1].astype(np.int64)
    gaps = np.diff(microseconds(ordered), prepend=0)
    gaps[lengths.cumsum() - lengths] = NEVER
    return gaps


def merge_values(rows: pl.DataFrame, first: np.ndarray) -> pl.DataFrame:
    """A row for each group: the mean of means, the highest peak, and the last of the rest."""

    def summary(name: str, dtype: pl.DataType) -> pl.Expr:
        if name in (*PEAKS.values(), "oom"):
            return pl.col(name).max()
        if dtype == pl.Float64 and name not in SETTINGS:
            return pl.col(name).mean()
        return pl.col(name).drop_nulls().last() if rows[name].has_nulls() else pl.col(name).last()

    groups = rows.group_by(group=pl.Series(first.cumsum()).set_sorted(), maintain_order=True)
    return groups.agg(summary(*column) for column in rows.schema.items()).drop("group")


@dataclass(frozen=True)
class Settled:
    """`current` has a sample for each workload and moment. `kept` has those beneath them too."""

    current: pl.DataFrame
    kept: pl.DataFrame
    changes: Changes = field(default_factory=Changes)
    # Rows of a user's file that were merged, and may yet differ in a column that was not read.
    twins: Twins | None = None


def settle(samples: pl.DataFrame, origins: Origins, old_step_s: int | None) -> Settled:
    """The samples, which come from the oldest to the newest, with each moment's made one."""
    ordered = in_order(samples)
    if old_step_s and ordered["origin"].min() == UNKNOWN_ORIGIN:
        ordered = _beneath_samples(ordered, old_step_s)
    first = gaps_us(ordered) != 0
    kept = ordered.drop("line", strict=False)
    if first.all():
        return Settled(kept, kept)
    shared, names = repeated(first), value_names(ordered)
    layers = Layers(take(ordered, np.flatnonzero(shared)), first[shared])
    require_agreement(layers, names, origins, len(ordered))
    changes = layers.changes(names, origins.is_new(layers.rows))
    # A file's own repeats become one sample; those of other files lie beneath it.
    own = ~layers.first & (np.diff(layers.rows["origin"].to_numpy(), prepend=-1) == 0)
    suspects = np.flatnonzero(own & origins.is_strict(layers.rows))
    twins = twins_at(layers.rows, suspects[0] - 1, suspects[0]) if len(suspects) else None
    distinct = np.ones(len(ordered), bool)
    distinct[shared] = ~own
    kept = merge_groups(kept, distinct, merge_values)
    if (first := first[distinct]).all():
        return Settled(kept, kept, changes, twins)
    shared = repeated(first)
    needed = ~shared
    needed[shared] = Layers(kept.filter(shared), first[shared]).worth_keeping(names)
    return Settled(merge_groups(kept, first, _newest), kept.filter(needed), changes, twins)


def _newest(rows: pl.DataFrame, first: np.ndarray) -> pl.DataFrame:
    """A peak goes with the mean that it was given beside."""
    layers = Layers(rows, first)
    top = layers.top()
    for mean, peak in PEAKS.items():
        if mean in rows and peak in rows:
            outdated = layers.at(mean, layers.newest(peak)) != top[mean]
            top = top.with_columns(pl.when(~outdated.fill_null(False)).then(pl.col(peak)))
    return top


def _beneath_samples(ordered: pl.DataFrame, step_s: int) -> pl.DataFrame:
    """Format 1 kept only a step's summary. Samples replace it, or go on from where it stopped."""
    times, gaps = microseconds(ordered), gaps_us(ordered)
    wait, then = np.roll(gaps, -1), np.roll(gaps, -2)
    is_summary = ordered["origin"].to_numpy() == UNKNOWN_ORIGIN
    met = is_summary & (wait < step_s * US - times % (step_s * US))
    goes_on = met & (then > 0) & (wait >= then)
    moved = met & ~goes_on
    covered_s = pl.col("covered_s") if "covered_s" in ordered else None
    return ordered.with_columns(
        time=pl.Series(times + wait * moved).cast(TIME),
        covered_s=pl.when(pl.Series(goes_on))
        .then(pl.Series(wait / US))
        .when(pl.Series(~moved))
        .then(covered_s)
        .cast(pl.Float64),
    )
