"""Simple guesses, weighed for each series and hour by networks trained on the fleet's past."""

import numpy as np

from slackwater.predictors.forecast.evidence import Evidence
from slackwater.predictors.forecast.gate import Gate
from slackwater.predictors.forecast.models._shared import SharedModel

NETWORKS = 2


class Mixture(SharedModel):
    def learn(self, evidence: Evidence, actual: np.ndarray) -> None:
        self.gates = [Gate.train(evidence, actual, seed) for seed in range(NETWORKS)]

    def answer(self, evidence: Evidence) -> np.ndarray:
        return np.mean([gate(evidence) for gate in self.gates], axis=0)


FORECASTER = Mixture
