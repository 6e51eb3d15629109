"""Small formulas on arrays that several models share."""

import numpy as np


def or_else(values: np.ndarray, fallback: np.ndarray | float) -> np.ndarray:
    """The values, with the fallback wherever they are NaN."""
    return np.where(np.isnan(values), fallback, values)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Weights that sum to 1 over the last axis. SciPy's would slow the start of quick commands."""
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def squared_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Rows x others. Rounding can leave one a little under zero."""
    return (rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * rows @ others.T


def pair_slopes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For Theil and Sen's estimator: each row's slope between every two columns, and those two."""
    early, late = np.triu_indices(values.shape[1], 1)
    return (values[:, late] - values[:, early]) / (late - early), early, late
