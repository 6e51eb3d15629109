"""Fit periodic shapes."""

import numpy as np

from slackwater.core.units import DAY
from slackwater.features.periods.shapes import LEVELS, Shapes, Wave


def fit_shapes(values: np.ndarray, start_s: int, step_s: int) -> Shapes:
    """A shape for each row of `values` (workloads x steps, NaN in gaps). Daily cycles only."""
    count, slots = len(values), DAY // step_s
    level, residuals = np.full(count, np.nan), np.full((count, len(LEVELS)), np.nan)
    waves: list[tuple[Wave, ...]] = [()] * count
    slot = (start_s // step_s + np.arange(values.shape[1])) % slots
    for row, series in enumerate(values):
        known = ~np.isnan(series)
        if not known.any():
            continue
        level[row] = series[known].mean()
        rest, where = series[known] - level[row], slot[known]
        cycle = np.bincount(where, rest, slots) / np.maximum(np.bincount(where, None, slots), 1)
        if len(rest) >= 3 * slots and cycle.var() > (0.2 + slots / len(rest)) * rest.var():
            waves[row], rest = (Wave("seasonal", DAY, cycle),), rest - cycle[where]
        residuals[row] = np.quantile(rest, LEVELS)
    return Shapes(step_s, level, waves, residuals, np.full(count, np.nan), np.full(count, np.nan))
