"""How workloads add up on a host, and what a host then costs, in a plan and in a replay alike."""

from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np

SOFTNESS = 0.03  # how far the future strays from a scenario, as a share of the host; tuned
FULL = 1 + 1e-6  # sums that fit exactly must not fail by rounding
# How a host is chosen. The first four take only hosts on which the sizes fit.
FIRST_FIT, BEST_FIT, WORST_FIT, SMALLEST_RISE, LOWEST_LEVEL, LEAST_EXCESS = range(6)

compiled = numba.njit(cache=True, fastmath=True, error_model="numpy")


@dataclass(frozen=True, eq=False)
class Footprint:
    """Workloads x columns, in cores. A host's load is the sum of its workloads' rows.

    With `weights`, the columns are scenarios, and a host costs its expected excess over them.
    Without, they are sizes that must each fit. `swing` then adds to the first size the length
    of its summed rows, which is how deviations add up.
    """

    columns: np.ndarray
    weights: np.ndarray | None = None
    swing: np.ndarray | None = None
    softness: float = SOFTNESS

    def cost_model(self) -> "CostModel":
        if self.weights is not None:
            return CostModel.of(self.columns, self.weights, 0)._replace(softness=self.softness)
        columns = np.hstack([self.columns, *([] if self.swing is None else [self.swing])])
        sizes = self.columns.shape[1]
        return CostModel.of(columns, np.arange(columns.shape[1]) >= sizes, sizes)


class CostModel(NamedTuple):
    """A footprint for compiled code. `sizes` is how many leading columns are sizes, or 0 if all
    are scenarios. With a `max_overload` for each host, the cost is overload, and dearer above it.
    """

    columns: np.ndarray
    weights: np.ndarray
    sizes: int
    zeros: np.ndarray
    max_overload: float = 0.0
    softness: float = SOFTNESS

    @classmethod
    def of(cls, columns: np.ndarray, weights: np.ndarray, sizes: int) -> "CostModel":
        arrays = (np.ascontiguousarray(values, np.float32) for values in (columns, weights))
        return cls(next(arrays), next(arrays), sizes, np.zeros(columns.shape[1], np.float32))


def soft_excess(surplus: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Twice the demand expected above capacity, where `surplus` is load less capacity.

    This is max(0, surplus) under heavy-tailed noise of the given scale. Unlike an exponential
    cost, it counts one large spike only by its size.
    """
    return surplus + np.sqrt(surplus * surplus + noise * noise)


_soft_excess = numba.njit(inline="always")(soft_excess)


@compiled
def host_cost(
    model: CostModel, load: np.ndarray, plus: np.ndarray, minus: np.ndarray, size: np.float32
) -> np.floating:
    """A host's expected excess, or by a rule its level as a share of its size, after a change."""
    total = np.float32(0)
    weights = model.weights
    if model.max_overload:
        for s in range(len(load)):
            total += weights[s] * np.float32(load[s] + plus[s] - minus[s] > size)
        return size * (total + max(total - np.float32(model.max_overload), np.float32(0)))
    if model.sizes == 0:
        noise = np.float32(model.softness * size)
        for s in range(len(load)):
            total += weights[s] * _soft_excess(load[s] + plus[s] - minus[s] - size, noise)
        return total
    if model.sizes < len(load):
        for s in range(len(load)):
            swing = load[s] + plus[s] - minus[s]
            total += weights[s] * swing * swing
    total = np.sqrt(total) + load[0] + plus[0] - minus[0]
    for s in range(model.sizes):
        level = load[s] + plus[s] - minus[s]
        total = level if level > total else total
    return total / size


@compiled
def host_costs(model: CostModel, loads: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """`host_cost` for each row of loads, on a host of each size."""
    costs = np.empty(len(loads))
    for host in range(len(loads)):
        costs[host] = host_cost(model, loads[host], model.zeros, model.zeros, sizes[host])
    return costs


def preference(choice: int, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """A host's score from its cost without and with the workload. The lowest wins."""
    if choice == FIRST_FIT:
        return 0.0 * after
    if choice == BEST_FIT:
        return -1.0 * after
    if choice == SMALLEST_RISE:  # of equal rises, the emptier host
        return 1.0 * (after - before) + 1e-4 * after
    return 1.0 * (after - before) if choice == LEAST_EXCESS else 1.0 * after
