"""Replaying days that a plan has not seen on its placement."""

from dataclasses import dataclass

import numpy as np

from slackwater.core.fleet import Fleet
from slackwater.core.metrics.capacity import longest_episode, overload, unserved
from slackwater.placement.plans.demand import cpu_usage, reported
from slackwater.placement.plans.kernel import FULL, SOFTNESS, soft_excess
from slackwater.placement.plans.packing import Packing
from slackwater.placement.plans.pods import as_pods
from slackwater.placement.plans.problem import Problem
from slackwater.placement.plans.risk import MOST_HOSTS

NEAR = 0.2  # share of a host


@dataclass(frozen=True, eq=False)
class Replay:
    """CPU load on the hosts in use, hosts x steps, in the steps that begin at `times_s`."""

    load: np.ndarray
    capacity: np.ndarray  # hosts x 1
    times_s: np.ndarray
    step_s: int
    cost: float | None
    memory_overload: float | None

    @property
    def fill(self) -> np.ndarray:
        return self.load / self.capacity

    @property
    def by_host(self) -> np.ndarray:
        return (self.fill > FULL).mean(axis=1)

    @property
    def unserved(self) -> float:
        return unserved(self.load, self.capacity * FULL)

    def figures(self) -> dict[str, float | None]:
        return {
            "hosts": len(self.load),
            "overload": overload(self.fill, FULL),
            "unserved": self.unserved,
            "p90_host_overload": float(np.quantile(self.by_host, MOST_HOSTS)),
            "worst_host_overload": float(self.by_host.max()),
            "longest_episode_s": longest_episode(self.fill > FULL) * self.step_s,
            "memory_overload": self.memory_overload,
        }


def placed_in(problem: Problem, future: Fleet) -> Fleet:
    """The future of the problem's workloads, in its order."""
    future = as_pods(future)
    unplaced = np.array([name in problem.unplaced for name in future.names])
    return future.take(~unplaced) if unplaced.any() else future


def replay(problem: Problem, packing: Packing, future: Fleet) -> Replay:
    """`future` holds the problem's workloads, in its order."""
    usage, kinds = cpu_usage(future), packing.used_kinds
    steps = np.flatnonzero(reported(usage))
    memory_overload = None
    if problem.question.memory_held and "memory_max" in future.series:
        memory = packing.load(future["memory_max"])
        memory_overload = overload(memory, problem.room[kinds, :1] * FULL)
    return Replay(
        packing.load(usage)[:, steps].astype(np.float32),
        problem.cpu[kinds, None],
        future.start_s + steps * future.step_s,
        future.step_s,
        packing.cost(problem.question.prices) if problem.question.priced else None,
        memory_overload,
    )


def blame(problem: Problem, packing: Packing, future: Fleet | None = None) -> np.ndarray:
    """Each workload's share of the demand above capacity, in a future or else in the scenarios.

    A host's excess is shared among its workloads by how far each is above its own mean. In the
    scenarios, coming near capacity counts too.
    """
    usage = problem.scenarios if future is None else cpu_usage(future)
    weights = problem.demand.weights if future is None else np.ones(future.steps)
    usual = problem.scenarios @ problem.demand.weights
    shares = np.zeros(len(problem))
    for rows, capacity in zip(packing.rows(), problem.cpu[packing.used_kinds], strict=True):
        mine = np.fmax(usage[rows], 0)
        noise = SOFTNESS * capacity * (future is None)
        surplus = mine.sum(axis=0) - capacity * FULL
        excess = soft_excess(surplus, noise) * weights * (surplus > -NEAR * capacity)
        above = np.maximum(mine - usual[rows, None], 0) + 1e-4 * mine
        shares[rows] = above @ (excess / np.maximum(above.sum(axis=0), 1e-12))
    return shares / shares.sum() if shares.any() else shares
