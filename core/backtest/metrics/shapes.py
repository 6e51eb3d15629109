"""How far a fitted curve is from the readings."""

import numpy as np


def error_over_usage(actual: np.ndarray, predicted: np.ndarray) -> float:
    """Absolute error as a share of usage, where `actual` is known. NaN if nothing was used."""
    usage = np.nansum(np.abs(actual))
    return float(np.nansum(np.abs(actual - predicted)) / usage) if usage else np.nan
