"""The measurement that is expected to make an allocation cheapest: a knowledge gradient."""

from dataclasses import dataclass, replace

import numpy as np

from slackwater.predictors.completion.moments import Moments
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.row import LEVELS, NORMAL, Row

# The middles of eight equally likely slices of a normal distribution.
_OUTCOMES = np.array([-1.534, -0.887, -0.489, -0.157, 0.157, 0.489, 0.887, 1.534])
_INTERVAL_DEVIATIONS = 3.29


@dataclass(frozen=True)
class NextProbe:
    """`saving` is the share of the cost that it should save; None while nothing is sure enough."""

    setting: str
    saving: float | None


def best_probe(
    row: Row,
    covariance: np.ndarray,
    rates: np.ndarray,
    target: float,
    confidence: float,
    timed: bool,
) -> tuple[int, float]:
    """A setting by number, and its saving.

    Each setting costs its item of `rates`, inf if it has no price, times its value if that is
    `timed`. Every outcome of a probe moves the other settings by their `covariance` with it, and
    the cheapest that is then sure enough is taken. Lower values are better, in `row` and `target`.
    """
    links = _correlations(covariance, row.measured & (row.fails == 0))
    low, high = np.log([row.quantile(0.05), row.quantile(0.95)])
    deviations = (high - low) / _INTERVAL_DEVIATIONS
    level = confidence / np.maximum(1 - row.fails, 1e-9)
    room = np.log(row.quantile(level)) - row.centre
    runs, limit = level <= LEVELS[-1], np.log(target) + 1e-9
    # Where nothing is sure enough, one would have to take the dearest.
    worst = np.log(rates[np.isfinite(rates)].max()) + timed * limit

    def cheapest(centres: np.ndarray, rooms: np.ndarray, able: np.ndarray) -> np.ndarray:
        costs = np.log(rates) + timed * centres
        return np.where(able & (centres + rooms <= limit), costs, worst).min(axis=-1)

    rooms, able = room * np.sqrt(1 - links**2), runs | np.eye(len(runs), dtype=bool)
    after = [cheapest(row.centre + z * links * deviations, rooms, able) for z in _OUTCOMES]
    # Ranking by the mean ratio of costs favours a probe that may reveal a far cheaper setting.
    ratios = np.exp(cheapest(row.centre, room, runs) - np.array(after))
    gains = np.log(ratios.mean(axis=0)) * (1 - row.fails)
    best = int(np.argmax(np.where(row.measured, -np.inf, gains)))
    return best, 0.0 if row.measured[best] else float(-np.expm1(-gains[best]))


def near_target(row: Row, moments: Moments, target: float) -> tuple[Row, np.ndarray]:
    """For a first probe: the row and its covariance, if a middling setting about meets the target.

    Otherwise the doubt about the workload's level, which any probe settles, drowns all else.
    """
    covariance, means = moments.covariance, moments.covariance.mean(axis=0)
    covariance = covariance - means - means[:, None] + means.mean() + PARAMS.target_deviation**2
    covariance += 1e-9 * np.eye(len(means))
    centre = moments.mean - np.median(moments.mean) + np.log(target)
    margins = np.outer(np.sqrt(np.diag(covariance)), NORMAL)
    return replace(row, centre=centre, margins=margins), covariance


def _correlations(covariance: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Between settings, once the `known` ones are."""
    links = covariance[known]
    left = covariance - links.T @ np.linalg.solve(links[:, known], links)
    deviations = np.sqrt(np.maximum(np.diag(left), 1e-12))
    return (left / np.outer(deviations, deviations)).clip(-1, 1)
