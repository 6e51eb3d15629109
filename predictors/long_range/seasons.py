"""Yearly seasons, where one year's ups and downs came again in the next."""

import numpy as np

from slackwater.predictors.long_range.history import mean, median
from slackwater.predictors.long_range.parameters import LONG_RANGE, WEEKS_IN_YEAR

YEAR = WEEKS_IN_YEAR


def yearly_seasons(weekly: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Series x 52: the factor of each week of the coming year; 1 where no season shows."""
    count, weeks = weekly.shape
    if weeks < YEAR + LONG_RANGE.min_season_overlap:
        return np.ones((count, YEAR))
    logs = np.log(weekly + offset)
    residuals = logs - _centre(weekly + offset)
    late, early = residuals[:, YEAR:], residuals[:, :-YEAR]
    paired = ~np.isnan(late + early)
    late, early = (np.where(paired, part, np.nan) for part in (late, early))
    late, early = late - mean(late)[:, None], early - mean(early)[:, None]
    spread = np.sqrt(mean(late**2) * mean(early**2))
    correlation = mean(late * early) / np.maximum(spread, 1e-6)
    shown = (paired.sum(axis=1) >= LONG_RANGE.min_season_overlap) & (
        correlation >= LONG_RANGE.min_season_correlation
    )
    by_year = np.pad(residuals, ((0, 0), (-weeks % YEAR, 0)), constant_values=np.nan)
    season = mean(by_year.reshape(count, -1, YEAR).transpose(0, 2, 1))
    season = np.nan_to_num(season - median(season)[:, None])
    return np.exp(season * np.where(shown, correlation, 0)[:, None])


def in_past(seasons: np.ndarray, weeks: int) -> np.ndarray:
    """The factors of the last so many weeks."""
    return seasons[:, np.arange(-weeks, 0) % YEAR]


def _centre(weekly: np.ndarray) -> np.ndarray:
    """Logs of the mean over the year around each week, carried on at both ends by its growth."""
    around = mean(np.lib.stride_tricks.sliding_window_view(weekly, YEAR, axis=1))
    reach = min(YEAR // 2, around.shape[1] - 1)
    steps = np.arange(1, YEAR // 2 + 1)
    first, last = around[:, :1], around[:, -1:]
    before = first * (first / around[:, reach, None]) ** (steps[::-1] / reach)
    after = last * (last / around[:, -1 - reach, None]) ** (steps[:-1] / reach)
    return np.log(np.c_[before, around, after])
