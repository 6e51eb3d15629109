"""Packing by a policy that has no footprint, such as a user's own: the replay engine runs it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.predictions import Predictions
from slackwater.placement.pack import inventory
from slackwater.placement.pack.packing import Packer, Packing
from slackwater.placement.pack.problem import Problem
from slackwater.placement.policies.base import Placement
from slackwater.placement.policies.placements._predicted import Predicted
from slackwater.placement.policies.placements.requests import Requests
from slackwater.placement.policies.policy import Policy
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.simulation_input import SimulationInput


def packer_for(problem: Problem, name: str) -> Packer:
    """The compiled packer where a footprint says all that the policy does; else the engine."""
    placement = Policy.parse_placement(name)
    if isinstance(placement, Predicted | Requests) and _is_its_footprint(placement):
        return Packer(problem, placement, isinstance(placement, Requests))
    return EnginePacker(problem, name)


def _is_its_footprint(placement: Placement) -> bool:
    """Whether no filter or score has been put in place of those that came with its footprint."""
    rules = {"footprint", "accepts", "score", "choose"}
    latest = next(kind for kind in type(placement).__mro__ if rules & vars(kind).keys())
    return "footprint" in vars(latest)


class EnginePacker(Packer):
    """Every workload arrives at once, the largest request first, and the policy places each."""

    def __init__(self, problem: Problem, name: str) -> None:
        if problem.spec.moves is not None:
            raise InputError(f"--moves needs a policy that sizes workloads, and {name} does not")
        super().__init__(problem, Requests(), by_request=False)
        self._name, self._obeyed = name, set[bytes]()

    def balance(self, kinds: np.ndarray) -> Packing | None:
        if not len(kinds):
            return None
        predictions = Predictions()
        predictions.demand = self.problem.demand.as_scenarios
        jobs = self._arrivals(kinds)
        outcome = replay(
            _WithinLimits(jobs.jobs, jobs.hosts, packer=self, kinds=kinds), self._name, predictions
        )
        if len(outcome.spans) < len(self.order):
            return None
        host = np.empty(len(self.order), int)
        host[self.order[outcome.spans["job"]]] = outcome.spans["host"]
        if not outcome.jobs["forced"].any():
            self._obeyed.add(host.tobytes())
        return Packing(kinds, host)

    def fill(self, kinds: np.ndarray) -> Packing | None:
        """On the fewest of these hosts that the policy accepts every workload on."""
        too_few = inventory.fewest_conceivable(self.problem, kinds, self.by_request) - 1
        enough, best = len(kinds) + 1, None
        while too_few + 1 < enough:
            count = (too_few + enough) // 2 if best else min(2 * too_few + 1, enough - 1)
            packing = self.balance(kinds[:count])
            if packing and self.obeys_rule(packing):
                enough, best = count, packing
            else:
                too_few = count
        return best

    def obeys_rule(self, packing: Packing) -> bool:
        return packing.host.tobytes() in self._obeyed

    def _arrivals(self, kinds: np.ndarray) -> SimulationInput:
        demand = self.problem.demand
        jobs = demand.sizes.select(
            "tenant",
            workload=pl.Series(demand.as_scenarios.names.tolist(), dtype=pl.String),
            submitted_s=demand.end_s,
            run_s=self.problem.spec.horizon_s,
            cpu=self.size,
            memory=self.need[:, 0],
            gpu=self.need[:, 1],
            service=True,
        )
        return SimulationInput.of(jobs[self.order], self.problem.hosts(kinds))


@dataclass(frozen=True, eq=False, kw_only=True)
class _WithinLimits(SimulationInput):
    """Each workload is offered only hosts of its types, and none with a workload to avoid."""

    packer: Packer
    kinds: np.ndarray

    def arrivals(self) -> Iterator[Job]:
        problem, limits = self.packer.problem, self.packer.limits
        taken: list[list[int]] = [[] for _ in problem.anti_affinity]
        for row, job in zip(self.packer.order, super().arrivals(), strict=True):
            sets = limits.sets[limits.set_start[row] : limits.set_start[row + 1]]
            job.allowed = problem.eligible[row, self.kinds]
            job.allowed[[host for each in sets for host in taken[each]]] = False
            yield job  # the engine places it before it asks for the next
            for each in sets:
                taken[each] += job.hosts
