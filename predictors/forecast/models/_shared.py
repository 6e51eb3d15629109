"""The frame of a model that all series share."""

from abc import abstractmethod
from typing import ClassVar, Self

import numpy as np
from threadpoolctl import threadpool_limits

from slackwater.core.progress import track
from slackwater.predictors.forecast.base import Forecaster
from slackwater.predictors.forecast.cases import Cases
from slackwater.predictors.forecast.evidence import Evidence, gather, training_set
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.quantiles import LEVELS


class SharedModel(Forecaster):
    """Learns from a sample of past cases, so that training costs the same for any fleet."""

    cases: ClassVar[int] = 6000
    trained = False

    @abstractmethod
    def learn(self, evidence: Evidence, actual: np.ndarray) -> None: ...

    @abstractmethod
    def answer(self, evidence: Evidence) -> np.ndarray:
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
        forecast = np.full((len(history), hours, len(LEVELS)), np.nan, np.float32)
        if self.trained:
            with threadpool_limits(1, "blas"):
                for cases in track(list(Cases.ahead(history, hours).batches()), "Forecasting"):
                    answer = self.answer(gather(history, cases))
                    forecast[cases.rows] = answer.reshape(len(cases), hours, -1)
        return forecast
