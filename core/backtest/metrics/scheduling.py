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


def mean_interval(values: np.ndarray) -> tuple[float, float, float]:
    """The mean of figures that are never negative, and Student's 95% interval; NaN if too few."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return float(values[0]) if len(values) else np.nan, np.nan, np.nan
    mean = float(values.mean())
    half = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return mean, max(mean - half, 0.0), mean + half


def ranks(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """1 for the lowest. Intervals that overlap, even through others, share a rank."""
    order = np.argsort(low, kind="stable")
    reach = np.maximum.accumulate(high[order])
    apart = low[order][1:] > reach[:-1] + 1e-9 * np.abs(reach[:-1])
    found = np.ones(len(low), int)
    found[order[1:]] += np.cumsum(apart)
    return found
