"""A newcomer's first two probes, chosen together.

The best single probe is a middling setting, but the best two are often opposite ones, which a
greedy choice never finds.
"""

import numpy as np

from slackwater.predictors.completion.models import mixture
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.training_matrix import TrainingMatrix


def first_pair(
    training: TrainingMatrix, columns: np.ndarray, fails: np.ndarray, quick: bool = False
) -> list[int]:
    """Two places in `columns`, which each fail with these chances.

    The covariance shortlists the pairs that leave the least doubt about the other columns. Unless
    `quick`, each is then tried on the references, predicted from one another.
    """
    covariance = training.moments.covariance[np.ix_(columns, columns)]
    doubt = _doubt_after(covariance) * (1 + np.add.outer(fails, fails) / 2)
    doubt = np.where(np.tri(len(doubt), dtype=bool), np.inf, np.minimum(doubt, doubt.T))
    best = np.argsort(doubt, axis=None, kind="stable")[: 1 if quick else PARAMS.tried_pairs]
    pairs = np.column_stack(np.unravel_index(best[np.isfinite(doubt.flat[best])], doubt.shape))
    scores = doubt[*pairs.T]
    if len(pairs) > 1 and len(training.logs) >= PARAMS.min_workloads:
        scores = scores * _errors_after(training, columns, pairs)
    return pairs[np.argmin(scores)].tolist()


def _sample(count: int) -> np.ndarray:
    return np.arange(0, count, -(-count // PARAMS.pair_sample))


def _doubt_after(covariance: np.ndarray) -> np.ndarray:
    """For each two columns, the summed deviations of the rest; inf for pairs not looked at."""
    doubt, scored = np.full(covariance.shape, np.inf), _sample(len(covariance))
    for first in scored:
        link = covariance[first] / np.sqrt(covariance[first, first])
        variances = np.maximum(np.diag(covariance) - link**2, 1e-15)
        links = covariance[:, scored] - np.outer(link, link[scored])
        left = variances[scored] - links**2 / variances[:, None]
        doubt[first] = np.sqrt(np.maximum(left, 1e-15)).sum(axis=1)
    return doubt


def _errors_after(training: TrainingMatrix, columns: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    prior, rows = mixture.learn(training), _sample(len(training.logs))
    logs, errors = training.moments.filled[rows], []
    without_itself = np.where(rows[:, None] == np.arange(len(training.logs)), -np.inf, 0)
    for probes in columns[pairs]:
        centre, _ = prior.predict(np.tile(probes, (len(rows), 1)), logs[:, probes], without_itself)
        errors.append(np.abs(np.expm1(centre - logs))[:, np.setdiff1d(columns, probes)].mean())
    return np.array(errors)
