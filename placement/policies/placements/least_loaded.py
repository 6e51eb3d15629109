"""Spreading, blind to platforms and neighbours."""

import numpy as np

from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.base import Placement


class LeastLoaded(Placement):
    """The host with the smallest share of its cores requested; a random one of equals."""

    def choose(self, job: Job, hosts: np.ndarray) -> int | None:
        load = self.load(job, hosts)
        least = hosts[load == load.min()]
        return least[self.view.random.integers(len(least))]


POLICY = LeastLoaded
