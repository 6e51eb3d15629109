"""The usual placement: by requests, keeping whole GPU hosts free for gang jobs."""

import numpy as np

from slackwater.placement.cluster.job import GPU, Job
from slackwater.placement.policies.base import Placement


class Consolidate(Placement):
    """A job with GPUs goes to the host with the fewest free ones, and any other to the first."""

    def begin(self) -> None:
        self.looks_at = None if self.view.cluster.capacity[:, GPU].any() else 1

    def score(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        cluster = self.view.cluster
        return cluster.capacity[hosts, GPU] - cluster.used[hosts, GPU] if job.demand[GPU] else hosts

    def choose(self, job: Job, hosts: np.ndarray) -> int | None:
        return hosts.item(0 if self.looks_at else self.score(job, hosts).argmin())


POLICY = Consolidate
