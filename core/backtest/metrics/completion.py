"""How good the completed cells of a performance matrix are."""

import numpy as np


def relative_error(actual: np.ndarray, predicted: np.ndarray) -> float:
    """Mean of |predicted / actual - 1|. A cell wrongly called impossible is 100% off."""
    return float(np.where(np.isinf(predicted), 1, np.abs(predicted / actual - 1)).mean())
