"""Packing by what users ask for."""

from typing import Literal

import numpy as np

from slackwater.placement.cluster.job import SLOTS, Job
from slackwater.placement.policies.base import Placement
from slackwater.placement.policies.footprint import Footprint
from slackwater.predictors.demand.scenarios import DemandScenarios

Fit = Literal["first", "best", "worst"]


class Requests(Placement):
    """Requests never exceed capacity. First, best or worst fit on the dominant resource."""

    def __init__(self, fit: Fit = "first") -> None:
        self.fit = fit
        self.looks_at = 1 if fit == "first" else None

    def footprint(self, demand: DemandScenarios) -> Footprint:
        return Footprint(demand.cpu_request[:, None] / self.cpu_ratio)

    def choose(self, job: Job, hosts: np.ndarray) -> int | None:
        if self.fit == "first":
            return hosts.item(0)
        cluster = self.view.cluster
        capacity = cluster.capacity[hosts, :SLOTS]
        total = capacity.sum(axis=0)
        dominant = np.argmax(job.demand[:SLOTS] / np.where(total > 0, total, np.inf))
        room = capacity[:, dominant] - cluster.used[hosts, dominant]
        return hosts[room.argmin() if self.fit == "best" else room.argmax()]


POLICY = Requests
