"""Resource Central's oversubscription rule (Cortez et al., SOSP 2017), as we read it."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from slackwater.core.hosts import split_labels
from slackwater.placement.cluster.job import CPU, SLOTS, Job
from slackwater.placement.policies.placements._predicted import SIZE_ROUNDING, Fit, Size
from slackwater.placement.policies.placements.percentile import Percentile

BUCKETS = 4


class ResourceCentral(Percentile):
    """Requests may reach `ratio` times the cores, while summed P95 buckets stay within them.

    The `soft` rule drops the second check when no host passes it. Workloads of a `production`
    category (`a|b`) count in full, on hosts of their own that are never oversubscribed.
    """

    def __init__(
        self,
        rule: Literal["hard", "soft"] = "hard",
        ratio: Annotated[float, Field(ge=1, le=1e6)] = 1.25,
        production: str = "",
        fit: Fit = "worst",
    ) -> None:
        super().__init__(fit=fit)
        self.rule, self.cpu_ratio, self.production = rule, ratio, split_labels(production)

    def begin(self) -> None:
        super().begin()
        self._production_count = np.zeros(len(self.cores), int)

    def size(self, job: Job) -> Size:
        request = job.demand[CPU]
        if job.category in self.production or not request:
            return request
        share = float(super().size(job)) / request
        return request * min(max(math.ceil(share * BUCKETS / SIZE_ROUNDING), 1), BUCKETS) / BUCKETS

    def placed(self, job: Job, host: int) -> None:
        super().placed(job, host)
        self._production_count[host] += job.category in self.production

    def removed(self, job: Job, host: int) -> None:
        super().removed(job, host)
        self._production_count[host] -= job.category in self.production

    def choose(self, job: Job, hosts: np.ndarray) -> int | None:
        production = job.category in self.production
        in_production = self._production_count[hosts]
        others = self.view.cluster.used[hosts, SLOTS] - in_production
        hosts = hosts[(others if production else in_production) == 0]
        host = super().choose(job, hosts)
        if host is None and self.rule == "soft" and not production and len(hosts):
            return hosts[self.load(job, hosts).argmin()]
        return host


POLICY = ResourceCentral
