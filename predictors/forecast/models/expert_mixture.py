"""A mixture of experts: base forecasts, weighted by gating networks trained on the whole fleet."""

import numpy as np

from slackwater.predictors.forecast.features import ForecastFeatures
from slackwater.predictors.forecast.gating_network import GatingNetwork
from slackwater.predictors.forecast.models._global import GlobalForecaster


class ExpertMixture(GlobalForecaster):
    def _fit(self, features: ForecastFeatures, actual: np.ndarray) -> None:
        self.gate = GatingNetwork.train(features, actual, self.series)

    def _predict(self, features: ForecastFeatures) -> np.ndarray:
        return self.gate(features, self.levels)


FORECASTER = ExpertMixture
