"""Placing by a network that was trained by reinforcement learning."""

import numpy as np

from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.learned.features import Observing
from slackwater.placement.policies.learned.network import preferences, shipped_weights


class DeepPlace(Observing):
    """The host that the network prefers. A job that can wait does so until its peak fits.

    The weights are those trained on this trace, or else, or if asked, the `shipped` ones.
    """

    def __init__(self, shipped: bool = False) -> None:
        super().__init__()
        self.shipped = shipped

    def begin(self) -> None:
        super().begin()
        trained = None if self.shipped else self.view.predictions.policy_weights
        self._network = trained or shipped_weights()

    def score(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        return -preferences(self._network, self.features(job, hosts))

    def choose(self, job: Job, hosts: np.ndarray) -> int | None:
        if job.service:  # it goes to that host anyway, but past the peak that counts as a failure
            best = self.least_loaded(job, hosts)
            return best if self.accepts(job, np.array([best]))[0] else None
        hosts = hosts[self.accepts(job, hosts)]
        return self.least_loaded(job, hosts) if len(hosts) else None

    def least_loaded(self, job: Job, hosts: np.ndarray) -> int:
        return hosts[self.score(job, hosts).argmin()]


POLICY = DeepPlace
