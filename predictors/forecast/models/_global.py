"""Global forecasters: one model is fitted to all series."""

from abc import abstractmethod
from typing import ClassVar, Self

import numpy as np
from threadpoolctl import threadpool_limits

from slackwater.core.parallel import parallel_map
from slackwater.predictors.forecast.base import Forecaster
from slackwater.predictors.forecast.features import ForecastFeatures, build_features, training_set
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.parameters import PARAMS
from slackwater.predictors.forecast.windows import Batch, Windows


class GlobalForecaster(Forecaster):
    """Trains on a sample of past windows, so that training costs the same for any fleet."""

    max_windows: ClassVar[int] = PARAMS.training_windows
    trained = False

    @abstractmethod
    def _fit(self, features: ForecastFeatures, actual: np.ndarray) -> None: ...

    @abstractmethod
    def _predict(self, features: ForecastFeatures) -> np.ndarray:
        """Rows of `features` x `levels`."""

    def fit(self, history: History, hours: int) -> Self:
        examples = training_set(history, hours, self.max_windows)
        # A series has fewer days or weeks than hours to learn from, and counts for that much less.
        self.levels, self.series = history.levels, len(history) / history.target.period
        self.trained = examples is not None
        if examples:
            # Threads only contend over matrices this small.
            with threadpool_limits(1, "blas"):
                self._fit(*examples)
        return self

    def predict(self, history: History, hours: int) -> np.ndarray:
        shape = (len(history), hours // history.target.period, len(history.levels))
        if not self.trained:
            return np.full(shape, np.nan, np.float32)
        batches = Windows.ahead(history, hours).batches(history)
        with threadpool_limits(1):
            forecasts = list(
                parallel_map(self._predict_batch, batches, "Forecasting", threads=True)
            )
        forecast = np.concatenate(forecasts).reshape(shape)
        forecast[np.isnan(history.latest(PARAMS.lookback_hours)).all(axis=1)] = np.nan
        return forecast

    def _predict_batch(self, batch: Batch) -> np.ndarray:
        return self._predict(build_features(batch)).astype(np.float32)
