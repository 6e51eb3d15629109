"""Paragon's host selection (Delimitrou and Kozyrakis, ASPLOS 2013), on pairwise slowdowns."""

import numpy as np

from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.performance import Performance
from slackwater.placement.policies.placements.least_loaded import LeastLoaded

USUAL_TOLERANCE = 1.05  # the slowdown allowed to a job without a target
WORST = 1e6  # stands for "cannot run" in sums


def select(host_slack: np.ndarray, own_slack: np.ndarray, value: np.ndarray) -> int:
    """Filter on interference, then take the best platform, then the tightest fit.

    Each slack is hosts x shared resources: a tolerance less the other side's pressure. If no
    host passes the filter, the one that comes closest is taken.
    """
    shortfall = np.maximum(-np.minimum(host_slack, own_slack), 0).sum(axis=1)
    return np.lexsort((np.abs(host_slack + own_slack).sum(axis=1), value, shortfall))[0]


class Paragon(LeastLoaded):
    """The best platform among hosts where neither the job nor its neighbours slow too much."""

    uses = ("performance",)
    needs_targets = True

    def choose(self, job: Job, hosts: np.ndarray) -> int | None:
        beliefs = self.view.predictions.performance
        if beliefs is None or beliefs.program(job) is None:
            return super().choose(job, hosts)
        # It waits for a neighbour to leave rather than start where either may not run.
        hosts = hosts[[not self._clashes(beliefs, job, host) for host in hosts]]
        if not len(hosts):
            return None
        values = [beliefs.value(job, [machine], job.size) for machine in beliefs.machines[hosts]]
        slacks = [self._slacks(beliefs, job, *pair) for pair in zip(hosts, values, strict=True)]
        logs = np.log(np.clip(slacks, 1 / WORST, WORST))
        return hosts[select(logs[:, :1], logs[:, 1:], np.array(values))]

    def _clashes(self, beliefs: Performance, job: Job, host: int) -> bool:
        others = [other for other in self.view.cluster.residents[host] if other is not job]
        return any(np.isinf(beliefs.pair(job, o) + beliefs.pair(o, job)) for o in others)

    def _slacks(
        self, beliefs: Performance, job: Job, host: int, value: float
    ) -> tuple[float, float]:
        """How many times more slowdown the neighbours, and the job, could still bear."""
        residents = self.view.cluster.residents[host]

        def slack(victim: Job, alone: float) -> float:
            bearable = victim.target / alone if victim.target else USUAL_TOLERANCE
            return bearable / beliefs.slowdown(victim, [*residents, job])

        machine = [beliefs.machines[host]]
        others = [
            slack(other, beliefs.value(other, machine, len(other.hosts)))
            for other in residents
            if other is not job
        ]
        return min(others, default=WORST), slack(job, value)


POLICY = Paragon
