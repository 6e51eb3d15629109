"""A predictor straight from a table of workloads."""

from collections.abc import Collection

import polars as pl

from slackwater.bundle.predictor import Predictor
from slackwater.features.arrivals.targets import TARGETS
from slackwater.features.arrivals.training_set import TrainingSetBuilder
from slackwater.predictors.arrivals.model import THRESHOLD
from slackwater.predictors.arrivals.training import train_all


def train(
    workloads: pl.DataFrame, targets: Collection[str] = tuple(TARGETS), threshold: float = THRESHOLD
) -> Predictor:
    """A predictor that has learned from a `workloads` table and knows what is in flight."""
    replay = TrainingSetBuilder(workloads, targets)
    trained = train_all(replay, threshold)
    return Predictor({name: each.model for name, each in trained.items()}, replay.tracker())
