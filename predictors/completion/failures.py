"""The chance that a workload cannot run in a setting."""

import numpy as np

from slackwater.predictors.completion.history import History

NAME_WEIGHT = 3.0
DISAGREEMENT = 2.0  # log odds against a reference that ran where the workload failed, or so
# A workload may be frailer or sturdier than its look-alikes by any of these log odds.
_FRAILTY = np.linspace(-4, 4, 9)
_FRAILTY_PRIOR = -((_FRAILTY / 1.5) ** 2) / 2


def failure_chances(history: History, values: np.ndarray, kin: np.ndarray) -> np.ndarray:
    """By setting, for a row of values with NaN where unknown: a vote among similar workloads."""
    failed, tried = np.isinf(history.matrix.values), ~np.isnan(history.matrix.values)
    if not failed.any() and not np.isinf(values).any():
        return np.zeros(len(values))
    weights = _likeness(history, values, kin)
    base_rate = (failed.sum(axis=0) + 0.01) / (tried.sum(axis=0) + 1)
    chances = (weights @ failed + 0.1 * base_rate) / (weights @ tried + 0.1)
    odds = np.clip(chances, 1e-4, 0.99)
    odds = odds / (1 - odds) * np.exp(_FRAILTY)[:, None]
    chances = odds / (1 + odds)
    fit = np.log(chances[:, np.isinf(values)]).sum(1)
    fit += np.log1p(-chances[:, np.isfinite(values)]).sum(1) + _FRAILTY_PRIOR
    belief = np.exp(fit - fit.max())
    return belief @ chances / belief.sum()


def _likeness(history: History, values: np.ndarray, kin: np.ndarray) -> np.ndarray:
    """A weight for each reference, by its name, its values and where it failed. They sum to 1."""
    theirs, ran = history.matrix.values, np.isfinite(values)
    differs = (np.isinf(theirs) & ran) | (np.isfinite(theirs) & np.isinf(values))
    scores = NAME_WEIGHT * np.maximum(kin, -1e9) - DISAGREEMENT * differs.sum(axis=1)
    if ran.any():
        gaps = (history.moments.filled[:, ran] - np.log(values[ran])) ** 2
        distance = (gaps / np.diag(history.moments.covariance)[ran]).mean(axis=1)
        scores -= np.log(distance + 0.05) * min(ran.sum(), 4) / 2
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()
