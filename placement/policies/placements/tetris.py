"""Packing in several dimensions at once."""

import numpy as np

from slackwater.placement.cluster.job import SLOTS, Job
from slackwater.placement.policies.base import Placement


class Tetris(Placement):
    """The host whose free resources line up best with the demand: the largest dot product.

    Both are counted as shares of the host's capacity.
    """

    def score(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        cluster = self.view.cluster
        capacity = cluster.capacity[hosts, :SLOTS]
        per_unit = np.divide(1, capacity, out=np.zeros_like(capacity), where=capacity > 0)
        free = 1 - cluster.used[hosts, :SLOTS] * per_unit
        return -(free * per_unit) @ job.demand[:SLOTS]


POLICY = Tetris
