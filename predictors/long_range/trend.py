"""Where a series stands, how fast it has grown, and how that may go on."""

from dataclasses import dataclass

import numpy as np

from slackwater.core.numerics import or_else
from slackwater.predictors.long_range.history import median
from slackwater.predictors.long_range.parameters import LONG_RANGE, WEEKS_IN_YEAR

SHAPES = DAMPED, LINEAR, COMPOUND, FLAT = ("damped", "linear", "compound", "flat")
_DEVIATIONS_PER_MAD = 1.4826


@dataclass(frozen=True, eq=False)
class Trend:
    """Each field is series x 1, and rates are by the week.

    `level` is the last week's, and `usual` is what the last half year points to. `slope` and
    `log_slope` are as measured, `credible` is the share of them that is taken to be real, and
    `drift` is the relative deviation of a random walk that would wander as much.
    """

    level: np.ndarray
    usual: np.ndarray
    slope: np.ndarray
    log_slope: np.ndarray
    credible: np.ndarray
    drift: np.ndarray
    weeks: np.ndarray

    @classmethod
    def fit(cls, means: np.ndarray, offset: np.ndarray) -> "Trend":
        means = _without_gaps(means)
        weeks = np.count_nonzero(~np.isnan(means), axis=1)[:, None]
        logs = np.log(means + offset)
        now, typical = (median(part)[:, None] + offset for part in (means[:, -2:], means))
        # What has shrunk to a fraction of itself keeps only that fraction of its old slope.
        measured, kept = _slope(means, weeks), np.minimum(now / typical, 1)
        slope, drift = measured * kept, _drift(logs, weeks)

        def level_over(span: int) -> np.ndarray:
            latest = means[:, -span:]
            return median(latest + slope * np.arange(latest.shape[1])[::-1])[:, None].clip(0)

        def shifted(one: np.ndarray, other: np.ndarray) -> np.ndarray:
            return np.abs(np.log((one + offset) / (other + offset))) / LONG_RANGE.level_shift

        level, usual = level_over(LONG_RANGE.recent_weeks), level_over(LONG_RANGE.usual_weeks)
        # One odd week is a holiday or an incident, unless the series is seldom that far off.
        odd = shifted(means[:, -1:], level) > 1.5 + 4 * drift / LONG_RANGE.level_shift
        level = np.where(odd, (level + means[:, -1:]) / 2, level)
        usual = np.where(shifted(usual, level) > 1, level, usual)
        chance = (drift**2 + LONG_RANGE.drift**2) / np.maximum(weeks - 1, 1e-9)
        signal = (slope / (level + offset)) ** 2
        prior = (LONG_RANGE.usual_growth**2 + signal) / 2
        credible = kept * prior / (prior + chance)
        parts = (level, usual, measured, _slope(logs, weeks), credible, drift, weeks)
        return cls(*map(np.nan_to_num, parts))

    def path(self, shape: str, weeks: int, offset: np.ndarray, lasting: float = 1) -> np.ndarray:
        """Series x weeks ahead. Only the share `lasting` of a damped trend is carried on."""
        ahead = np.arange(1, weeks + 1)
        if shape == LINEAR:
            return (self.level + self.slope * ahead).clip(0)
        if shape == COMPOUND:
            return ((self.level + offset) * np.exp(self.log_slope * ahead) - offset).clip(0)
        if shape == FLAT:
            return self.level + 0 * ahead
        fading = np.maximum(LONG_RANGE.persistence * self.weeks, 1)
        grown = lasting * self.credible * self.slope * fading * -np.expm1(-ahead / fading)
        back = LONG_RANGE.reversion * -np.expm1(-ahead / LONG_RANGE.reversion_weeks)
        return (self.level + back * (self.usual - self.level) + grown).clip(0)


def _without_gaps(means: np.ndarray) -> np.ndarray:
    """Gaps lie on the line between the weeks beside them. Those before the first week stay."""
    filled, weeks = means.astype(float), np.arange(means.shape[1])
    seen = ~np.isnan(means)
    for row in np.flatnonzero((np.logical_or.accumulate(seen, axis=1) & ~seen).any(axis=1)):
        filled[row] = np.interp(weeks, weeks[seen[row]], means[row, seen[row]], left=np.nan)
    return filled


def _changes(values: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """Series x weeks: each week less the one that is its series' lag earlier."""
    earlier = np.arange(values.shape[1]) - lags
    return np.where(earlier >= 0, values - np.take_along_axis(values, earlier.clip(0), 1), np.nan)


def _slope(values: np.ndarray, weeks: np.ndarray) -> np.ndarray:
    """The median change over half of the history, or over a year, which no season can tilt.

    One step in the level would pass for a trend. Over shorter lags it is outvoted, so the slope
    is held to three times theirs.
    """
    long = np.where(weeks >= 1.25 * WEEKS_IN_YEAR, WEEKS_IN_YEAR, np.maximum(weeks // 2, 1))
    slope, short = (
        or_else(median(_changes(values, lags))[:, None] / lags, 0)
        for lags in (long, np.maximum(weeks // 5, 1))
    )
    return np.median([slope, 3 * short, 0 * slope], axis=0)


def _drift(logs: np.ndarray, weeks: np.ndarray) -> np.ndarray:
    lags = np.clip(weeks // 4, 1, WEEKS_IN_YEAR // 4)
    changes = _changes(logs, lags)[:, -2 * WEEKS_IN_YEAR :]
    scatter = median(np.abs(changes - median(changes)[:, None]))[:, None]
    return or_else(_DEVIATIONS_PER_MAD * scatter / np.sqrt(lags), 0)
