"""The same hour yesterday, or last week where that has been closer, plus its past errors."""

import numpy as np

from slackwater.predictors.forecast.base import Forecaster
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.quantiles import DAY_H, WEEK_H, mean_size, quantiles
from slackwater.predictors.forecast.target import Target


class SeasonalNaive(Forecaster):
    def predict(self, history: History, hours: int) -> np.ndarray:
        peaks = history.latest(3 * WEEK_H)
        daily, daily_error = _repeat(peaks, DAY_H, hours, history.target)
        weekly, weekly_error = _repeat(peaks, WEEK_H, hours, history.target)
        by_week = (weekly_error < daily_error) & (history.hours >= 2 * WEEK_H)
        # Weeks that end a day apart share six days, so their difference understates the error.
        by_week |= history.target.period > DAY_H
        return np.where(by_week[..., None], weekly, daily)


def _repeat(
    peaks: np.ndarray, period: int, hours: int, target: Target
) -> tuple[np.ndarray, np.ndarray]:
    errors = peaks[:, -2 * WEEK_H :] - peaks[:, -2 * WEEK_H - period : -period]
    last_cycle = peaks[:, target.leads(hours) % period - period]
    return last_cycle[..., None] + quantiles(errors, target.levels)[:, None], mean_size(errors)


FORECASTER = SeasonalNaive
