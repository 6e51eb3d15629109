"""The baseline: quantiles of the same hour of day over the last two weeks."""

import numpy as np

from slackwater.predictors.forecast.base import Forecaster
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.parameters import PARAMS
from slackwater.predictors.forecast.quantiles import DAY_H, by_phase, quantiles


class ByHour(Forecaster):
    def predict(self, history: History, hours: int) -> np.ndarray:
        days = by_phase(history.latest(PARAMS.by_hour_days * DAY_H), DAY_H)
        forecast = quantiles(days, history.levels)
        forecast[np.count_nonzero(~np.isnan(days), axis=-1) < PARAMS.by_hour_min_days] = np.nan
        return forecast[:, history.target.leads(hours) % DAY_H]


FORECASTER = ByHour
