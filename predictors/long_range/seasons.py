"""Yearly seasons, where one year's ups and downs came again in the next."""

import numpy as np

from slackwater.predictors.long_range.history import mean, median
from slackwater.predictors.long_range.parameters import LONG_RANGE, WEEKS_IN_YEAR

YEAR, _LAG = WEEKS_IN_YEAR, 6


def yearly_seasons(weekly: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Series x 52: the factor of each week of the coming year; 1 where no season shows."""
    count, weeks = weekly.shape
    if weeks < YEAR + LONG_RANGE.min_season_overlap:
        return np.ones((count, YEAR))
    logs = np.log(weekly + offset)
    # Changes are compared, since around a trend one step in the level looks like a season.
    changes = logs[:, _LAG:] - logs[:, :-_LAG]
    changes -= median(changes)[:, None]
    late, early = changes[:, YEAR:], changes[:, :-YEAR]
    paired = ~np.isnan(late + early)
    late, early = (np.where(paired, part, np.nan) for part in (late, early))
    # Lin's concordance, which unlike a correlation also asks for ups and downs of the same size.
    agreement = 2 * mean(late * early) / np.maximum(mean(late**2) + mean(early**2), 1e-6)
    overlap = paired.sum(axis=1) + _LAG
    needed = 1 - LONG_RANGE.season_disagreement * np.minimum(overlap / YEAR, 1.25) ** 2
    shown = (overlap >= LONG_RANGE.min_season_overlap) & (agreement >= needed)
    residuals = logs - _centre(weekly + offset)
    by_year = np.pad(residuals, ((0, 0), (-weeks % YEAR, 0)), constant_values=np.nan)
    season = mean(by_year.reshape(count, -1, YEAR).transpose(0, 2, 1))
    season = np.nan_to_num(season - median(season)[:, None])
    return np.exp(season * np.sqrt(np.where(shown, agreement, 0))[:, None])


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
