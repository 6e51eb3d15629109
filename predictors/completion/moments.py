"""The mean and covariance of a matrix's rows, estimated through its gaps."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from slackwater.predictors.completion.parameters import PARAMS


@dataclass(frozen=True, eq=False)
class Moments:
    """`filled` has each gap's posterior mean, and `gap_variance` their mean posterior variance."""

    mean: np.ndarray
    covariance: np.ndarray
    filled: np.ndarray
    gap_variance: float


@dataclass(frozen=True, eq=False)
class Additive:
    """log value = the setting's `mean` + the workload's level + noise."""

    mean: np.ndarray
    mean_covariance: np.ndarray
    level_variance: float
    noise_variance: float


def additive(logs: np.ndarray, resemblance: np.ndarray) -> Additive:
    """Fit by expectation-maximisation. A setting seldom measured borrows from its namesakes."""
    known = ~np.isnan(logs)
    overall = logs[known].mean()
    centred = np.where(known, logs - overall, 0)
    similar = np.linalg.inv(_blend(resemblance))
    level_variance = mean_variance = logs[known].var() + PARAMS.prior_variance
    noise = level_variance / 50  # a few cells cannot tell noise from levels, so start with little
    for _ in range(PARAMS.additive_rounds):
        level_posterior = 1 / (known.sum(axis=1) / noise + 1 / level_variance)
        # With the levels integrated out, the settings' means have a closed form.
        shares = known * (level_posterior / noise)[:, None]
        precision = (np.diag(known.sum(axis=0)) - known.T @ shares) / noise
        posterior_cov = np.linalg.inv(precision + similar / mean_variance)
        mean = posterior_cov @ (centred.sum(axis=0) - centred.sum(axis=1) @ shares) / noise
        level = (shares * (centred - mean)).sum(axis=1)
        linked = shares @ posterior_cov
        level_posterior = level_posterior + (linked * shares).sum(axis=1)
        errors = (centred - mean - level[:, None]) ** 2
        errors += level_posterior[:, None] + np.diag(posterior_cov) - 2 * linked
        noise = _variance(errors[known].sum(), known.sum() + PARAMS.scaling_cells)
        level_variance = _variance((level**2 + level_posterior).sum(), len(level))
        mean_variance = _variance(
            mean @ similar @ mean + (similar * posterior_cov).sum(), len(mean)
        )
    return Additive(mean + overall, posterior_cov, level_variance, noise)


def moments(
    logs: np.ndarray, start: Additive, resemblance: np.ndarray, same: np.ndarray
) -> Moments:
    """Expectation-maximisation, drawn towards `start`. Settings that are `same` share a level."""
    prior = start.level_variance * same + start.noise_variance * _blend(resemblance)
    mean, covariance = start.mean, prior
    weight = len(logs) + PARAMS.prior_rows
    # The more is missing, the less each round moves.
    for _ in range(1 + round(PARAMS.max_em_rounds * np.isnan(logs).mean())):
        filled, posterior_cov = _expect(logs, mean, covariance)
        mean = (filled.sum(axis=0) + PARAMS.prior_rows * start.mean) / weight
        deviations = filled - mean
        covariance = (
            deviations.T @ deviations + posterior_cov + PARAMS.prior_rows * prior
        ) / weight
    unseen = np.isnan(logs).all(axis=0)
    covariance = covariance + start.mean_covariance * np.outer(unseen, unseen)
    return Moments(mean, covariance, filled, float(np.trace(posterior_cov)) / logs.size)


def of_draws(logs: np.ndarray, draws: Iterable[np.ndarray], noise: np.ndarray) -> Moments:
    """From a model's draws of the whole matrix, and the variance of the noise that they omit."""
    gaps, start = np.isnan(logs), np.nanmean(logs)
    total, squares = np.zeros((2, *logs.shape))
    scatter, count = np.zeros((logs.shape[1],) * 2), 0
    for draw in draws:
        shifted = draw - start
        total, squares, count = total + shifted, squares + shifted**2, count + 1
        scatter += shifted.T @ shifted / len(logs)
    mean = total.mean(axis=0) / count
    covariance = scatter / count - np.outer(mean, mean) + np.diag(noise.mean(axis=0))
    variances = squares / count - (total / count) ** 2 + noise
    filled = np.where(gaps, start + total / count, logs)
    return Moments(start + mean, covariance, filled, float(variances[gaps].sum()) / logs.size)


def _expect(
    logs: np.ndarray, mean: np.ndarray, covariance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rows with their gaps filled, and the sum of the gaps' covariances.

    Each row inverts the smaller of two blocks: that of its gaps, or that of its measurements.
    """
    gaps = np.isnan(logs)
    deviations = np.where(gaps, 0, logs - mean)
    precision = np.linalg.inv(covariance)
    posterior_cov, learned = np.zeros_like(covariance), np.zeros_like(covariance)
    sparse = gaps.mean(axis=1) > 0.5
    for row in np.flatnonzero(gaps.any(axis=1) & ~sparse):
        block = np.ix_(gaps[row], gaps[row])
        inverse = np.linalg.inv(precision[block])
        deviations[row, gaps[row]] = -inverse @ (precision[gaps[row]] @ deviations[row])
        posterior_cov[block] += inverse
    for row in np.flatnonzero(sparse):
        seen = ~gaps[row]
        block = np.ix_(seen, seen)
        inverse = np.linalg.inv(covariance[block])
        deviations[row] = inverse @ deviations[row, seen] @ covariance[seen]
        learned[block] += inverse
    if sparse.any():
        posterior_cov += sparse.sum() * covariance - covariance @ learned @ covariance
    return mean + deviations, (posterior_cov + posterior_cov.T) / 2


def _blend(resemblance: np.ndarray) -> np.ndarray:
    return PARAMS.name_share * resemblance + (1 - PARAMS.name_share) * np.eye(len(resemblance))


def _variance(squares: float, count: int) -> float:
    return float(squares + PARAMS.prior_variance) / (count + 1)
