"""A sample of joint scenarios, small enough to search placements on."""

import numpy as np

from slackwater.core.units import DAY, HOUR
from slackwater.predictors.demand.parameters import SCENARIOS
from slackwater.predictors.demand.scenarios import DemandScenarios, scenario_weights


def joint_sample(demand: DemandScenarios) -> tuple[np.ndarray, np.ndarray]:
    """Workloads x scenarios, and their weights: half real steps, and half a block bootstrap."""
    usage, step_s = demand.scenarios, demand.step_s
    recent = scenario_weights(usage.shape[1], step_s, SCENARIOS.recent_half_life_s) * (
        demand.weights > 0
    )
    weights = (demand.weights + recent).astype(float)
    draws = 2 * SCENARIOS.draws if len(usage) <= SCENARIOS.small_fleet else SCENARIOS.draws
    steps, step_weights = busy_steps(usage, weights / weights.sum(), draws)
    if usage.shape[1] * step_s < 2 * DAY:
        return usage[:, steps], step_weights
    columns = np.hstack([usage[:, steps], block_bootstrap(usage, weights, step_s, draws)])
    return columns, np.r_[step_weights, np.full(draws, 1 / draws)] / 2


def busy_steps(usage: np.ndarray, weights: np.ndarray, draws: int) -> tuple[np.ndarray, np.ndarray]:
    """A sample of the steps that favours busy ones, and weights that undo the favour."""
    total = usage.sum(axis=0, dtype=float)
    if len(total) <= draws or not total @ weights:
        return np.arange(len(total))[-draws:], weights[-draws:]
    chance = weights * total**2
    order = np.argsort(total, kind="stable")
    steps, times = np.unique(order[_evenly(chance[order], draws)], return_counts=True)
    drawn = times * weights[steps] / chance[steps]
    return steps, drawn / drawn.sum()


def block_bootstrap(usage: np.ndarray, weights: np.ndarray, step_s: int, draws: int) -> np.ndarray:
    """Scenarios that keep the time of day, but take each group from another day."""
    day, drift = DAY // step_s, SCENARIOS.drift_s // step_s
    skipped = usage.shape[1] % day
    usage, weights = usage[:, skipped:], weights[skipped:]
    leaders, group = np.unique(_leaders(usage, step_s), return_inverse=True)
    random = np.random.default_rng(0)
    days = _evenly(weights.reshape(-1, day).sum(axis=1), draws).astype(np.int32)
    steps = day * random.permuted(np.tile(days, (len(leaders), 1)), axis=1)
    steps += np.arange(draws) * day // draws
    steps += random.integers(-drift, drift + 1, steps.shape, np.int32)
    return np.take_along_axis(usage, steps.clip(0, usage.shape[1] - 1)[group], axis=1)


def _evenly(chance: np.ndarray, draws: int) -> np.ndarray:
    """Positions drawn in proportion to their chance, without sampling noise."""
    return np.searchsorted(np.cumsum(chance), (np.arange(draws) + 0.5) / draws * chance.sum())


def _leaders(usage: np.ndarray, step_s: int) -> np.ndarray:
    """For each workload, the most variable one that it moves with; itself if there is none."""
    hour = max(HOUR // step_s, 1)
    hourly = usage[:, usage.shape[1] % hour :].reshape(len(usage), -1, hour).mean(axis=2)
    hourly -= hourly.mean(axis=1, keepdims=True)
    swing = np.linalg.norm(hourly, axis=1)
    hourly /= np.maximum(swing, 1e-9)[:, None]
    largest = np.argsort(-swing, kind="stable")[: SCENARIOS.max_groups]
    leader = np.full(len(usage), -1)
    for row, related in zip(largest, hourly[largest] @ hourly.T > SCENARIOS.related, strict=True):
        if leader[row] < 0:
            leader[related & (leader < 0)] = row
    return np.where(leader < 0, np.arange(len(usage)), leader)
