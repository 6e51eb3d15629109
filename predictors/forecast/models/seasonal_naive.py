"""The same hour yesterday, or last week where that has been closer, plus its past errors."""

import numpy as np

from slackwater.predictors.forecast.base import Forecaster
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.quantiles import mean_size, quantiles

DAY, WEEK = 24, 168  # in hours


class SeasonalNaive(Forecaster):
    def predict(self, history: History, hours: int) -> np.ndarray:
        peaks = history.latest(3 * WEEK)
        daily, daily_error = _repeat(peaks, DAY, hours)
        weekly, weekly_error = _repeat(peaks, WEEK, hours)
        by_week = (weekly_error < daily_error) & (history.hours >= 2 * WEEK)
        return np.where(by_week[..., None], weekly, daily)


def _repeat(peaks: np.ndarray, period: int, hours: int) -> tuple[np.ndarray, np.ndarray]:
    errors = peaks[:, -2 * WEEK :] - peaks[:, -2 * WEEK - period : -period]
    last_cycle = peaks[:, np.arange(hours) % period - period]
    return last_cycle[..., None] + quantiles(errors)[:, None], mean_size(errors)


FORECASTER = SeasonalNaive
