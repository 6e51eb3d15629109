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
    CostModel,
    Footprint,
    compiled,
    host_cost,
    preference,
)
from slackwater.placement.policies.placements._predicted import SIZE_ROUNDING, Predicted
from slackwater.placement.policies.placements.n_sigma import NSigma
from slackwater.predictors.demand.bootstrap import joint_sample
from slackwater.predictors.demand.scenarios import DemandScenarios

STEEPNESS = 5.0


@compiled
def _costs(
    model: CostModel,
    curves: np.ndarray,
    flat: np.ndarray,
    cores: np.ndarray,
    hosts: np.ndarray,
    row: np.ndarray,
) -> np.ndarray:
    """Each host's cost without the row, and with it. No host's curve is copied."""
    costs, less = np.empty((2, len(hosts))), np.empty_like(row)
    for at, host in enumerate(hosts):
        less[:], size = -flat[host], np.float32(cores[host])
        costs[0, at] = host_cost(model, curves[host], model.zeros, less, size)
        costs[1, at] = host_cost(model, curves[host], row, less, size)
    return costs


@compiled
def _overload(
    weights: np.ndarray, curves: np.ndarray, hosts: np.ndarray, row: np.ndarray, room: np.ndarray
) -> np.ndarray:
    """The weight of the scenarios in which the row takes each host past its room."""
    found = np.empty(len(hosts), np.float32)
    for at, host in enumerate(hosts):
        total, curve, limit = np.float32(0), curves[host], room[at]
        for s in range(len(row)):
            total += weights[s] * np.float32(curve[s] + row[s] > limit)
        found[at] = total
    return found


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

    def accepts(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        """Whether `load` is within 1, found without sorting each host's scenarios."""
        room = (self.cores[hosts] * SIZE_ROUNDING - self.flat[hosts]).astype(np.float32)
        overload = _overload(self.model.weights, self.curves, hosts, self._row(job), room)
        return self._within_limit(job, hosts, np.where(overload <= self.risk, 0, np.inf))

    def score(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        costs = _costs(self.model, self.curves, self.flat, self.cores, hosts, self._row(job))
        return preference(self.choice, *costs)

    def _row(self, job: Job) -> np.ndarray:
        return self.model.zeros + np.float32(self.size_of(job))

    def choose(self, job: Job, hosts: np.ndarray) -> int | None:
        hosts = hosts[np.argsort(self.score(job, hosts), kind="stable")]
        if self.load(job, hosts[:1])[0] <= SIZE_ROUNDING:  # nearly always, and far cheaper to learn
            return hosts[0]
        hosts = hosts[self.accepts(job, hosts)]
        return hosts[0] if len(hosts) else None

    def least_loaded(self, job: Job, hosts: np.ndarray) -> int:
        return hosts[self.score(job, hosts).argmin()]


POLICY = Joint
