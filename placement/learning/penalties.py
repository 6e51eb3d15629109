"""What a placement costs. Load and use are in cores, step by step."""

from typing import NamedTuple

import numba
import numpy as np


class Penalties(NamedTuple):
    """The weight of each penalty, or its amount. Amounts are in hours and shares of a host."""

    contention: float = 1.0
    over_utilization: float = 20.0
    under_utilization: float = 0.01
    waiting: float = 1.0


@numba.njit(cache=True, fastmath=True)
def added_penalties(
    load: np.ndarray, present: np.ndarray, cores: np.ndarray, use: np.ndarray, first: int
) -> np.ndarray:
    """Hosts x the first three penalties: what `use`, from step `first` on, would add to each.

    They are the product of use over all pairs on a host, the demand above its cores, and its
    unused cores while anything is `present`.
    """
    added = np.zeros((len(load), 3))
    for host in range(len(load)):
        room, contention, over, under = np.float32(cores[host]), 0.0, 0.0, 0.0
        carried, others = load[host, first:], present[host, first:]
        for step in range(len(use)):
            before, after = carried[step], carried[step] + use[step]
            contention += before * use[step]
            over += min(max(after - room, 0), use[step])
            under += max(room - after, 0) - max(room - before, 0) * (others[step] > 0)
        added[host, 0], added[host, 1], added[host, 2] = contention, over, under
    return added
