"""How good quantiles and intervals are. Cases whose actual value is NaN are left out."""

import numpy as np


def pinball(actual: np.ndarray, predicted: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Each case's pinball loss, summed over the levels on the last axis of `predicted`."""
    error = actual[..., None] - predicted
    return np.maximum(levels * error, (levels - 1) * error).sum(axis=-1)


def coverage(actual: np.ndarray, high: np.ndarray, low: np.ndarray | float = -np.inf) -> float:
    """Share of the cases that lie between `low` and `high`, both included."""
    known = np.count_nonzero(~np.isnan(actual))
    return float(np.count_nonzero((actual >= low) & (actual <= high)) / known) if known else np.nan
