"""The fewest, or cheapest, hosts on which a policy keeps the risk in its scenarios."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from slackwater.placement.pack import inventory, risk
from slackwater.placement.pack.packing import Packer, Packing
from slackwater.placement.pack.parameters import RISK
from slackwater.placement.pack.problem import Problem
from slackwater.placement.policies.footprint import FULL

USUAL_FILL = 0.95  # only a first guess at the count
PRECISION = 0.005  # of the count: a large fleet is not searched to the last host
MAX_TRADES = 12
# A least-loaded scheduler is tried on so many orders of arrival; among many workloads, on one.
ORDERS, MANY, UNMANAGED_PRECISION = 3, 500, 0.02
# A longer search pays when so few workloads fill their hosts to under this level.
FEW, NEAR_MISS = 32, 1.25


@dataclass(frozen=True, eq=False)
class Candidate:
    """A packing, and how full its hosts are at the risk, margin included."""

    packing: Packing
    level: float
    holds: bool


def judge(problem: Problem, packing: Packing, margin: float = 1.0) -> Candidate:
    """The scenarios must keep the risk on every host, and with the margin on nine in ten.

    The margin cannot lift a workload above its ceiling, nor above a whole host.
    """
    capacity = problem.cpu[packing.used_kinds, None]
    fill = lifted = packing.load(problem.scenarios) / capacity
    if margin > 1:
        ceiling = np.minimum(problem.demand.cpu_ceiling, problem.largest_cpu).astype(np.float32)

        def lift(rows: np.ndarray) -> np.ndarray:
            usage = problem.scenarios[rows]
            return np.clip(ceiling[rows, None], usage, np.float32(margin) * usage).sum(0, float)

        lifted = np.stack([lift(rows) for rows in packing.rows()]) / capacity
    weights, limit = problem.demand.weights, problem.spec.risk
    kept = risk.holds((fill > FULL) @ weights, limit)
    kept &= risk.holds((lifted > FULL) @ weights, limit, RISK.host_quantile)
    return Candidate(packing, risk.level(lifted, weights, limit), kept)


def by_rule_like(packer: Packer, plan: Packing) -> Packing | None:
    """The hosts that a rule fills if they come in the plan's mix, so that counts compare."""
    filled = packer.fill(np.resize(plan.used_kinds, len(packer.problem)))
    return filled or by_rule(packer, np.full(len(packer.problem.cpu), np.inf))


def by_rule(packer: Packer, available: np.ndarray) -> Packing | None:
    """The hosts that a rule fills by its own lights, whatever the risk."""
    problem = packer.problem
    ladders = inventory.ladders(problem, packer.by_request, available)
    filled = [packing for packing in map(packer.fill, ladders) if packing is not None]
    return min(filled, key=lambda packing: packing.cost(problem.spec.prices), default=None)


def on_hosts(packer: Packer, hosts: int, available: np.ndarray) -> Candidate | None:
    """The least overload on at most so many hosts. None if the hard limits cannot be kept."""
    if hosts < 1 or not available.any():
        return None
    ladders = inventory.ladders(packer.problem, packer.by_request, available)
    found = [_attempt(packer, ladder[:hosts], 1.0) for ladder in ladders]
    return min(filter(None, found), key=lambda candidate: candidate.level, default=None)


def fewest(
    packer: Packer, available: np.ndarray, margin: float = 1.0, precision: float = PRECISION
) -> Candidate | None:
    """The cheapest packing that holds; failing that, the best on all hosts, or None.

    A rule is never packed tighter than it would pack itself.
    """
    problem, prices = packer.problem, packer.problem.spec.prices
    found = []
    for ladder in inventory.ladders(problem, packer.by_request, available):
        least = inventory.fewest_conceivable(problem, ladder, packer.by_request)
        if packer.is_rule:
            if (own := packer.fill(ladder)) is None:
                continue
            least = max(least, len(own))
            if problem.spec.moves is None and (judged := judge(problem, own, margin)).holds:
                found.append(judged)
                continue
        if candidate := _shortest(packer, ladder, least, margin, precision):
            found.append(candidate)
    best = min(
        found, key=lambda c: (not c.holds, c.packing.cost(prices) * c.holds, c.level), default=None
    )
    if best and best.holds and not packer.is_rule and len(available) > 1:
        return _traded_down(packer, _pools_trimmed(packer, best, margin), available, margin)
    return best


def fewest_if_unmanaged(packer: Packer, plan: Packing, margin: float) -> int | None:
    """The hosts, in the plan's mix, that keep the risk where a least-loaded scheduler places all.

    It must hold for most orders of arrival. None if not even a host for each workload is enough.
    """
    problem = packer.problem

    def holds(count: int) -> bool:
        kinds, votes = np.resize(plan.used_kinds, count), []
        for seed in range(ORDERS if len(problem) <= MANY else 1):
            packing = packer.by_least_requested(kinds, seed)
            votes.append(packing is not None and judge(problem, packing, margin).holds)
            if 2 * votes.count(votes[-1]) > ORDERS:
                break
        return votes[-1]

    too_few, enough, most = len(plan) - 1, len(plan), len(problem) * len(set(plan.used_kinds))
    while not holds(enough):
        if enough >= most:
            return None
        too_few, enough = enough, min(max(enough + 1, int(1.4 * enough)), most)
    while enough - too_few > max(1, UNMANAGED_PRECISION * enough):
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if holds(middle) else (middle, enough)
    return enough


def _attempt(packer: Packer, kinds: np.ndarray, margin: float) -> Candidate | None:
    packing = packer.balance(kinds)
    if packing is None:
        return None
    problem, spec = packer.problem, packer.problem.spec
    candidate = judge(problem, packing, margin)
    free = not (packer.is_rule or spec.hosts or spec.moves is not None)
    if free and not candidate.holds and candidate.level < NEAR_MISS and len(problem) <= FEW:
        shaken = judge(problem, packer.shaken(packing, margin), margin)
        return shaken if shaken.holds else candidate
    return candidate


def _shortest(
    packer: Packer, ladder: np.ndarray, least: int, margin: float, precision: float
) -> Candidate | None:
    """Search the count, guided by how full each attempt was, in ever longer strides."""
    problem = packer.problem
    busy = margin * np.quantile(problem.scenarios.sum(axis=0), 1 - problem.spec.risk)
    count = 1 + int(np.searchsorted(problem.cpu[ladder].cumsum(), busy / USUAL_FILL))
    too_few, enough, best = least - 1, len(ladder) + 1, None
    stride = max(1, int(precision * count))
    while too_few + 1 < enough and not (
        best and best.holds and enough - too_few <= precision * enough
    ):
        count = min(max(count, too_few + 1), enough - 1)
        candidate = _attempt(packer, ladder[:count], margin)
        if candidate and packer.is_rule and not packer.obeys_rule(candidate.packing):
            candidate = replace(candidate, holds=False)
        suggested = math.ceil(count * min(candidate.level, 2)) if candidate else count
        if candidate and candidate.holds:
            enough, best = count, candidate
            count = min(suggested, count - stride)
        else:
            too_few, best = count, best if best and best.holds else candidate or best
            count = max(suggested, count + stride)
        if too_few >= least and enough <= len(ladder):
            count = (too_few + enough) // 2
        stride *= 2
    return best


def _pools_trimmed(packer: Packer, best: Candidate, margin: float) -> Candidate:
    """A ladder serves all pools in step, so the one that packs worst leaves the others too large.

    A pool here is the types that the same workloads can use.
    """
    problem = packer.problem
    pools, pool_of = np.unique(problem.eligible, axis=1, return_inverse=True)
    for pool in range(pools.shape[1]) if pools.shape[1] > 1 else ():
        stride, rising = 1, True
        while stride:
            kinds = best.packing.used_kinds
            own = np.flatnonzero(pool_of.ravel()[kinds] == pool)
            fewer, found = np.delete(kinds, own[-stride:]), None
            if stride <= len(own) and len(fewer) >= inventory.fewest_conceivable(
                problem, fewer, packer.by_request
            ):
                found = _attempt(packer, fewer, margin)
            if found and found.holds:
                best = found
            else:
                rising = False
            stride = 2 * stride if rising else stride // 2
    return best


def _traded_down(
    packer: Packer, best: Candidate, available: np.ndarray, margin: float
) -> Candidate:
    """Drop single hosts, or trade them for cheaper ones, for as long as the risk holds."""
    refused: set[tuple[int, int | None]] = set()
    for _ in range(MAX_TRADES):
        kinds = best.packing.kinds
        trade = next((t for t in _trades(packer, kinds, available) if t[0] not in refused), None)
        if trade is None:
            break
        candidate = _attempt(packer, trade[1], margin)
        if candidate and candidate.holds:
            best = candidate
        else:
            refused.add(trade[0])
    return best


def _trades(
    packer: Packer, kinds: np.ndarray, available: np.ndarray
) -> Iterator[tuple[tuple[int, int | None], np.ndarray]]:
    """Each (type given up, type taken) with the hosts that result, the largest saving first."""
    problem, prices = packer.problem, packer.problem.spec.prices
    unused = np.flatnonzero(np.bincount(kinds, minlength=len(prices)) < available).tolist()
    savings = {
        (old, new): prices[old] - (0 if new is None else prices[new])
        for old in np.unique(kinds).tolist()
        for new in [None, *unused]
    }
    for old, new in sorted((t for t in savings if savings[t] > 0), key=lambda t: -savings[t]):
        traded = np.delete(kinds, np.flatnonzero(kinds == old)[-1])
        traded = traded if new is None else np.append(traded, new)
        if len(traded) >= inventory.fewest_conceivable(problem, traded, packer.by_request):
            yield (old, new), traded
