"""Putting raw readings on a regular grid."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.fleet import ATTRIBUTES, workload_runs
from slackwater.core.schema import TIME
from slackwater.core.tables.inputs import READINGS
from slackwater.core.units import HOUR, format_duration
from slackwater.warehouse.ingest.runs import take

_STEPS_S = [1, 2, 5, 10, 15, 20, 30, *(60 * m for m in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30))]
_STEPS_S += [HOUR * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24)]
_JITTER = 0.05
_ENOUGH_INTERVALS = 300_000
_ENOUGH_WORKLOADS = 100
# Fewer intervals than this, as in a file of corrections, say nothing about a source's step.
_TELLING_INTERVALS = 48
_KEY = ["workload", "time"]


def choose_step(samples: Iterable[pl.DataFrame], wanted_s: int, existing_s: int | None) -> int:
    """The grid's step: the trace's own, or the one wanted, but never finer than the source."""
    gaps: list[np.ndarray] = []
    workloads = 0
    for sample in samples:
        ordered = _sorted(sample.select(_KEY))
        same = pl.col("workload") == pl.col("workload").shift()
        gap = ordered.select(pl.col("time").dt.epoch("ms").diff().filter(same)).to_series()
        gaps.append(gap.filter(gap > 0).to_numpy() / 1000)
        workloads += ordered["workload"].n_unique()
        if sum(map(len, gaps)) >= _ENOUGH_INTERVALS and workloads >= _ENOUGH_WORKLOADS:
            break
    found = np.concatenate(gaps)
    if len(found) < (_TELLING_INTERVALS if existing_s else 1):
        return existing_s or wanted_s
    cadence = float(np.quantile(found, 0.5, method="lower"))
    fitting = [step for step in _STEPS_S if step >= cadence * (1 - _JITTER)]
    if not fitting:
        raise InputError(f"the readings are {format_duration(cadence)} apart; a day is the most")
    if existing_s and fitting[0] > existing_s:
        raise InputError(
            f"these readings are {format_duration(cadence)} apart, but the trace's step is "
            f"{format_duration(existing_s)}; put them in another --trace, or start again with "
            "--replace and a longer --step"
        )
    return existing_s or max(wanted_s, fitting[0])


def to_grid(raw: pl.DataFrame, step_s: int) -> pl.DataFrame:
    """A row for each workload and step, in that order, with the step's mean and maximum."""
    raw = raw.select(column for column in raw if column.null_count() < len(raw))
    for mean, peak in (("cpu", "cpu_max"), ("memory", "memory_max")):
        if given := [name for name in (mean, peak) if name in raw]:
            # A source that has only peaks gives its peak as the mean, which errs on the safe side.
            raw = raw.with_columns(
                pl.coalesce(given).alias(mean), pl.max_horizontal(given).alias(peak)
            )
    step_us = step_s * 1_000_000
    floored = (pl.col("time").dt.epoch("us") // step_us * step_us).cast(TIME)
    gridded = _sorted(raw).with_columns(floored)
    return _merge_repeats(gridded, [_aggregate(name) for name in raw.columns if name not in _KEY])


def overlay(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Both sets of gridded readings; where both have a value, the new one."""
    both = _sorted(pl.concat([old, new], how="diagonal"))
    return _merge_repeats(both, [pl.exclude(_KEY).drop_nulls().last()])


def _aggregate(name: str) -> pl.Expr:
    if name in ATTRIBUTES:
        return pl.col(name).drop_nulls().last()
    return pl.col(name).max() if name in ("cpu_max", "memory_max", "oom") else pl.col(name).mean()


def _sorted(frame: pl.DataFrame) -> pl.DataFrame:
    """A stable sort by key."""
    names, lengths = workload_runs(frame)
    rank = np.repeat(names.cast(pl.Enum(names.unique().sort())).to_physical().to_numpy(), lengths)
    times = frame["time"].dt.epoch("us").to_numpy()
    order = np.argsort(rank, kind="stable")
    if ((np.diff(times[order]) < 0) & (np.diff(rank[order]) == 0)).any():
        order = np.lexsort((times, rank))
    return take(frame, order)


def _merge_repeats(ordered: pl.DataFrame, aggregates: list[pl.Expr]) -> pl.DataFrame:
    """Aggregate only the keys that repeat; in most sources few do."""
    ordered = ordered.select(name for name in READINGS.schema if name in ordered)
    first = np.append(True, np.diff(ordered["time"].dt.epoch("us").to_numpy()) != 0)
    first[np.cumsum(workload_runs(ordered)[1])[:-1]] = True
    if first.all():
        return ordered
    shared = ~(first & np.append(first[1:], True))
    numbers = pl.Series(first[shared].cumsum())
    groups = ordered.filter(shared).group_by(group=numbers, maintain_order=True)
    merged = groups.agg(pl.col(_KEY).first(), *aggregates).select(ordered.columns)
    rows = np.flatnonzero(first)
    rows[shared[first]] = len(ordered) + np.arange(len(merged))
    return take(pl.concat([ordered, merged], rechunk=False), rows)
