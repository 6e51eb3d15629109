"""Placing the workloads that a plan did not know as they arrive, by the replay engine."""

import math

import numpy as np
import polars as pl

from slackwater.core.units import DAY, HOUR
from slackwater.placement.cluster.job import CPU, MEMORY, Job
from slackwater.placement.pack.kernel import NOWHERE
from slackwater.placement.pack.packing import Packing
from slackwater.placement.pack.problem import Problem
from slackwater.placement.policies.base import Placement
from slackwater.placement.policies.footprint import FULL
from slackwater.placement.policies.orders.fifo import POLICY as FIFO
from slackwater.placement.policies.policy import Policy
from slackwater.placement.policies.sizings.rigid import POLICY as RIGID
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.simulation_input import SimulationInput

HOURS = DAY // HOUR
SAFE_FILL = 0.8  # of a host's CPU, up to which a newcomer of uncertain use is packed tightly


class _BesidePlan(Placement):
    """Known workloads go where the plan says, and newcomers where it expects most room.

    Where memory or the like runs out first, and for a size that a table states, spreading would
    leave no host with room for a large workload. Those go where they fit most tightly.
    """

    cpu_ratio = math.inf

    def __init__(self, stays: pl.DataFrame, swings: np.ndarray, hard_bound: bool) -> None:
        self._planned, self._sizes, self._stated = (
            stays[name].to_numpy() for name in ("host", "cpu", "stated")
        )
        self._swings, self._hard_bound = swings, hard_bound
        self._load = np.zeros(swings.shape[1])

    def placed(self, job: Job, host: int) -> None:
        self._load[host] += self._sizes[job.index]

    def removed(self, job: Job, host: int) -> None:
        self._load[host] -= self._sizes[job.index]

    def choose(self, job: Job, hosts: np.ndarray) -> int | None:
        if (planned := self._planned[job.index]) != NOWHERE and planned in hosts:
            return planned
        swing = self._swings[int(self.view.now_s) % DAY // HOUR]
        load = (self._load + swing)[hosts] + self._sizes[job.index]
        cluster, stated = self.view.cluster, self._stated[job.index]
        fill = load / cluster.capacity[hosts, CPU]
        fits = fill <= (FULL if stated else SAFE_FILL)
        if not (fits.any() and (stated or self._hard_bound)):
            return hosts[fill.argmin()]
        hosts, fill = hosts[fits], fill[fits]
        if self._hard_bound:
            offered = np.maximum(cluster.capacity[hosts, MEMORY:], 1e-9)
            fill = ((cluster.used[hosts] + job.demand)[:, MEMORY:] / offered).max(axis=1)
        return hosts[fill.argmax()]


def place_newcomers(problem: Problem, packing: Packing, stays: pl.DataFrame) -> np.ndarray:
    """The host of each stay, among those in use; NOWHERE if none had the memory, GPUs or a place.

    `stays` is in order of arrival, with the columns of a scenario's jobs. `cpu` is the use
    expected on arrival, and `host` the plan's, or NOWHERE for a newcomer.
    """
    kinds = packing.used_kinds
    everything = np.ones(len(problem), bool)
    taken = problem.total_need(by_request=False) / np.maximum(problem.room[kinds].sum(axis=0), 1e-9)
    hard_bound = taken[:-1].max() > problem.busy_total(everything) / problem.cpu[kinds].sum()
    placement = _BesidePlan(stays, _swings(problem, packing), hard_bound)
    stays = _taking_turns(problem, packing, stays)
    if problem.spec.requests:  # a scheduler that admits by request
        placement.cpu_ratio = 1.0
        stays = stays.with_columns(cpu=pl.col("cpu_request").fill_null(0))
    jobs = SimulationInput.of(stays.with_columns(service=True), problem.hosts(kinds))
    spans = replay(jobs, Policy(FIFO(), RIGID(), placement, "none")).spans
    found = np.full(len(stays), NOWHERE)
    found[spans["job"].to_numpy()] = spans["host"].to_numpy()
    return found


def _taking_turns(problem: Problem, packing: Packing, stays: pl.DataFrame) -> pl.DataFrame:
    """Known workloads that take turns hold no more together than they do in their busiest hour."""
    if problem.hours.all():
        return stays
    need, hosts = problem.need_by_hour(by_request=False), stays["host"].to_numpy()
    needs = [need[rows[problem.demand.named[rows]]] for rows in packing.rows()]
    shares = [
        n.sum(axis=0).max(axis=0) / np.maximum(n.max(axis=1).sum(axis=0), 1e-9) for n in needs
    ]
    memory, gpu, _, requests = np.where(hosts[:, None] == NOWHERE, 1, np.array(shares)[hosts]).T
    return stays.with_columns(
        pl.col("memory") * memory, pl.col("gpu") * gpu, pl.col("cpu_request") * requests
    )


def _swings(problem: Problem, packing: Packing) -> np.ndarray:
    """Hours of the day x hosts: how far above their means a host's residents may go while a
    workload stays that arrives in that hour."""
    demand, swings = problem.demand, np.zeros((HOURS, len(packing)))
    if not demand.learned.any():
        return swings
    load = packing.load(problem.scenarios, demand.learned)
    means = packing.load(demand.sizes["cpu_mean"].to_numpy()[:, None], demand.learned)
    hour = demand.hours
    for each in range(HOURS):
        steps = load[:, hour == each] if (hour == each).any() else load
        swings[each] = np.quantile(steps - means, 1 - problem.spec.risk, axis=1)
    usual = demand.newcomer.life_s / HOUR
    return np.max([np.roll(swings, -ahead, 0) for ahead in range(min(int(usual) + 1, HOURS))], 0)
