"""Greedy experimental design: which measurement most reduces a row's posterior uncertainty."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from slackwater.predictors.completion.failures import Failures
from slackwater.predictors.completion.first_pair import first_pair
from slackwater.predictors.completion.training_matrix import TrainingMatrix


@dataclass(frozen=True)
class Probe:
    """`gain` is the share of the starting uncertainty that it removes, after those before it."""

    option: int
    gain: float
    fails: float


def best_probes(
    training: TrainingMatrix,
    values: np.ndarray,
    options: np.ndarray,
    costs: np.ndarray | None = None,
    name: str = "",
    quick: bool = False,
) -> Iterator[Probe]:
    """Every option that is not yet measured, greedily by expected gain for its cost.

    `values` is the row so far, and `options` is options x the columns that each one measures.
    Uncertainty is the sum of the standard deviations of the row's logs. Where nothing is known
    and costs are equal, the first two are chosen together; see `first_pair` for `quick`.
    """
    covariance = training.moments.covariance.copy()
    for column in np.flatnonzero(np.isfinite(values)).tolist():
        _learn(covariance, column)
    fails = Failures(training).chances(values, name)[options].max(axis=1)
    worth = (1 - fails) / (1 if costs is None else costs)
    left = np.flatnonzero(np.isnan(values[options]).any(axis=1))
    start = _uncertainty(np.diag(covariance))
    together = []
    if np.isnan(values).all() and len(options) > 2 and (costs is None or not np.ptp(costs)):
        # For interference these are what it suffers: a co-runner often goes untimed.
        together = first_pair(training, options[:, 0], fails, quick)
    while len(left):
        now = _uncertainty(np.diag(covariance))
        gains = now - _uncertainty(_variances_after(covariance, options[left]))
        first = np.isin(left, together)
        best = int(np.argmax(np.where(first | ~first.any(), gains * worth[left], -np.inf)))
        option = int(left[best])
        yield Probe(option, float(gains[best] / start), float(fails[option]))
        for column in options[option]:
            _learn(covariance, column)
        left = np.delete(left, best)


def first_probes(
    training: TrainingMatrix, options: np.ndarray, count: int, quick: bool = False
) -> list[int]:
    """The options advised first for a workload of which nothing is known."""
    unknown = np.full(len(training.matrix.settings), np.nan)
    return [
        probe.option
        for probe in islice(best_probes(training, unknown, options, quick=quick), count)
    ]


def single_options(training: TrainingMatrix) -> np.ndarray:
    """Each setting as an option of its own."""
    return np.arange(len(training.matrix.settings))[:, None]


def _uncertainty(variances: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(variances, 1e-18)).sum(axis=-1)


def _learn(covariance: np.ndarray, column: int) -> None:
    covariance -= np.outer(covariance[column], covariance[column]) / (
        covariance[column, column] + 1e-12
    )


def _variances_after(covariance: np.ndarray, options: np.ndarray) -> np.ndarray:
    """Options x settings: the variance left once the option is measured."""
    blocks = covariance[options[:, :, None], options[:, None]] + 1e-12 * np.eye(options.shape[1])
    links = covariance[options]
    return np.diag(covariance) - (np.linalg.inv(blocks) @ links * links).sum(axis=1)
