"""What too little capacity costs. `load` is hosts x steps; `capacity` broadcasts against it."""

import numpy as np


def overload(load: np.ndarray, capacity: np.ndarray | float) -> float:
    """Share of host time in which demand exceeds capacity."""
    return float(np.mean(load > capacity)) if load.size else 0.0


def unserved(load: np.ndarray, capacity: np.ndarray | float) -> float:
    """Demand above capacity, as a share of all demand."""
    demand = load.sum(dtype=np.float64)
    return float(np.maximum(load - capacity, 0).sum(dtype=np.float64) / demand) if demand else 0.0


def longest_episode(trouble: np.ndarray) -> int:
    """The most consecutive true steps in any row of hosts x steps."""
    edges = np.flatnonzero(np.diff(np.pad(trouble, ((0, 0), (1, 1))).ravel()))
    return int((edges[1::2] - edges[::2]).max(initial=0))
