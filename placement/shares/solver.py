"""Max-min fair task counts, by progressive filling with one linear program a round."""

from typing import Any

import numpy as np

from slackwater.core.errors import InputError
from slackwater.core.progress import track
from slackwater.placement.shares.rules import Rule, tasks_alone, whole_share

TOLERANCE = 1e-9
BINDING = 1e-7  # of the sum of all dual prices


def fair_tasks(
    demand: np.ndarray,
    capacity: np.ndarray,
    allowed: np.ndarray | None = None,
    weight: np.ndarray | float = 1.0,
    most: np.ndarray | float = np.inf,
    rule: Rule = "tsf",
    resource: int = 0,
) -> np.ndarray:
    """Tenants x hosts: divisible tasks. Each tenant's total is unique; where they go is not.

    `demand` is tenants x resources, `capacity` hosts x resources and `allowed` tenants x hosts.
    A tenant wants no more than `most` tasks. DRF pools the hosts and answers for that one host.
    """
    if rule == "drf":
        capacity, allowed = capacity.sum(axis=0)[None], None
    if allowed is None:
        allowed = np.ones((len(demand), len(capacity)), bool)
    whole = np.array(
        [whole_share(rule, d, capacity, a, resource) for d, a in zip(demand, allowed, strict=True)]
    )
    alone = np.where(allowed, [tasks_alone(d, capacity) for d in demand], 0)
    served = np.flatnonzero(alone.any(axis=1) & (most > np.zeros(len(demand))))
    tasks = np.zeros(allowed.shape)
    if len(served):
        entitled, wanted = (whole * weight)[served], np.broadcast_to(most, len(demand))[served]
        tasks[served] = _Filling(demand[served], capacity, alone[served]).run(entitled, wanted)
    return tasks


class _Filling:
    """A variable is the part of one host that one tenant fills, so every entry is near 1.

    `held` maps them to each tenant's tasks, as a part of all that it can `reach`.
    """

    def __init__(self, demand: np.ndarray, capacity: np.ndarray, alone: np.ndarray) -> None:
        from scipy import sparse

        self.alone, self.reach = alone, alone.sum(axis=1)
        self.tenant, self.host = tenant, host = np.nonzero(alone)
        tasks = alone[tenant, host]
        self.held = sparse.csr_array((tasks / self.reach[tenant], (tenant, np.arange(len(tasks)))))
        filled = tasks[:, None] * demand[tenant] / np.where(capacity > 0, capacity, np.inf)[host]
        variable, resource = np.nonzero(filled)
        row = host[variable] * capacity.shape[1] + resource
        self.used = sparse.csr_array(
            (filled[variable, resource], (row, variable)), shape=(capacity.size, len(tasks))
        )

    def run(self, entitled: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        pace, wanted = entitled / self.reach, wanted / self.reach
        kept, rising = np.zeros(len(pace)), np.ones(len(pace), bool)
        for _ in track(range(len(pace)), "Filling shares"):
            slope = np.where(rising, pace / pace[rising].max(), 0)
            fill, level, price = self._raise(slope, kept)
            done = rising & (wanted <= level * slope)
            if not done.any():
                # A dual price proves that a tenant cannot gain. One that cannot gain and has no
                # price gets one in a later round, at the same level.
                done = price * slope > BINDING
            kept[done] = np.minimum(level * slope, wanted)[done]
            rising &= ~done
            # What the solver placed may fall short of a bound by its tolerance.
            kept = np.minimum(kept, self.held @ fill)
            if not rising.any():
                break
        trim = kept / np.maximum(self.held @ fill, np.finfo(float).tiny)
        tasks = np.zeros_like(self.alone)
        tasks[self.tenant, self.host] = fill * trim[self.tenant]
        return tasks * self.alone

    def _raise(self, slope: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        """The highest level at which each tenant holds kept + level x slope, with dual prices."""
        from scipy import sparse
        from scipy.optimize import linprog

        limits = sparse.block_array([[-self.held, slope[:, None]], [self.used, None]])
        gain = np.append(np.zeros(len(self.tenant)), -1)
        strict = dict.fromkeys(
            ("primal_feasibility_tolerance", "dual_feasibility_tolerance"), TOLERANCE
        )
        solved: Any = None
        for slack in (0, TOLERANCE, 1000 * TOLERANCE):  # kept shares lie on the very boundary
            bounds = np.append(-kept * (1 - slack), np.ones(self.used.shape[0]))
            solved = linprog(gain, limits, bounds, options=strict | {"presolve": False})
            if solved.success:
                fill = np.maximum(solved.x[:-1], 0)
                fill /= max((self.used @ fill).max(), 1)
                return fill, solved.x[-1], -solved.ineqlin.marginals[: len(slope)]
        raise InputError(f"the demands or weights differ too widely to solve: {solved.message}")
