"""The load that the days after an origin really put on a placement made at that origin."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from slackwater.core.aggregates import total_use
from slackwater.core.backtest.metrics.capacity import longest_episode, overload, unserved
from slackwater.core.backtest.splits import Fold
from slackwater.core.silence import fill_around
from slackwater.placement.pack.kernel import NOWHERE
from slackwater.placement.pack.packing import Packing
from slackwater.placement.pack.parameters import RISK
from slackwater.placement.pack.problem import Problem
from slackwater.placement.pack.stays import stays_in
from slackwater.placement.policies.footprint import FULL, SOFTNESS, soft_excess
from slackwater.predictors.demand.demand import cpu_usage, reported
from slackwater.predictors.demand.sizes import cpu_column

NEAR = 0.2  # share of a host
# Past so many stays, newcomers are not placed one by one, but fill whatever room is free.
MAX_STAYS = 300_000


@dataclass(frozen=True, eq=False)
class RealizedLoad:
    """CPU load on the hosts in use, hosts x steps, in the steps that begin at `times_s`.

    `of_newcomers` is the part that came from workloads which the plan did not know. `left_out` is
    the share of all demand that is not in the load, and `turned_away` the share of the newcomers
    for which no host had the memory, the GPUs or a place. Their demand is in the load all the same.
    """

    load: np.ndarray
    of_newcomers: np.ndarray
    capacity: np.ndarray  # hosts x 1
    times_s: np.ndarray
    step_s: int
    cost: float | None
    memory_overload: float | None
    left_out: float
    refusals: pl.DataFrame  # for each newcomer, `time_s` and whether it was `refused`

    @property
    def fill(self) -> np.ndarray:
        return self.load / self.capacity

    @property
    def by_host(self) -> np.ndarray:
        return (self.fill > FULL).mean(axis=1)

    @property
    def unserved(self) -> float:
        return unserved(self.load, self.capacity * FULL)

    @property
    def turned_away(self) -> float:
        return float(self.refusals["refused"].sum()) / max(len(self.refusals), 1)

    def until(self, now_s: int) -> "RealizedLoad":
        """As far as it was known at that moment."""
        steps = int(np.searchsorted(self.times_s, now_s))
        return replace(
            self,
            load=self.load[:, :steps],
            of_newcomers=self.of_newcomers[:, :steps],
            times_s=self.times_s[:steps],
            refusals=self.refusals.filter(pl.col("time_s") < now_s),
        )

    def figures(self) -> dict[str, float | None]:
        return {
            "hosts": len(self.load),
            "overload": overload(self.fill, FULL),
            "unserved": self.unserved,
            "p90_host_overload": float(np.quantile(self.by_host, RISK.host_quantile)),
            "worst_host_overload": float(self.by_host.max()),
            "longest_episode_s": longest_episode(self.fill > FULL) * self.step_s,
            "memory_overload": self.memory_overload,
            "newcomers": len(self.refusals),
            "turned_away": self.turned_away,
            "demand_left_out": self.left_out,
        }


class FoldOutcome:
    """All that followed the origin at which a problem was posed."""

    def __init__(self, problem: Problem, fold: Fold) -> None:
        self.problem = problem
        self.future = fill_around(fold.fleet, fold.cut).window(fold.cut, fold.fleet.steps)
        self._steps = np.flatnonzero(reported(fold.fleet.window(fold.cut, fold.fleet.steps)))
        self._stays, self._members = stays_in(problem, self.future)
        self._column = cpu_column(self.future)
        self._parts = self.future.take(self._members["workload"].to_numpy())
        self._realized: dict[bytes, RealizedLoad] = {}

    @cached_property
    def usage(self) -> np.ndarray:
        """The problem's rows x steps: what the known workloads went on to use."""
        rows = self._stays["row"].gather(self._members["stay"]).to_numpy()
        usage = np.zeros((len(self.problem), self.future.steps), np.float32)
        summed = cpu_usage(self._parts.take(rows != NOWHERE), rows[rows != NOWHERE])
        usage[: len(summed)] = np.nan_to_num(summed)
        return usage[:, self._steps] * self.problem.demand.sizes["share"].to_numpy()[:, None]

    def on(self, packing: Packing) -> RealizedLoad:
        key = packing.host.tobytes() + packing.used_kinds.tobytes()  # rules often pack alike
        if key not in self._realized:
            self._realized[key] = self._replay(packing)
        return self._realized[key]

    def _replay(self, packing: Packing) -> RealizedLoad:
        problem, future, stays = self.problem, self.future, self._stays
        rows, kinds = stays["row"].to_numpy(), packing.used_kinds
        new, capacity = rows == NOWHERE, problem.cpu[kinds, None]
        hosts = np.where(new, NOWHERE, np.searchsorted(packing.used, packing.host[rows]))
        fluid = new & stays["fluid"].to_numpy()
        fluid = new if np.count_nonzero(~fluid) > MAX_STAYS else fluid
        if (new & ~fluid).any():
            from slackwater.placement.pack.newcomers import place_newcomers  # loads the engine

            found = place_newcomers(problem, packing, stays.with_columns(host=hosts).filter(~fluid))
            hosts[new & ~fluid] = found[new[~fluid]]
        refused = (hosts == NOWHERE) & ~fluid
        hosts = np.where(hosts == NOWHERE, np.arange(len(hosts)) % len(kinds), hosts)
        known, others = (
            self._load(self._column, hosts, mask, len(kinds)) for mask in (~new, new & ~fluid)
        )
        if fluid.any():
            room = np.maximum(capacity - known - others, 1e-9 * capacity)
            others += self._load(self._column, 0 * hosts, fluid, 1) * room / room.sum(axis=0)
        memory_overload = None
        if problem.spec.memory_held and "memory_max" in future:
            memory = self._load("memory_max", hosts, ~fluid, len(kinds))
            memory_overload = overload(memory, problem.room[kinds, :1] * FULL)
        arrivals = stays.with_columns(refused=refused).filter(new).group_by("name")
        return RealizedLoad(
            (known + others).astype(np.float32),
            others.astype(np.float32),
            capacity,
            future.start_s + self._steps * future.step_s,
            future.step_s,
            packing.cost(problem.spec.prices) if problem.spec.priced else None,
            memory_overload,
            max(0.0, round(1 - (known.sum() + others.sum() + 1e-9) / (self._demand + 1e-9), 6)),
            arrivals.agg(pl.col("refused").any(), time_s=pl.min("submitted_s")).drop("name"),
        )

    @cached_property
    def _demand(self) -> float:
        return float(total_use(self.future, self._column)[0, self._steps].sum())

    def _load(self, column: str, hosts: np.ndarray, mask: np.ndarray, count: int) -> np.ndarray:
        stay = self._members["stay"].to_numpy()
        shares = (self._stays["share"].to_numpy() * mask)[stay]
        load = total_use(self._parts, column, shares, hosts[stay])[:, self._steps]
        return np.pad(load, ((0, count - len(load)), (0, 0)))


def overload_attribution(
    problem: Problem,
    packing: Packing,
    usage: np.ndarray | None = None,
    others: np.ndarray | None = None,
) -> np.ndarray:
    """Each workload's share of the demand above capacity, in the scenarios or in real `usage`.

    A host's excess is shared among its workloads, and the `others` that came to it, by how far
    each is above its own mean. In the scenarios, coming near capacity counts too.
    """
    real = usage is not None
    usage = problem.scenarios if usage is None else usage
    others = np.zeros((len(packing), 1)) if others is None else others
    weights = np.ones(usage.shape[1]) if real else problem.demand.weights
    usual = problem.scenarios @ problem.demand.weights
    shares, whole = np.zeros(len(problem)), 0.0
    for rows, capacity, came in zip(
        packing.rows(), problem.cpu[packing.used_kinds], others, strict=True
    ):
        mine = np.fmax(usage[rows], 0)
        noise = SOFTNESS * capacity * (not real)
        surplus = mine.sum(axis=0) + came - capacity * FULL
        excess = soft_excess(surplus, noise) * weights * (surplus > -NEAR * capacity)
        above = np.maximum(mine - usual[rows, None], 0) + 1e-4 * mine
        shares[rows] = above @ (excess / np.maximum(above.sum(axis=0) + came, 1e-12))
        whole += excess.sum()
    return shares / whole if whole else shares
