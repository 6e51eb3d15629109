"""Simple guesses, weighed for each series and hour by networks trained on the fleet's past."""

import numpy as np

from slackwater.predictors.forecast.features import ForecastFeatures
from slackwater.predictors.forecast.gating_network import GatingNetwork
from slackwater.predictors.forecast.models._global import GlobalForecaster

NETWORKS = 2


class ExpertMixture(GlobalForecaster):
    def learn(self, evidence: ForecastFeatures, actual: np.ndarray) -> None:
        self.gates = [GatingNetwork.train(evidence, actual, seed) for seed in range(NETWORKS)]

    def answer(self, evidence: ForecastFeatures) -> np.ndarray:
        return np.mean([gate(evidence) for gate in self.gates], axis=0)


FORECASTER = ExpertMixture
