"""Letting hosts empty, after LAVA's NILAS (Ling et al., MLSys 2025), as we read it."""

import numpy as np

from slackwater.core.units import HOUR
from slackwater.placement.cluster.job import SLOTS, Job
from slackwater.placement.policies.base import Placement

DELAY_BUCKETS_S = HOUR * np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 12, 24, 168])
REPREDICT_S = HOUR / 2


def expected_remainder(run_times: np.ndarray, age_s: float) -> float:
    """The mean time left, given the age. Past every prediction, as long again as it has run."""
    longer = run_times[run_times > age_s]
    return longer.sum() / len(longer) - age_s if len(longer) else age_s


class LifetimeAware(Placement):
    """The host whose last exit it delays least, then the fullest. An empty host comes last."""

    uses = ("run_time",)

    def begin(self) -> None:
        self._exit_s = np.zeros(len(self.view.cluster))
        self._predicted_s = -np.inf
        self._exits: dict[Job, float] = {}

    def _exit(self, job: Job) -> float:
        if job not in self._exits:
            now_s, run_times = self.view.now_s, self.view.predictions.run_times(job)
            self._exits[job] = now_s + expected_remainder(run_times, job.progress_s(now_s))
        return self._exits[job]

    def _update(self, host: int) -> None:
        self._exit_s[host] = max(map(self._exit, self.view.cluster.residents[host]), default=0)

    def placed(self, job: Job, host: int) -> None:
        self._exit_s[host] = max(self._exit_s[host], self._exit(job))

    def removed(self, job: Job, host: int) -> None:
        if self._exit(job) >= self._exit_s[host]:
            self._update(host)

    def score(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        now_s, components = self.view.now_s, self.view.cluster.used[:, SLOTS]
        if now_s >= self._predicted_s + REPREDICT_S:
            self._predicted_s = now_s
            self._exits.clear()
            for host in np.flatnonzero(components).tolist():
                self._update(host)
        delay_s = self._exit(job) - np.maximum(self._exit_s[hosts], now_s)
        bucket = np.searchsorted(DELAY_BUCKETS_S, delay_s)
        bucket[components[hosts] == 0] = len(DELAY_BUCKETS_S) + 1
        return bucket - self.load(job, hosts) / 2


POLICY = LifetimeAware
