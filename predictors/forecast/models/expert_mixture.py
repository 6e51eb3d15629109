"""A mixture of experts: base forecasts, weighted by gating networks trained on the whole fleet."""

import numpy as np

from slackwater.predictors.forecast.features import ForecastFeatures
from slackwater.predictors.forecast.gating_network import GatingNetwork
from slackwater.predictors.forecast.models._global import GlobalForecaster
from slackwater.predictors.forecast.parameters import PARAMS


class ExpertMixture(GlobalForecaster):
    def _fit(self, features: ForecastFeatures, actual: np.ndarray) -> None:
        self.gates = [
            GatingNetwork.train(features, actual, self.levels, seed)
            for seed in range(PARAMS.networks)
        ]

    def _predict(self, features: ForecastFeatures) -> np.ndarray:
        return np.mean([gate(features) for gate in self.gates], axis=0)


FORECASTER = ExpertMixture
