"""History as a set of futures: each past step is one scenario of what all workloads do at once."""

import numpy as np

from slackwater.core.units import DAY

HALF_LIFE_S = 7 * DAY


def scenario_weights(steps: int, step_s: int, half_life_s: float = HALF_LIFE_S) -> np.ndarray:
    """How likely each step is to recur, the latest most. They sum to 1."""
    weights = 0.5 ** (np.arange(steps)[::-1] * step_s / half_life_s)
    return (weights / weights.sum()).astype(np.float32)


def scenarios(usage: np.ndarray, step_s: int) -> np.ndarray:
    """Workloads x steps without gaps.

    A gap in a workload's life is time switched off. The steps before its first reading repeat
    its life so far, in whole days where it has any, so that a newcomer does not look idle.
    """
    filled = np.nan_to_num(usage).astype(np.float32, copy=False)
    steps, day = usage.shape[1], DAY // step_s
    born = np.isnan(usage).argmin(axis=1) if steps else np.zeros(len(usage), int)
    for row in np.flatnonzero(born):
        life = filled[row, born[row] :]
        cycle = len(life) // day * day or len(life)
        filled[row, : born[row]] = life[np.arange(-born[row], 0) % cycle]
    return filled
