"""The chance that a workload cannot run in a setting."""

import numpy as np

from slackwater.core.numerics import softmax
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.training_matrix import TrainingMatrix

# A workload may be frailer or sturdier than its look-alikes by any of these log odds.
_FRAILTY = np.linspace(-4, 4, 9)
_FRAILTY_PRIOR = -((_FRAILTY / PARAMS.frailty_deviation) ** 2) / 2


def failure_chances(
    training: TrainingMatrix, values: np.ndarray, similarity: np.ndarray
) -> np.ndarray:
    """By setting, for a row of values with NaN where unknown: a vote among similar workloads."""
    failed, tried = training.failed, training.tried
    if not failed.any() and not np.isinf(values).any():
        return np.zeros(len(values))
    weights = _likeness(training, values, similarity)
    votes = weights @ failed + PARAMS.base_rate_weight * training.failure_rates
    chances = votes / (weights @ tried + PARAMS.base_rate_weight)
    chances = np.minimum(chances, PARAMS.max_failure_chance)
    odds = chances / (1 - chances) * np.exp(_FRAILTY)[:, None]
    chances = odds / (1 + odds)
    fit = np.log(chances[:, np.isinf(values)]).sum(1)
    fit += np.log1p(-chances[:, np.isfinite(values)]).sum(1) + _FRAILTY_PRIOR
    return softmax(fit) @ chances


def _likeness(training: TrainingMatrix, values: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    """A weight for each reference, by its name, its values and where it failed. They sum to 1."""
    ran = np.isfinite(values)
    differs = training.failed @ ran + (training.tried - training.failed) @ np.isinf(values)
    scores = (
        PARAMS.failure_name_weight * np.maximum(similarity, -1e9) - PARAMS.disagreement * differs
    )
    if ran.any():
        gaps = (training.moments.filled[:, ran] - np.log(values[ran])) ** 2
        distance = (gaps / np.diag(training.moments.covariance)[ran]).mean(axis=1)
        scores -= np.log(distance + PARAMS.distance_floor) * min(ran.sum(), 4) / 2
    return softmax(scores)
