"""Split conformal calibration: what held-out errors say that predicted quantiles must move by."""

import numpy as np

from slackwater.core.quantiles import weighted_quantile


def conformal_quantiles(errors: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Quantiles at the ranks (n + 1) x level, so that few errors give wide intervals."""
    return np.quantile(errors, levels, method="weibull")


def conformal_offsets(
    errors: np.ndarray, levels: np.ndarray, run_length: float, weights: np.ndarray
) -> np.ndarray:
    """What to add to each quantile for its nominal coverage. `errors` is cases x levels.

    Errors are serially correlated, so the finite-sample correction counts `run_length` cases as
    one.
    """
    corrected = np.clip(levels + (2 * levels - 1) * run_length / effective_count(weights), 0, 1)
    return np.array([weighted_quantile(errors[:, i], weights, p) for i, p in enumerate(corrected)])


def effective_count(weights: np.ndarray) -> float:
    """How many cases of equal weight would say as much."""
    return float(weights.sum() ** 2 / (weights @ weights))


def tail_exponent(survival: np.ndarray, tails: np.ndarray, lowest: float = 0.0) -> float:
    """The e, from `lowest` to 1, at which a tail probability p read as p (2p)^e holds.

    `survival` is each held-out case's predicted chance of exceeding its real value, which is
    uniform for a calibrated model. The result is the mean over the probabilities `tails`.
    """
    if not len(survival):
        return 0.0
    needed = np.log(np.quantile(survival, tails) / tails) / np.log(2 * tails)
    return float(np.clip(needed.mean(), lowest, 1))
