"""Samples, the readings as their sources gave them: put in order, and one for each moment."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from slackwater.core.fleet import workload_runs
from slackwater.core.resources import LIMITS, PEAKS, REQUESTS
from slackwater.core.schema import TIME
from slackwater.warehouse.ingest.conflicts import Twins, require_agreement, twins_at
from slackwater.warehouse.ingest.layers import UNKNOWN_ORIGIN, Changes, Layers
from slackwater.warehouse.ingest.ledger import Origins
from slackwater.warehouse.ingest.runs import merge_groups, repeated, sort_runs, take, without
from slackwater.warehouse.trace import CHUNK_S

US = 1_000_000
CHUNK_US = CHUNK_S * US
# The gap before a workload's first sample.
NEVER = np.iinfo(np.int64).max
_NOT_VALUES = ("workload", "time", "origin", "line", "part")
SETTINGS = (*REQUESTS, *LIMITS)


def value_names(samples: pl.DataFrame) -> list[str]:
    return [name for name in samples.columns if name not in _NOT_VALUES]


def microseconds(frame: pl.DataFrame) -> np.ndarray:
    return frame["time"].to_physical().to_numpy()


@dataclass(frozen=True)
class Ordered:
    """Samples by workload and time, with each one's time and the gap before it in microseconds."""

    frame: pl.DataFrame
    times: np.ndarray
    gaps: np.ndarray
    _offsets: dict[int, np.ndarray] = field(default_factory=dict, init=False)

    @classmethod
    def sort(cls, frame: pl.DataFrame) -> "Ordered":
        """The sort is stable."""
        names, lengths = workload_runs(frame)
        ranks = names.cast(pl.Enum(names.unique().sort())).to_physical().to_numpy()
        counts = np.bincount(ranks, lengths).astype(np.int64)

        def of(ordered: pl.DataFrame) -> "Ordered":
            times = microseconds(ordered)
            gaps = np.empty_like(times)
            np.subtract(times[1:], times[:-1], gaps[1:])
            gaps[counts.cumsum() - counts] = NEVER
            return cls(ordered, times, gaps)

        if (grouped := of(sort_runs(frame, ranks, lengths))).gaps.min(initial=0) >= 0:
            return grouped
        rank = np.repeat(np.arange(len(counts)), counts)
        return of(take(grouped.frame, np.lexsort((grouped.times, rank))))

    def merged(
        self, first: np.ndarray, merge: Callable[[pl.DataFrame, np.ndarray], pl.DataFrame]
    ) -> "Ordered":
        """With groups of samples of one moment made one; see `merge_groups`."""
        return Ordered(merge_groups(self.frame, first, merge), self.times[first], self.gaps[first])

    @cached_property
    def chunks(self) -> np.ndarray:
        return self.times // CHUNK_US

    def offsets(self, step_s: int) -> np.ndarray:
        """How far into its step each sample is."""
        if step_s not in self._offsets:
            floored = self.times // (step_s * US)  # with the two below, quicker than %
            floored *= step_s * US
            self._offsets[step_s] = np.subtract(self.times, floored, floored)
        return self._offsets[step_s]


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

    current: Ordered
    kept: Ordered
    changes: Changes = field(default_factory=Changes)
    # Rows of a user's file that were merged, and may yet differ in a column that was not read.
    twins: Twins | None = None


def settle(samples: pl.DataFrame, origins: Origins, old_step_s: int | None) -> Settled:
    """The samples, which come from the oldest to the newest, with each moment's made one."""
    ordered = Ordered.sort(samples)
    if old_step_s and ordered.frame["origin"].min() == UNKNOWN_ORIGIN:
        ordered = Ordered.sort(_beneath_samples(ordered, old_step_s))
    first = ordered.gaps != 0
    kept = replace(ordered, frame=without(ordered.frame, "line"))
    if first.all():
        return Settled(kept, kept)
    shared, names = repeated(first), value_names(samples)
    layers = Layers(take(ordered.frame, np.flatnonzero(shared)).rechunk(), first[shared])
    require_agreement(layers, names, origins, len(samples))
    changes = layers.changes(names, origins.is_new(layers.rows))
    # A file's own repeats become one sample; those of other files lie beneath it.
    own = ~layers.first & (np.diff(layers.rows["origin"].to_numpy(), prepend=-1) == 0)
    suspects = np.flatnonzero(own & origins.is_strict(layers.rows))
    twins = twins_at(layers.rows, suspects[0] - 1, suspects[0]) if len(suspects) else None
    distinct = np.ones(len(samples), bool)
    distinct[shared] = ~own
    kept = kept.merged(distinct, merge_values)
    if (first := first[distinct]).all():
        return Settled(kept, kept, changes, twins)
    shared = repeated(first)
    needed = ~shared
    needed[shared] = Layers(kept.frame.filter(shared), first[shared]).worth_keeping(names)
    worth = kept if needed.all() else Ordered.sort(kept.frame.filter(needed))
    return Settled(kept.merged(first, _newest), worth, changes, twins)


def _newest(rows: pl.DataFrame, first: np.ndarray) -> pl.DataFrame:
    """A peak goes with the mean that it was given beside."""
    layers = Layers(rows, first)
    top = layers.top()
    for mean, peak in PEAKS.items():
        if mean in rows and peak in rows:
            outdated = layers.at(mean, layers.newest(peak)) != top[mean]
            top = top.with_columns(pl.when(~outdated.fill_null(False)).then(pl.col(peak)))
    return top


def _beneath_samples(samples: Ordered, step_s: int) -> pl.DataFrame:
    """Format 1 kept only a step's summary. Samples replace it, or go on from where it stopped."""
    ordered, times, gaps = samples.frame, samples.times, samples.gaps
    wait, then = np.roll(gaps, -1), np.roll(gaps, -2)
    is_summary = ordered["origin"].to_numpy() == UNKNOWN_ORIGIN
    met = is_summary & (wait < step_s * US - samples.offsets(step_s))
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
