"""The frame of a model that all series share."""

from abc import abstractmethod
from typing import ClassVar, Self

import numpy as np
from threadpoolctl import threadpool_limits

from slackwater.core.parallel import parallel_map
from slackwater.predictors.forecast.base import Forecaster
from slackwater.predictors.forecast.features import ForecastFeatures, build_features, training_set
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.quantiles import LEVELS
from slackwater.predictors.forecast.windows import Batch, Windows


class GlobalForecaster(Forecaster):
    """Learns from a sample of past cases, so that training costs the same for any fleet."""

    cases: ClassVar[int] = 5000
    trained = False

    @abstractmethod
    def learn(self, evidence: ForecastFeatures, actual: np.ndarray) -> None: ...

    @abstractmethod
    def answer(self, evidence: ForecastFeatures) -> np.ndarray:
        """Rows of evidence x `LEVELS`."""

    def fit(self, history: History, hours: int) -> Self:
        examples = training_set(history, hours, self.cases)
        self.trained = examples is not None
        if examples:
            # Threads only contend over matrices this small.
            with threadpool_limits(1, "blas"):
                self.learn(*examples)
        return self

    def predict(self, history: History, hours: int) -> np.ndarray:
        shape = (len(history), hours, len(LEVELS))
        if not self.trained:
            return np.full(shape, np.nan, np.float32)
        batches = Windows.ahead(history, hours).batches(history)
        with threadpool_limits(1):
            answers = list(parallel_map(self._answer_batch, batches, "Forecasting", threads=True))
        return np.concatenate(answers).reshape(shape)

    def _answer_batch(self, batch: Batch) -> np.ndarray:
        return self.answer(build_features(batch)).astype(np.float32)
