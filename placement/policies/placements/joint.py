"""Scenarios of all workloads at once, so that those which burst together are kept apart.

Half of the weight goes to steps of the history. The other half goes to a block bootstrap, which
keeps the time of day but draws the day apart for each group of correlated workloads. Without it,
a placement would lean on every accident by which two workloads happened to take turns.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from slackwater.core.errors import InputError
from slackwater.core.units import parse_share
from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.footprint import (
    LEAST_EXCESS,
    SOFTNESS,
    Footprint,
    host_costs,
    preference,
)
from slackwater.placement.policies.placements._predicted import SIZE_ROUNDING, Predicted
from slackwater.placement.policies.placements.n_sigma import NSigma
from slackwater.predictors.demand.bootstrap import joint_sample
from slackwater.predictors.demand.scenarios import DemandScenarios

STEEPNESS = 5.0


class Joint(Predicted):
    """The host whose expected unserved demand it raises least.

    A host accepts it while the scenarios overload the host with no more than `risk`. A higher
    `steepness` trusts the scenarios more, and so minds less a load that only comes near the limit.
    """

    # Levelling deviations first gives every host a like mix, which holds up when habits change.
    starts_from = NSigma()

    def __init__(
        self, risk: str = "1%", steepness: Annotated[float, Field(gt=0, le=10)] = STEEPNESS
    ) -> None:
        self.choice, self.risk, self.steepness = LEAST_EXCESS, parse_share(risk), steepness
        if self.risk >= 1:
            raise InputError(f"a risk of {risk} is no limit; write one like 1%")

    def footprint(self, demand: DemandScenarios) -> Footprint:
        return Footprint(*joint_sample(demand), softness=SOFTNESS * STEEPNESS / self.steepness)

    def levels(self, curves: np.ndarray) -> np.ndarray:
        order = np.argsort(-curves, axis=1)
        exceeded = (self.model.weights[order].cumsum(axis=1) <= self.risk).sum(axis=1)
        rows = np.arange(len(curves))
        return curves[rows, order[rows, exceeded]]

    def score(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        loads = self.curves[hosts] + self.flat[hosts, None].astype(np.float32)
        cores, size = self.cores[hosts].astype(np.float32), np.float32(self.size_of(job))
        costs = (host_costs(self.model, each, cores) for each in (loads, loads + size))
        return preference(self.choice, *costs)

    def choose(self, job: Job, hosts: np.ndarray) -> int | None:
        hosts = hosts[np.argsort(self.score(job, hosts), kind="stable")]
        if self.load(job, hosts[:1])[0] <= SIZE_ROUNDING:  # nearly always, and far cheaper to learn
            return hosts[0]
        hosts = hosts[self.accepts(job, hosts)]
        return hosts[0] if len(hosts) else None

    def least_loaded(self, job: Job, hosts: np.ndarray) -> int:
        return hosts[self.score(job, hosts).argmin()]


POLICY = Joint
