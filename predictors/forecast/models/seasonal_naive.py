"""The same hour yesterday, or last week where that has been closer, plus its past errors."""

import numpy as np

from slackwater.predictors.forecast.base import Forecaster
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.quantiles import DAY_H, WEEK_H, mean_size, quantiles


class SeasonalNaive(Forecaster):
    def predict(self, history: History, hours: int) -> np.ndarray:
        peaks = history.latest(3 * WEEK_H)
        daily, daily_error = _repeat(peaks, DAY_H, hours)
        weekly, weekly_error = _repeat(peaks, WEEK_H, hours)
        by_week = (weekly_error < daily_error) & (history.hours >= 2 * WEEK_H)
        return np.where(by_week[..., None], weekly, daily)


def _repeat(peaks: np.ndarray, period: int, hours: int) -> tuple[np.ndarray, np.ndarray]:
    errors = peaks[:, -2 * WEEK_H :] - peaks[:, -2 * WEEK_H - period : -period]
    last_cycle = peaks[:, np.arange(hours) % period - period]
    return last_cycle[..., None] + quantiles(errors)[:, None], mean_size(errors)


FORECASTER = SeasonalNaive
