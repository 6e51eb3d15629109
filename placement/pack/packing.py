"""Placing workloads on a given list of hosts, by any policy."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slackwater.placement.pack import kernel, risk
from slackwater.placement.pack.inventory import homes
from slackwater.placement.pack.kernel import NOWHERE, State
from slackwater.placement.pack.parameters import RISK
from slackwater.placement.pack.problem import Problem
from slackwater.placement.policies.footprint import (
    FIRST_FIT,
    FULL,
    LEAST_EXCESS,
    LOWEST_LEVEL,
    SMALLEST_RISE,
    CostModel,
    soft_excess,
)
from slackwater.placement.policies.placements._predicted import Predicted
from slackwater.placement.policies.placements.requests import Requests
from slackwater.predictors.demand.parameters import SCENARIOS

PASSES = 2  # of swaps and moves; a small fleet gets twice as many
# Swapping small workloads gains little: only the largest are tried, and all in a small fleet.
SWAPPED_SHARE, MIN_SWAPPED = 0.15, 200
# With few moves to spend, the ones that gain most go first. Shares of a host's mean cost.
TOLLS = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.002)
SHAKES = 150
WANDER = 0.1  # a shake may leave things this much worse, to get out of a dip
IDLE = 1e-6  # share of a host; even an idle workload should prefer the emptier one


@dataclass(frozen=True, eq=False)
class Packing:
    """The type of each host, and the host of each workload."""

    kinds: np.ndarray
    host: np.ndarray

    @property
    def used(self) -> np.ndarray:
        """The hosts that hold something."""
        return np.unique(self.host)

    @property
    def used_kinds(self) -> np.ndarray:
        return self.kinds[self.used]

    def __len__(self) -> int:
        return len(self.used)

    def cost(self, prices: np.ndarray) -> float:
        return float(prices[self.used_kinds].sum())

    def rows(self) -> list[np.ndarray]:
        """The workloads of each host in use."""
        order = np.argsort(self.host, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.host[order])) + 1)

    def load(self, usage: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        """Hosts in use x steps: the sum of their workloads' rows. A gap is no demand."""
        groups = self.rows() if mask is None else [rows[mask[rows]] for rows in self.rows()]
        return np.stack([np.fmax(usage[rows], 0).sum(axis=0, dtype=float) for rows in groups])


class Packer:
    """One policy's view of one problem, which can be packed on many lists of hosts."""

    def __init__(self, problem: Problem, policy: Predicted | Requests, by_request: bool) -> None:
        self.problem, self.policy, self.by_request = problem, policy, by_request
        self.limits = problem.limits(by_request)
        self.model, self.size = _model(problem, policy)
        self.is_rule = self.model.sizes > 0
        self.need = problem.need(by_request)
        self.hard_share = self.need / np.maximum(problem.room.max(axis=0), 1e-9)
        self.hard_share[:, 2] = 0  # every workload takes one slot, so slots give no order
        share = np.maximum(self.size / problem.largest_cpu, self.hard_share.max(axis=1))
        self.order = self._in_order(share)
        first = getattr(policy, "starts_from", None)
        self._first = Packer(problem, first, by_request) if first else None

    def fill(self, kinds: np.ndarray) -> Packing | None:
        """A rule as people use it: open a host only when none has room. None if they run out."""
        state = self._empty(self.model, kinds)
        by_rise = getattr(self.policy, "choice", None) == SMALLEST_RISE
        choice = SMALLEST_RISE if by_rise else FIRST_FIT
        self._insert(self.model, state, self.order, choice)
        return _complete(state)

    def balance(self, kinds: np.ndarray) -> Packing | None:
        """The least overload on these hosts. None if the hard limits cannot be kept."""
        if self.problem.spec.moves is not None:
            return self._from_today(kinds)
        start = self._first._started(kinds, None).host if self._first else None
        state = self._started(kinds, start)
        squeezed = _complete(state) is None
        if squeezed:
            if (tight := self.by_hard_limits(kinds)) is None:
                return None
            state = self._started(kinds, tight.host)
        if squeezed or not self.is_rule:
            passes = 2 * PASSES if len(self.problem) <= SCENARIOS.small_fleet else PASSES
            for _ in range(passes + squeezed):
                self._improve(state)
        return _complete(state)

    def shaken(self, packing: Packing, margin: float) -> Packing:
        """Search on overload itself, again and again emptying some places and refilling them.

        Among a few large workloads, the packing with the least excess can just miss the risk
        where another keeps it.
        """
        problem, limit = self.problem, self.problem.spec.risk
        model = CostModel.of(problem.scenarios * (margin / FULL), problem.demand.weights, 0)
        model = model._replace(max_overload=RISK.unevenness * limit)
        random, best, lowest = np.random.default_rng(0), packing, np.inf
        for shake in range(SHAKES):
            order = random.permutation(len(problem))
            state = self._empty(model, packing.kinds)
            kept = order[random.integers(3, 9) if shake else 0 :]
            kernel.insert(model, self.limits, state, kept, kernel.GIVEN, best.host, 0.0)
            self._insert(model, state, order[: len(order) - len(kept)], LEAST_EXCESS)
            if (found := _complete(state)) is None:
                continue
            kernel.swap(model, self.limits, state, order, 0.0)
            self._insert(model, state, order, LEAST_EXCESS)
            by_host = state.cost / state.capacity
            if risk.holds(by_host[found.used], limit):
                return found
            if by_host.sum() < (1 + WANDER) * lowest:
                best, lowest = found, min(lowest, by_host.sum())
        return best

    def by_least_requested(self, kinds: np.ndarray, seed: int) -> Packing | None:
        """As an ordinary scheduler does: in any order, each to the host with least requested."""
        problem = self.problem
        requests = np.maximum(problem.demand.cpu_request, IDLE * problem.largest_cpu)
        model = CostModel.of(requests[:, None], np.zeros(1), 1)
        state = self._empty(model, kinds)
        order = np.random.default_rng(seed).permutation(len(problem))
        kernel.insert_on_least_loaded(model, self.limits, state, order)
        return _complete(state)

    def obeys_rule(self, packing: Packing) -> bool:
        """Whether the rule's sizes fit on every host."""
        return bool(self._started(packing.kinds, packing.host).cost.max() <= FULL)

    def _from_today(self, kinds: np.ndarray) -> Packing | None:
        home = homes(self.problem, kinds)
        state = self._started(kinds, np.where(home < len(kinds), home, NOWHERE), home)
        if _complete(state) is None:
            return None
        for toll in TOLLS:
            self._improve(state, toll * float(state.cost.mean()))
        return _complete(state)

    def _started(
        self, kinds: np.ndarray, start: np.ndarray | None, home: np.ndarray | None = None
    ) -> State:
        """Workloads go where `start` says if they fit there, and the rest to their best hosts."""
        state = self._empty(self.model, kinds, home)
        if start is not None:
            kernel.insert(self.model, self.limits, state, self.order, kernel.GIVEN, start, 0.0)
        waiting = self.order[state.host[self.order] == NOWHERE]
        self._insert(self.model, state, waiting, self._choice)
        return state

    def _improve(self, state: State, toll: float = 0.0) -> None:
        if not self.is_rule:
            kernel.swap(self.model, self.limits, state, self._swapped, toll)
        self._insert(self.model, state, self.order, self._choice, toll)

    def by_hard_limits(self, kinds: np.ndarray) -> Packing | None:
        """A packing that ignores CPU use: evenly if that works, or else by first fit."""
        room = np.maximum(self.problem.room[kinds].mean(axis=0), 1e-9)
        share = self.need / room
        order = self._in_order(share.sum(axis=1))
        for columns, choice in ((share, LOWEST_LEVEL), (0 * share, FIRST_FIT)):
            model = CostModel.of(columns, np.zeros(share.shape[1]), share.shape[1])
            state = self._empty(model, kinds)
            self._insert(model, state, order, choice)
            if (packing := _complete(state)) is not None:
                return packing
        return None

    @property
    def _choice(self) -> int:
        return LOWEST_LEVEL if self.is_rule else LEAST_EXCESS

    @cached_property
    def _swapped(self) -> np.ndarray:
        count = max(MIN_SWAPPED, int(SWAPPED_SHARE * len(self.size)))
        return np.argsort(-self.size, kind="stable")[:count]

    def _in_order(self, size: np.ndarray) -> np.ndarray:
        """Largest first, after those with the least choice of host."""
        crowd = np.zeros(len(size))
        for rows in self.problem.anti_affinity:
            crowd[rows] = np.maximum(crowd[rows], len(rows))
        hosts_at_least = max(size.sum(), crowd.max())
        size = np.maximum(size, crowd / max(hosts_at_least, 1) * (crowd > hosts_at_least / 2))
        return np.lexsort((-size, self.problem.eligible.sum(axis=1)))

    def _insert(
        self, model: CostModel, state: State, order: np.ndarray, choice: int, toll: float = 0.0
    ) -> None:
        kernel.insert(model, self.limits, state, order, choice, state.host, toll)

    def _empty(self, model: CostModel, kinds: np.ndarray, home: np.ndarray | None = None) -> State:
        nowhere = np.full(len(self.problem), NOWHERE)
        capacity = self.problem.cpu[kinds].astype(np.float32)
        empty = soft_excess(-capacity, model.softness * capacity)
        return State(
            kind=np.ascontiguousarray(kinds),
            capacity=capacity,
            free=np.tile(self.problem.room[kinds], self.problem.hours.shape[1]) * (1 + 1e-9),
            load=np.zeros((len(kinds), model.columns.shape[1]), np.float32),
            cost=empty * (not model.sizes and not model.max_overload),
            residents=np.zeros(len(kinds), int),
            host=nowhere.copy(),
            home=nowhere if home is None else home,
            moves_left=np.array([self.problem.spec.moves or 0]),
        )


def _complete(state: State) -> Packing | None:
    return None if (state.host == NOWHERE).any() else Packing(state.kind, state.host)


def _model(problem: Problem, policy: Predicted | Requests) -> tuple[CostModel, np.ndarray]:
    """The policy's footprint for the kernel, and one size for each workload to order them by."""
    demand, largest = problem.demand, problem.largest_cpu
    model = policy.footprint(problem.as_scenarios).cost_model()
    columns, sizes = model.columns.copy(), model.sizes
    model = model._replace(columns=columns)
    if not sizes:
        np.clip(columns, IDLE * largest[:, None], largest[:, None], out=columns)
        mean = columns @ model.weights
        variance = np.einsum("ij,ij,j->i", columns, columns, model.weights) - mean**2
        return model, mean + 2 * np.sqrt(np.maximum(variance, 0))
    if not isinstance(policy, Requests):
        columns[demand.unknown] = 0
        columns[demand.unknown, :sizes] = demand.cpu_reserve[demand.unknown, None]
    # What the rule finds too large for any host is cut down to the whole of one.
    columns[:, :sizes] = np.minimum(columns[:, :sizes], largest[:, None])
    wanted = np.linalg.norm(columns[:, sizes:], axis=1)
    swing = np.clip(largest - columns[:, 0], 0, wanted)
    columns[:, sizes:] *= (swing / np.maximum(wanted, 1e-12))[:, None]
    return model, np.maximum(columns[:, :sizes].max(axis=1), columns[:, 0] + swing)
