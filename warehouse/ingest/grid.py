"""Putting samples on a regular grid."""

import numpy as np
import polars as pl

from slackwater.core.schema import TIME
from slackwater.core.tables.inputs import READINGS
from slackwater.warehouse.ingest.cadence import REACH_US, Grid
from slackwater.warehouse.ingest.coverage import coverage
from slackwater.warehouse.ingest.runs import merge_groups
from slackwater.warehouse.ingest.samples import (
    NEVER,
    PEAKS,
    SETTINGS,
    US,
    gaps_us,
    merge_values,
    microseconds,
    value_names,
)

_MEANS = (*PEAKS, "throttled", "gpu", "disk", "network")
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


def begin_steps(times: np.ndarray, gaps: np.ndarray, step_s: int) -> np.ndarray:
    """Whether each sample is its workload's first in its step."""
    return gaps > times % (step_s * US)


def to_grid(samples: pl.DataFrame, grid: Grid) -> pl.DataFrame:
    """A row for each workload and step of some ordered samples, with its mean and maximum."""
    if "cpu_counter" in samples:
        samples = _rates(samples)
    for mean, peak in PEAKS.items():
        if given := [name for name in (mean, peak) if name in samples]:
            # A source that has only peaks gives its peak as the mean, which errs on the safe side.
            samples = samples.with_columns(
                pl.coalesce(given).alias(mean), pl.max_horizontal(given).alias(peak)
            )
    samples = samples.drop("origin", strict=False)
    readings = _summarise(samples, grid) if len(samples) else samples
    if "part" in samples:
        readings = _sum_parts(name_wholes(readings), name_wholes(samples), grid.step_s)
    return readings.select(name for name in READINGS.schema if name in readings)


def _rates(samples: pl.DataFrame) -> pl.DataFrame:
    """A counter's rise until its next sample. One that falls has started again from zero."""
    counted = samples["cpu_counter"].is_not_null()
    counts = samples.filter(counted)
    count, wait = counts["cpu_counter"].to_numpy(), np.append(gaps_us(counts)[1:], NEVER)
    following = np.roll(count, -1)
    rates = np.full(len(samples), np.nan)
    rise = np.where(following < count, following, following - count)
    rates[counted.to_numpy()] = np.where(wait <= REACH_US, rise / wait * US, np.nan)
    given = [pl.col("cpu")] if "cpu" in samples else []
    samples = samples.with_columns(cpu=pl.coalesce(*given, pl.Series(rates, nan_to_null=True)))
    used = pl.any_horizontal(pl.col(name).is_not_null() for name in _USAGE if name in samples)
    return samples.filter(used | ~counted).drop("cpu_counter")


def _summarise(samples: pl.DataFrame, grid: Grid) -> pl.DataFrame:
    times, gaps, step_s = microseconds(samples), gaps_us(samples), grid.step_s
    first = begin_steps(times, gaps, step_s)
    found = coverage(samples, times, gaps, grid)
    floored = pl.Series(times - times % (step_s * US)).cast(TIME)
    samples = samples.drop("covered_s", strict=False).with_columns(time=floored)
    if found is None:
        return merge_groups(samples, first, merge_values)
    (seconds, edge), starts = found, np.flatnonzero(first)
    means = (_weighted(samples[name], seconds, starts) for name in _MEANS if name in samples)
    readings = merge_groups(samples.with_columns(means), first, merge_values)
    covered = np.add.reduceat(seconds, starts)
    partial = np.logical_or.reduceat(edge, starts) & (covered < step_s * (1 - 1e-9))
    return readings.with_columns(
        covered_s=pl.Series(np.where(partial, covered, np.nan), nan_to_null=True)
    )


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
