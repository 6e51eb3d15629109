"""The default levels, and statistics of hourly values that have gaps."""

from collections.abc import Sequence

import numpy as np

from slackwater.core.quantiles import nan_quantiles
from slackwater.core.settings.forecast import DEFAULT_QUANTILES
from slackwater.core.tables.forecasts import quantile_name

QUANTILES = {quantile_name(level): level for level in DEFAULT_QUANTILES}
LEVELS = np.array(list(QUANTILES.values()), np.float32)
DAY_H, WEEK_H = 24, 168  # in hours, which is how forecasts count time


def quantiles(samples: np.ndarray, levels: Sequence[float] | np.ndarray = LEVELS) -> np.ndarray:
    """The levels replace the last axis."""
    return nan_quantiles(samples, np.asarray(levels, np.float32))


def by_phase(peaks: np.ndarray, period: int) -> np.ndarray:
    """Series x phase x cycles, from whole cycles of hours. Phase 0 is the hour that comes next."""
    return peaks.reshape(len(peaks), -1, period).transpose(0, 2, 1)


def mean_size(values: np.ndarray) -> np.ndarray:
    """The mean absolute value along the last axis, which is kept; NaN where all are gaps."""
    known = np.count_nonzero(~np.isnan(values), axis=-1, keepdims=True).astype(np.float32)
    return np.nansum(np.abs(values), axis=-1, keepdims=True) / np.where(known, known, np.nan)


def tidy(forecast: np.ndarray) -> np.ndarray:
    """Quantiles that neither cross nor go below zero. Sorting never raises the pinball loss."""
    return np.sort(np.maximum(forecast, 0), axis=-1).astype(np.float32, copy=False)
