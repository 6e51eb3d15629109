"""What policies are compared on: scenarios, and predictions made before those begin."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
import polars as pl

from slackwater.bundle.as_of import Bundle
from slackwater.bundle.predictor import Predictor
from slackwater.core.settings.evaluate import EvaluateSettings, Part
from slackwater.placement.cluster.performance import Performance
from slackwater.placement.cluster.predictions import Predictions
from slackwater.placement.cluster.view import Costs
from slackwater.placement.evaluation.figures import Figures
from slackwater.placement.evaluation.notes import Note
from slackwater.placement.policies.base import Subject
from slackwater.placement.policies.orders.slurm import Slurm
from slackwater.placement.policies.policy import Policy, PredictionSource
from slackwater.placement.replay.completed import CompletedPerformance
from slackwater.placement.replay.perfect import PerfectPredictions
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.placement.replay.trained import TrainedPredictions
from slackwater.predictors.completion.matrix import matrices
from slackwater.predictors.demand.scenarios import DemandScenarios


class Experiment(ABC):
    """`notes` says how it was set up. Policies are ranked by the `headline` figure.

    Each kind of prediction is prepared when a policy first uses it, and then shared.
    """

    part: Part
    headline: str
    notes: list[Note]
    recorded: Figures
    recorded_stretches: pl.DataFrame
    site: Mapping[str, str] | None = None  # the options of the user's slurm.conf
    policy_weights: Mapping[str, np.ndarray] | None = None

    def __init__(self, bundle: Bundle, settings: EvaluateSettings, holdout_seed: int = 0) -> None:
        self.matrices, self.settings = matrices(bundle.inputs.measurements), settings
        self.notes, self.recorded = [], {}
        self.costs = Costs(settings.resize_cost, settings.move_cost)
        self.completions = bundle.completions(settings.probes, holdout_seed)

    @abstractmethod
    def scenario(self, seed: int = 0, load: float = 1.0) -> SimulationInput: ...

    def policy(self, name: str) -> Policy:
        policy = Policy.parse(name)
        if self.site and isinstance(policy.order, Slurm):
            policy.order.inherit(self.site)
        return policy

    def predictor(self, uses: frozenset[Subject]) -> Predictor | None:
        """Trained on the past, if there is one that knows any of these subjects."""
        return None

    def demand(self, prediction_source: PredictionSource) -> DemandScenarios | None:
        return None

    def predictions(
        self,
        scenario: SimulationInput,
        uses: frozenset[Subject],
        prediction_source: PredictionSource,
    ) -> Predictions:
        """Fresh predictions for one replay."""
        if prediction_source == "none" or not uses:
            return Predictions()
        demand = self.demand(prediction_source) if "usage" in uses else None
        predictions = Predictions()
        if prediction_source == "perfect":
            predictions = PerfectPredictions(scenario, demand)
        elif predictor := self.predictor(uses):
            predictions = TrainedPredictions(scenario, predictor.copy())
        predictions.demand, predictions.policy_weights = demand, self.policy_weights
        if "performance" in uses and self.matrices:
            labels = scenario.hosts.labels
            predictions.performance = (
                Performance(self.matrices, labels)
                if prediction_source == "perfect"
                else CompletedPerformance(self.completions, labels)
            )
        return predictions
