"""statsmodels' seasonal decomposition, with exponential smoothing of what the seasons leave."""

import warnings

import numpy as np

from slackwater.predictors.forecast.models._local import LocalForecaster
from slackwater.predictors.forecast.quantiles import DAY_H, WEEK_H, quantiles


class Statsmodels(LocalForecaster):
    def predict_one(
        self, peaks: np.ndarray, start_s: int, hours: int, levels: np.ndarray
    ) -> np.ndarray:
        from statsmodels.tsa.holtwinters import SimpleExpSmoothing
        from statsmodels.tsa.seasonal import seasonal_decompose

        season = np.zeros(len(peaks) + hours)
        for period in (DAY_H, WEEK_H):
            if len(peaks) >= 3 * period:
                parts = seasonal_decompose(peaks - season[:-hours], period=period)
                season += np.resize(parts.seasonal[:period], len(season))
        rest = peaks - season[:-hours]
        with warnings.catch_warnings(action="ignore"):  # a flat optimum is reported as a failure
            level = SimpleExpSmoothing(rest, initialization_method="estimated").fit().level
        # Smoothing's own intervals assume a random walk with normal steps; usage is neither.
        leads = np.minimum(np.arange(1, hours + 1), len(peaks) // 2)
        errors = np.array([quantiles(rest[lead:] - level[:-lead], levels) for lead in leads])
        return (level[-1] + season[-hours:])[:, None] + errors


FORECASTER = Statsmodels
