"""The chance that a workload cannot run in a setting.

Two estimates are weighed by a backtest. One is a vote among similar workloads. The other takes a
failure to be a need, as for memory, that passes what a setting or a co-runner leaves: its log odds
are the workload's frailty plus the setting's harshness.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slackwater.core.numerics import softmax
from slackwater.predictors.completion.matrix import Matrix
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.training_matrix import TrainingMatrix

# A workload may be frailer or sturdier than its look-alikes by any of these log odds.
_FRAILTY = np.linspace(-4, 4, 9)
_FRAILTY_PRIOR = -((_FRAILTY / PARAMS.frailty_deviation) ** 2) / 2
_NEEDS = np.linspace(-12, 12, 49)
USUAL_WEIGHTS = PARAMS.failure_weights


@dataclass(frozen=True, eq=False)
class Failures:
    """The log odds are `weights` . (1, those of the vote, those of the needs)."""

    training: TrainingMatrix
    weights: tuple[float, ...] = USUAL_WEIGHTS

    def chances(self, values: np.ndarray, name: str = "") -> np.ndarray:
        """By setting, for a row of values with NaN where unknown."""
        if not self.training.failed.any() and not np.isinf(values).any():
            return np.zeros(len(values))
        return weighed(self.evidence(values, name), self.weights)

    def evidence(self, values: np.ndarray, name: str) -> np.ndarray:
        """Settings x the three terms."""
        likeness, outcomes = self._likeness(values, name), self._outcomes(values)
        chances = self._vote(likeness, outcomes), self._by_need(likeness, outcomes)
        return np.column_stack([np.ones(len(values)), *map(_logit, chances)])

    def _outcomes(self, values: np.ndarray) -> np.ndarray:
        """Weights of the failures and of the runs. A pair's two directions are one outcome."""
        outcomes = np.array([np.isinf(values), np.isfinite(values)], float)
        return outcomes / np.maximum(outcomes.sum(axis=0) @ self.training.same_run, 1)

    def _likeness(self, values: np.ndarray, name: str) -> np.ndarray:
        """Log weights of the references, by their names and values."""
        training, ran = self.training, np.isfinite(values)
        scores = PARAMS.failure_name_weight * np.maximum(training.similarity(name), -1e9)
        if ran.any():
            gaps = (training.moments.filled[:, ran] - np.log(values[ran])) ** 2
            distance = (gaps / np.diag(training.moments.covariance)[ran]).mean(axis=1)
            scores -= np.log(distance + PARAMS.distance_floor) * min(ran.sum(), 4) / 2
        return scores

    def _vote(self, likeness: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        failed, tried = self.training.failed, self.training.tried
        differs = failed @ outcomes[1] + (tried - failed) @ outcomes[0]
        weights = softmax(likeness - PARAMS.disagreement * differs)
        votes = weights @ failed + PARAMS.base_rate_weight * self.training.failure_rates
        odds = _logit(votes / (weights @ tried + PARAMS.base_rate_weight))
        return _averaged(odds + _FRAILTY[:, None], _FRAILTY_PRIOR, outcomes)

    def _by_need(self, likeness: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        frailty, harshness = self._needs
        near = np.exp(-(((_NEEDS[:, None] - frailty) / PARAMS.frailty_deviation) ** 2) / 2)
        prior = near @ (softmax(likeness) + 1 / len(likeness))
        return _averaged(harshness + _NEEDS[:, None], np.log(prior + 1e-6), outcomes)

    @cached_property
    def _needs(self) -> tuple[np.ndarray, np.ndarray]:
        """The references' frailties and the settings' harshness, by alternating Newton steps."""
        training, variance = self.training, PARAMS.need_deviation**2
        counted = training.tried / np.maximum(training.tried @ training.same_run, 1)
        shared = (training.resemblance + training.same_run) / 2
        prior = np.linalg.inv(variance * (shared + 1 + 0.01 * np.eye(len(shared))))
        frailty, harshness = np.zeros(len(counted)), np.zeros(len(shared))
        for _ in range(PARAMS.need_rounds):
            chances = _sigmoid(frailty[:, None] + harshness)
            slope = (training.tried * (training.failed - chances)).sum(axis=0) - prior @ harshness
            bend = np.diag((training.tried * chances * (1 - chances)).sum(axis=0)) + prior
            harshness += np.linalg.solve(bend, slope).clip(-2, 2)
            chances = _sigmoid(frailty[:, None] + harshness)
            slope = (counted * (training.failed - chances)).sum(axis=1) - frailty / variance
            bend = (counted * chances * (1 - chances)).sum(axis=1) + 1 / variance
            frailty += (slope / bend).clip(-2, 2)
        return frailty, harshness


def weighed(evidence: np.ndarray, weights: tuple[float, ...]) -> np.ndarray:
    return np.minimum(_sigmoid(evidence @ weights), PARAMS.max_failure_chance)


def trials(training: TrainingMatrix, hidden: Matrix) -> np.ndarray:
    """Cells of hidden workloads x their evidence, after random probes, and whether they failed."""

    def cases() -> Iterator[np.ndarray]:
        model, random = Failures(training), np.random.default_rng(len(training.logs))
        for name, values in zip(hidden.workloads, hidden.values, strict=True):
            for _ in range(PARAMS.failure_draws):
                probes = random.permutation(np.flatnonzero(~np.isnan(values)))[: PARAMS.probes]
                shown = training.same_run[probes].any(axis=0)
                evidence = model.evidence(np.where(shown, values, np.nan), name)
                yield np.column_stack([evidence, np.isinf(values)])[~shown & ~np.isnan(values)]

    return np.concatenate([np.empty((0, len(USUAL_WEIGHTS) + 1)), *cases()])


def calibrated_weights(tried: Iterable[np.ndarray]) -> tuple[float, ...]:
    """Logistic regression on `trials`, drawn towards the usual weights."""
    cases = np.concatenate([np.empty((0, len(USUAL_WEIGHTS) + 1)), *tried])
    evidence, failed, weights = cases[:, :-1], cases[:, -1], np.array(USUAL_WEIGHTS)
    prior = PARAMS.failure_draws * np.diag(PARAMS.failure_weight_penalties)
    for _ in range(PARAMS.need_rounds):
        chances = _sigmoid(evidence @ weights)
        slope = (failed - chances) @ evidence - prior @ (weights - USUAL_WEIGHTS)
        bend = evidence.T * (chances * (1 - chances)) @ evidence + prior
        weights += np.linalg.solve(bend, slope).clip(-0.3, 0.3)
        weights[1:] = np.maximum(weights[1:], PARAMS.min_failure_weight)
    return tuple(weights.tolist())


def _averaged(odds: np.ndarray, log_prior: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """The mean chance over hypotheses, the rows of `odds`, by how well each fits the outcomes."""
    fit = -np.logaddexp(0, -odds) @ outcomes[0] - np.logaddexp(0, odds) @ outcomes[1]
    return softmax(fit + log_prior) @ _sigmoid(odds)


def _sigmoid(odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -odds))


def _logit(chances: np.ndarray) -> np.ndarray:
    chances = chances.clip(1e-4, 1 - 1e-4)
    return np.log(chances / (1 - chances))
