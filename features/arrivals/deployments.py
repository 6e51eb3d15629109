"""Deployments that are still growing. A deployment's size is what it asks for in its first day."""

import math
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slackwater.core.units import DAY
from slackwater.features.arrivals.jobs import ABSENT, CPU, DEPLOYMENT, SUBMITTED, TENANT
from slackwater.features.arrivals.targets import DEPLOYMENT_CORES, DEPLOYMENT_VMS

MAX_OPEN = 100_000


@dataclass(slots=True)
class Deployment:
    first: np.ndarray  # its first workload, which stands for it
    sizes: list[float]  # VMs and cores so far; NaN cores if a VM states none
    row: int = -1  # of the first workload, in a table that is being replayed

    @property
    def closes(self) -> float:
        return self.first[SUBMITTED] + DAY


class Deployments(OrderedDict[tuple[float, float], Deployment]):
    """The open deployments, oldest first, by tenant and name."""

    def exceeded(self, job: np.ndarray) -> dict[str, float]:
        """Sizes that a new workload's deployment is sure to exceed, having asked for more."""
        joined = self.get((job[TENANT], job[DEPLOYMENT]))
        vms, cores = joined.sizes if joined and job[SUBMITTED] <= joined.closes else (0.0, 0.0)
        cores = (cores if cores > 0 else 0) + max(job[CPU], 0)
        return {DEPLOYMENT_VMS.name: vms, DEPLOYMENT_CORES.name: max(math.ceil(cores) - 1, 0)}

    def add(self, job: np.ndarray) -> Deployment | None:
        """Count a workload. If it opens a deployment, give that."""
        if job[DEPLOYMENT] == ABSENT:
            return None
        cores = job[CPU] if job[CPU] > 0 else np.nan
        if joined := self.get((job[TENANT], job[DEPLOYMENT])):
            joined.sizes[0] += 1
            joined.sizes[1] += cores
            return None
        return self.keep(Deployment(job.copy(), [1.0, cores]))

    def keep(self, deployment: Deployment) -> Deployment:
        self[deployment.first[TENANT], deployment.first[DEPLOYMENT]] = deployment
        return deployment

    def close(self, now: float) -> Iterator[Deployment]:
        """Remove and give those whose day is over, and the oldest if too many are open."""
        while self and (next(iter(self.values())).closes < now or len(self) > MAX_OPEN):
            yield self.popitem(last=False)[1]
