"""Quantiles of readings that have gaps."""

from collections.abc import Sequence

import numpy as np


def nan_quantiles(samples: np.ndarray, levels: Sequence[float] | np.ndarray) -> np.ndarray:
    """`np.nanquantile` over the last axis, which the levels replace, but many times faster.

    Interpolation has the precision of `levels`.
    """
    wanted = np.asarray(levels)
    ordered = np.sort(samples, axis=-1)  # NaN sorts last
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=-1, keepdims=True) - 1, 0)
    position = last.astype(wanted.dtype) * wanted
    below = position.astype(np.intp)
    low = np.take_along_axis(ordered, below, -1)
    high = np.take_along_axis(ordered, np.minimum(below + 1, last), -1)
    return low + (high - low) * (position - below).astype(wanted.dtype)


def weighted_quantile(values: np.ndarray, weights: np.ndarray, level: float) -> float:
    """The least value at or below which this share of the weight lies."""
    return float(np.quantile(values, level, weights=weights.astype(float), method="inverted_cdf"))
