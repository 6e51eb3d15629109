"""How well a scheduler serves jobs, and how well it foresees its hosts' peaks."""

import numpy as np

SHORTEST_RUN_S = 10.0


def bounded_slowdown(turnaround_s: np.ndarray, run_s: np.ndarray) -> np.ndarray:
    """Each job's turnaround over its run time, counted as ten seconds at least; never under 1."""
    return np.maximum(turnaround_s / np.maximum(run_s, SHORTEST_RUN_S), 1)


def violation_rate(predicted: np.ndarray, peak: np.ndarray) -> float:
    """Share of the cases in which the real peak was above the predicted one."""
    return float(np.mean(predicted < peak * (1 - 1e-5)))


def violation_severity(predicted: np.ndarray, peak: np.ndarray) -> float:
    """Mean shortfall, as a share of the real peak."""
    return float(np.mean(np.maximum(peak - predicted, 0) / np.where(peak > 0, peak, 1)))


def savings(predicted: np.ndarray, limits: np.ndarray) -> float:
    """Mean share of the summed limits that the prediction frees."""
    return float(np.mean((limits - predicted) / limits))
