"""Putting samples on a regular grid."""

import numpy as np
import polars as pl

from slackwater.core.resources import PEAKS
from slackwater.core.schema import TIME
from slackwater.core.tables.inputs import READINGS
from slackwater.warehouse.ingest.cadence import REACH_US, Grid
from slackwater.warehouse.ingest.coverage import coverage
from slackwater.warehouse.ingest.runs import merge_groups, without
from slackwater.warehouse.ingest.samples import (
    SETTINGS,
    US,
    Ordered,
    merge_values,
    value_names,
)

_MEANS = (*PEAKS, "throttled", "disk", "network")
_USAGE = (*_MEANS, *PEAKS.values())
# Until they are summed, the parts of a workload are series of their own, named with this between.
_PART = "\x1f"


def name_parts(samples: pl.DataFrame) -> pl.DataFrame:
    if "part" not in samples:
        return samples
    return samples.with_columns(
        workload=pl.concat_str("workload", "part", separator=_PART, ignore_nulls=True)
    )


def name_wholes(rows: pl.DataFrame) -> pl.DataFrame:
    """The reverse of `name_parts`."""
    if "part" not in rows:
        return rows
    whole = pl.col("workload").str.strip_suffix(_PART + pl.col("part").fill_null(""))
    return rows.with_columns(whole)


def to_grid(samples: Ordered, grid: Grid) -> pl.DataFrame:
    """A row for each workload and step, in that order, with the step's mean and maximum."""
    if "cpu_counter" in samples.frame:
        samples = Ordered.sort(_rates(samples.frame))
    frame = _with_peaks(without(samples.frame, "origin", "covered_s"))
    readings = _summarise(frame, samples, grid) if len(frame) else frame
    if "part" in frame:
        readings = _sum_parts(name_wholes(readings), name_wholes(frame), grid.step_s)
    return readings[[name for name in READINGS.schema if name in readings]]


def _rates(samples: pl.DataFrame) -> pl.DataFrame:
    """A counter's rise until its next sample. One that falls has started again from zero."""
    counted = samples["cpu_counter"].is_not_null()
    counts = Ordered.sort(samples.filter(counted))
    count, wait = counts.frame["cpu_counter"].to_numpy(), np.roll(counts.gaps, -1)
    following = np.roll(count, -1)
    rates = np.full(len(samples), np.nan)
    rise = np.where(following < count, following, following - count)
    rates[counted.to_numpy()] = np.where(wait <= REACH_US, rise / wait * US, np.nan)
    given = [pl.col("cpu")] if "cpu" in samples else []
    samples = samples.with_columns(cpu=pl.coalesce(*given, pl.Series(rates, nan_to_null=True)))
    used = pl.any_horizontal(pl.col(name).is_not_null() for name in _USAGE if name in samples)
    return samples.filter(used | ~counted).drop("cpu_counter")


def _with_peaks(samples: pl.DataFrame) -> pl.DataFrame:
    """A source that has only peaks gives its peak as the mean, which errs on the safe side."""
    columns = samples.to_dict()
    for mean, peak in PEAKS.items():
        if mean in columns and peak in columns:
            both = samples[mean, peak]
            columns[mean], columns[peak] = both[mean].fill_null(both[peak]), both.max_horizontal()
        elif mean in columns or peak in columns:
            columns[mean] = columns[peak] = samples[mean if mean in columns else peak]
    return pl.DataFrame(columns)


def _summarise(frame: pl.DataFrame, samples: Ordered, grid: Grid) -> pl.DataFrame:
    offsets = samples.offsets(grid.step_s)
    first = samples.gaps > offsets
    if offsets.any():
        floored = pl.Series(samples.times - offsets).cast(TIME)
        frame = pl.DataFrame(frame.to_dict() | {"time": floored})
    if (found := coverage(samples, grid)) is None:
        return merge_groups(frame, first, merge_values)
    (seconds, edge), starts = found, np.flatnonzero(first)
    if ((seconds[1:] != seconds[:-1]) & ~first[1:]).any():
        means = (_weighted(frame[name], seconds, starts) for name in _MEANS if name in frame)
        frame = frame.with_columns(means)
    covered = np.add.reduceat(seconds, starts)
    partial = np.logical_or.reduceat(edge, starts) & (covered < grid.step_s * (1 - 1e-9))
    covered_s = pl.Series(np.where(partial, covered, np.nan), nan_to_null=True)
    return merge_groups(frame, first, merge_values).with_columns(covered_s=covered_s)


def _weighted(column: pl.Series, seconds: np.ndarray, starts: np.ndarray) -> pl.Series:
    """Values whose plain mean in each step is the column's mean over time."""
    valid = column.is_not_null().to_numpy()
    total, count = (np.add.reduceat(each * 1.0, starts) for each in (seconds * valid, valid))
    lengths = np.diff(starts, append=len(valid))
    usual = np.repeat(np.where(count, total / count.clip(min=1), 1), lengths)
    return column * pl.Series(seconds / usual)


def _sum_parts(readings: pl.DataFrame, samples: pl.DataFrame, step_s: int) -> pl.DataFrame:
    """Each step's total. Peaks of parts that were sampled at different moments are added up."""
    key, seconds = ["workload", "time"], pl.col("covered_s").fill_null(step_s)
    if "covered_s" not in readings:
        readings = readings.with_columns(covered_s=pl.lit(None, pl.Float64))

    def total(name: str) -> pl.Expr:
        column = pl.col(name)
        if name in ("throttled", "oom"):
            return column.max()
        if name not in (*_USAGE, *SETTINGS):
            return column.drop_nulls().last()
        share = seconds / seconds.max() if name in _MEANS else 1
        return pl.when(column.count() > 0).then((column * share).sum())

    names = [name for name in value_names(readings) if name != "covered_s"]
    totals = readings.group_by(key).agg(
        *map(total, names),
        covered_s=pl.when(seconds.max() < step_s).then(seconds.max()),
        parts=pl.len(),
    )
    peaks = [name for name in PEAKS.values() if name in readings]
    moments = samples.group_by(key).agg(*map(total, peaks), parts=pl.len())
    together = moments.group_by("workload", pl.col("time").dt.truncate(f"{step_s}s")).agg(
        pl.max(*peaks, "parts"), fewest=pl.min("parts")
    )
    aligned = pl.col("fewest") == pl.col("parts")
    totals = totals.join(together, on=key, suffix="_together").with_columns(
        pl.when(aligned).then(f"{name}_together").otherwise(name).alias(name) for name in peaks
    )
    return totals.sort(key)
