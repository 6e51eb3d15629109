"""Hourly rollups, laid out in the weeks that count back from a forecast's origin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from slackwater.core.quantiles import nan_quantiles
from slackwater.core.units import DAY, HOUR, WEEK
from slackwater.predictors.long_range.parameters import LONG_RANGE, WEEKS_IN_YEAR

_SERIES_AT_ONCE = 256


def median(values: np.ndarray) -> np.ndarray:
    """Over the last axis, without the gaps; NaN if there is nothing else."""
    if not values.shape[-1]:
        return np.full(values.shape[:-1], np.nan)
    return nan_quantiles(values, [0.5])[..., 0]


def mean(values: np.ndarray) -> np.ndarray:
    """Likewise. NumPy's warns of empty rows."""
    seen = np.count_nonzero(~np.isnan(values), axis=-1)
    return np.nansum(values, axis=-1) / np.where(seen, seen, np.nan)


@dataclass(frozen=True, eq=False)
class Calendar:
    """The hours of which the trace tells, up to `origin_s`. A series without a row then used 0."""

    origin_s: int
    tick_s: int
    observed: np.ndarray

    @classmethod
    def of(cls, times: pl.Series, end_s: int, step_s: int) -> "Calendar":
        """From the times of the whole fleet's rollups.

        A day without any is a gap in the data, unless that weekday is usually empty and the rest of
        its week is not.
        """
        origin_s, tick_s = -(-end_s // HOUR) * HOUR, max(step_s, HOUR)
        ago = (origin_s - 1 - times.dt.epoch("s").to_numpy()) // HOUR
        weeks = min(int(ago.max()) // (WEEK // HOUR) + 1, LONG_RANGE.history_weeks)
        days = np.isin(np.arange(7 * weeks), ago // 24).astype(float)
        days[ago.max() // 24 + 1 :] = np.nan
        days = days.reshape(weeks, 7)
        in_use = (days == 1).any(axis=1)
        usually_empty = mean(days[in_use].T) <= 0.5
        known = np.repeat((days == 1) | (usually_empty & in_use[:, None]), 24)
        known[ago.max() + 1 :] = False
        return cls(origin_s, tick_s, known[::-1])

    def lay_out(self, rollups: pl.DataFrame, rows: np.ndarray, column: str) -> np.ndarray:
        """Series x hours, with NaN before a series' first use and wherever the data has a gap."""
        hours = len(self.observed)
        first = hours - (self.origin_s - rollups["time"].dt.epoch("s").to_numpy()) // HOUR
        laid = np.zeros((rows.max() + 1, hours), np.float32)
        values = rollups[column].fill_null(0).to_numpy()
        for offset in range(-(-self.tick_s // HOUR)):
            inside = (first + offset >= 0) & (first + offset < hours)
            laid[rows[inside], first[inside] + offset] = values[inside]
        begun = np.logical_or.accumulate(laid > 0, axis=1) | ~laid.any(axis=1, keepdims=True)
        return np.where(begun & self.observed, laid, np.nan)


@dataclass(frozen=True, eq=False)
class LongHistory:
    """`means` is series x weeks, and `periods` is series x weeks x the periods of a week.

    Growth is read from the means, which are steadier than any peak.
    """

    names: list[str | None]
    origin_s: int
    of: str
    means: np.ndarray
    periods: np.ndarray

    @classmethod
    def of_rollups(
        cls,
        rollups: pl.DataFrame,
        calendar: Calendar,
        period_s: int,
        of: str,
        columns: tuple[str, str] = ("mean", "peak"),
    ) -> "LongHistory":
        """From one resource's rows, whose `series` names them. `columns` are the mean and peak."""
        numbered = rollups.sort("series").with_columns(number=pl.col("series").rle_id())
        batches = numbered.with_columns(batch=pl.col("number") // _SERIES_AT_ONCE)
        parts = batches.partition_by("batch")
        return cls.joined([cls._of_batch(part, calendar, period_s, of, columns) for part in parts])

    @classmethod
    def _of_batch(
        cls,
        rollups: pl.DataFrame,
        calendar: Calendar,
        period_s: int,
        of: str,
        columns: tuple[str, str],
    ) -> "LongHistory":
        names, rows = (
            rollups["series"].unique(maintain_order=True),
            rollups["number"] % _SERIES_AT_ONCE,
        )
        means, peaks = (calendar.lay_out(rollups, rows.to_numpy(), name) for name in columns)
        weeks = means.shape[1] * HOUR // WEEK
        shape = (len(names), weeks, WEEK // period_s, period_s // HOUR)
        if of == "peak":
            periods = np.fmax.reduce(peaks.reshape(shape), axis=-1)
        else:
            periods = mean(means.reshape(shape))
        by_week = means.reshape(len(names), weeks, -1)
        # A few days say little of a week, unless there are no others.
        hours_seen = np.count_nonzero(~np.isnan(by_week), axis=-1)
        short = hours_seen < np.minimum(5 * DAY // HOUR, hours_seen.max(axis=1, keepdims=True))
        periods[short & (period_s == WEEK)] = np.nan
        weekly = np.where(short, np.nan, mean(by_week))
        return cls(names.to_list(), calendar.origin_s, of, weekly, periods)

    @classmethod
    def joined(cls, parts: Sequence["LongHistory"]) -> "LongHistory":
        return replace(
            parts[0],
            names=[name for part in parts for name in part.names],
            means=np.concatenate([part.means for part in parts]),
            periods=np.concatenate([part.periods for part in parts]),
        )

    @property
    def weeks(self) -> int:
        return self.means.shape[1]

    @cached_property
    def weeks_seen(self) -> np.ndarray:
        return np.count_nonzero(~np.isnan(self.means), axis=1)

    @cached_property
    def offset(self) -> np.ndarray:
        """Series x 1: a small amount, which keeps ratios finite where a series is idle."""
        scale = mean(self.means[:, -WEEKS_IN_YEAR:])
        return np.fmax(LONG_RANGE.offset * scale, 1e-12)[:, None]

    @cached_property
    def weekly(self) -> np.ndarray:
        """Series x weeks: each week's peak or mean, whichever is forecast."""
        return np.fmax.reduce(self.periods, axis=-1) if self.of == "peak" else self.means

    def before(self, week: int) -> "LongHistory":
        origin_s = self.origin_s - (self.weeks - week) * WEEK
        return LongHistory(
            self.names, origin_s, self.of, self.means[:, :week], self.periods[:, :week]
        )

    def take(self, rows: np.ndarray) -> "LongHistory":
        names = np.array(self.names, object)[rows].tolist()
        return replace(self, names=names, means=self.means[rows], periods=self.periods[rows])
