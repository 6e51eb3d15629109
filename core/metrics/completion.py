"""How good the completed cells of a performance matrix are."""

import numpy as np


def relative_error(actual: np.ndarray, predicted: np.ndarray) -> float:
    """Mean of |predicted / actual - 1|. A cell wrongly called impossible is 100% off."""
    return float(np.where(np.isinf(predicted), 1, np.abs(predicted / actual - 1)).mean())


def precision_and_recall(actual: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """Of two masks; NaN where nothing was predicted, or nothing happened."""
    hits = np.count_nonzero(actual & predicted)
    return (
        hits / predicted.sum() if predicted.any() else np.nan,
        hits / actual.sum() if actual.any() else np.nan,
    )
