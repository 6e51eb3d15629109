"""History as a set of futures: each past step is one scenario of what all workloads do at once."""

import numpy as np

from slackwater.core.numerics import pair_slopes
from slackwater.core.units import DAY

HALF_LIFE_S = 7 * DAY
TREND_DAYS = 6
TREND_AGREEMENT = 0.85


def scenario_weights(steps: int, step_s: int, half_life_s: float = HALF_LIFE_S) -> np.ndarray:
    """How likely each step is to recur, the latest most. They sum to 1."""
    weights = 0.5 ** (np.arange(steps)[::-1] * step_s / half_life_s)
    return (weights / weights.sum()).astype(np.float32)


def scenarios(usage: np.ndarray, step_s: int) -> np.ndarray:
    """Workloads x steps without gaps.

    A gap in a workload's life is time switched off. The steps before its first reading repeat
    its life so far, in whole days where it has any, so that a newcomer does not look idle.
    """
    filled = np.fmax(usage, 0, dtype=np.float32)
    steps, day = usage.shape[1], DAY // step_s
    born = np.isnan(usage).argmin(axis=1) if steps else np.zeros(len(usage), int)
    for row in np.flatnonzero(born):
        life = filled[row, born[row] :]
        cycle = len(life) // day * day or len(life)
        filled[row, : born[row]] = life[np.arange(-born[row], 0) % cycle]
    return filled


def daily_rise(usage: np.ndarray, step_s: int) -> np.ndarray:
    """How much each workload's mean use grows in a day; 0 unless it grows steadily.

    The slope is Theil and Sen's, over daily means. Nearly all pairs of days must agree, and the
    lower of the two halves' slopes is taken: a line through a cycle or a jump gives nonsense.
    """
    day = DAY // step_s
    days = usage.shape[1] // day
    if days < TREND_DAYS:
        return np.zeros(len(usage), np.float32)
    means = usage[:, -days * day :].reshape(len(usage), days, day).mean(axis=2)
    slopes, early, late = pair_slopes(means)
    steady = np.mean(slopes > 0, axis=1) >= TREND_AGREEMENT
    halves = [np.median(slopes[:, half], axis=1) for half in (late < days / 2, early >= days // 2)]
    return np.where(steady, np.minimum(*halves).clip(0), 0).astype(np.float32)


def follow_trends(usage: np.ndarray, step_s: int, horizon_s: int, ceiling: np.ndarray) -> None:
    """Lift growing workloads' scenarios, in place, to the levels that the horizon will see."""
    rise = daily_rise(usage, step_s)
    progress = np.linspace(0, 1, usage.shape[1])
    days_ahead = ((1 - progress) * usage.shape[1] * step_s + progress * horizon_s) / DAY
    for row in np.flatnonzero(rise):
        lifted = np.minimum(usage[row] + rise[row] * days_ahead, ceiling[row])
        usage[row] = np.maximum(usage[row], lifted)
