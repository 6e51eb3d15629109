"""Dominant Resource Fairness."""

from collections import defaultdict

import numpy as np

from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.orders._fair import Fair


class Drf(Fair):
    """A share is the largest part that all of a tenant's tasks hold of any pooled resource.

    It differs from `drfh` only for a tenant whose tasks have different dominant resources.
    """

    def begin(self) -> None:
        super().begin()
        total = self.view.cluster.capacity.sum(axis=0)
        self._total = np.where(total > 0, total, np.inf)
        self._held: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(total)))

    def charge(self, job: Job, components: int) -> None:
        self._held[job.tenant] += components * job.demand / self._total
        self.tenant(job).share = max(self._held[job.tenant].tolist())


POLICY = Drf
