"""Prophet with its default settings: a piecewise-linear trend, and daily and weekly harmonics."""

import logging

import numpy as np

from slackwater.core.units import HOUR
from slackwater.predictors.forecast.models._local import LocalForecaster
from slackwater.predictors.forecast.quantiles import quantiles


class Prophet(LocalForecaster):
    def predict_one(
        self, peaks: np.ndarray, start_s: int, hours: int, levels: np.ndarray
    ) -> np.ndarray:
        for name in ("cmdstanpy", "prophet", "prophet.plot"):
            logging.getLogger(name).disabled = True
        import pandas as pd
        import prophet

        times = pd.to_datetime(start_s + HOUR * np.arange(len(peaks) + hours), unit="s")
        model = prophet.Prophet().fit(pd.DataFrame({"ds": times[:-hours], "y": peaks}), seed=0)
        # Prophet draws from numpy's global generator, which is the caller's to keep.
        state = np.random.get_state()
        np.random.seed(0)
        try:
            samples = model.predictive_samples(pd.DataFrame({"ds": times[-hours:]}))
            return quantiles(samples["yhat"], levels)
        finally:
            np.random.set_state(state)


FORECASTER = Prophet
