"""Which features drove an answer: Shapley values, estimated from a few orderings."""

from typing import NamedTuple

import numpy as np

from slackwater.predictors.arrivals.model import ArrivalModel

ORDERINGS = 8


class Driver(NamedTuple):
    """`effect` is what the feature adds to the confidence, against an average workload."""

    feature: str
    value: float
    effect: float


def drivers(
    model: ArrivalModel, names: list[str], features: np.ndarray, bucket: int
) -> list[Driver]:
    """Every feature that moved the chance of the bucket, the strongest first."""
    used = np.union1d(np.flatnonzero(model.network.scale), model.rule_columns)
    effects = np.zeros(len(features))
    random = np.random.default_rng(0)
    for _ in range(ORDERINGS // 2):
        forward = random.permutation(used)
        for order in (forward, forward[::-1]):
            mixed = model.network.centre.copy()
            chances = [model.estimate(mixed, -1).probabilities[bucket]]
            for column in order:
                mixed[column] = features[column]
                chances.append(model.estimate(mixed, -1).probabilities[bucket])
            effects[order] += np.diff(chances) / ORDERINGS
    strongest = [column for column in np.argsort(-abs(effects)) if abs(effects[column]) > 1e-9]
    return [Driver(names[at], float(features[at]), float(effects[at])) for at in strongest]
