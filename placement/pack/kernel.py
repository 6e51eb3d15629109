"""The hot loops of every policy: putting workloads on hosts, moving them, and swapping pairs."""

import heapq
from typing import NamedTuple

import numba
import numpy as np

from slackwater.placement.policies.footprint import (
    FIRST_FIT,
    FULL,
    LOWEST_LEVEL,
    SMALLEST_RISE,
    CostModel,
    compiled,
    host_cost,
    preference,
)

NOWHERE = -1
GIVEN = -1  # as a choice of host
# A workload tries every host, and every partner for a swap, unless they are more than the first
# number. Then it tries the second number of them, so that time is linear in the fleet.
ALL_HOSTS, SOME_HOSTS = 64, 20
ALL_PARTNERS, SOME_PARTNERS = 256, 64
_preference = numba.njit(inline="always")(preference)


class Limits(NamedTuple):
    """What may never be broken. The sets to keep apart are two lists of lists, end to end."""

    need: np.ndarray  # workloads x resources
    eligible: np.ndarray  # workloads x host types
    set_start: np.ndarray
    sets: np.ndarray  # each workload's sets
    member_start: np.ndarray
    members: np.ndarray  # each set's workloads


class State(NamedTuple):
    """A placement in the making. A workload away from its `home` uses up one of `moves_left`."""

    kind: np.ndarray
    capacity: np.ndarray
    free: np.ndarray
    load: np.ndarray
    cost: np.ndarray
    residents: np.ndarray
    host: np.ndarray
    home: np.ndarray
    moves_left: np.ndarray


@compiled
def _shift(model: CostModel, limits: Limits, state: State, row: int, host: int, sign: int) -> None:
    """Add a workload to a host, or with a sign of -1 take it off."""
    load, columns = state.load[host], model.columns[row]
    for s in range(len(load)):
        load[s] += np.float32(sign) * columns[s]
    for r in range(limits.need.shape[1]):
        state.free[host, r] -= sign * limits.need[row, r]
    state.cost[host] = host_cost(model, load, model.zeros, model.zeros, state.capacity[host])
    state.residents[host] += sign
    state.host[row] = host if sign > 0 else NOWHERE
    state.moves_left[0] -= sign * _away(state.home[row], host)


@compiled
def _away(home: int, host: int) -> int:
    return int(home != NOWHERE and home != host)


@compiled
def _bar(limits: Limits, state: State, row: int, barred: np.ndarray, ignored: int) -> None:
    """Mark with `row` the hosts of the workloads that it must avoid. The last mark is a spare."""
    for s in range(limits.set_start[row], limits.set_start[row + 1]):
        group = limits.sets[s]
        for m in range(limits.member_start[group], limits.member_start[group + 1]):
            if limits.members[m] != ignored:
                barred[state.host[limits.members[m]]] = row


@compiled
def _alike(model: CostModel, limits: Limits, row: int, other: int) -> bool:
    """Whether `row` fits nowhere that `other` did not."""
    return bool(
        limits.set_start[other] == limits.set_start[other + 1]
        and np.array_equal(model.columns[row], model.columns[other])
        and np.array_equal(limits.need[row], limits.need[other])
        and np.array_equal(limits.eligible[row], limits.eligible[other])
    )


@compiled
def insert(
    model: CostModel,
    limits: Limits,
    state: State,
    order: np.ndarray,
    choice: int,
    given: np.ndarray,
    toll: float,
) -> None:
    """Put each workload, in order, on its best host; one that has a host may move.

    A move from home must gain more than `toll`. A workload that fits nowhere stays unplaced.
    """
    need, free, cost, capacity = limits.need, state.free, state.cost, state.capacity
    eligible, kind, residents = limits.eligible, state.kind, state.residents
    hosts = len(capacity)
    barred = np.full(hosts + 1, NOWHERE)
    cursor, most = 0, SOME_HOSTS if hosts > ALL_HOSTS and choice != SMALLEST_RISE else ALL_HOSTS
    for position, row in enumerate(order):
        current, home = state.host[row], state.home[row]
        if choice == FIRST_FIT and position:  # hosts that were too full for its like still are
            previous = order[position - 1]
            cursor = max(state.host[previous], 0) if _alike(model, limits, row, previous) else 0
        if current != NOWHERE:
            _shift(model, limits, state, row, current, np.int64(-1))
        _bar(limits, state, row, barred, row)
        best, lowest, seen = NOWHERE, 1e30, 0
        own = given[row] if choice == GIVEN else current
        for turn in range(-1, 0 if choice == GIVEN else hosts):
            host = own if turn < 0 else (cursor + turn) % hosts
            if host == NOWHERE or barred[host] == row or not eligible[row, kind[host]]:
                continue
            fits = _away(home, host) <= state.moves_left[0]
            for r in range(need.shape[1]):
                fits &= need[row, r] <= free[host, r]
            if not fits or (choice == SMALLEST_RISE and best != NOWHERE and not residents[host]):
                continue
            after = host_cost(
                model, state.load[host], model.columns[row], model.zeros, capacity[host]
            )
            if choice in (FIRST_FIT, SMALLEST_RISE) and after > FULL:
                continue
            score = _preference(choice, cost[host], after)
            score += toll * _away(home, host)
            if score < lowest:
                best, lowest = host, score
            seen += 1
            if choice == FIRST_FIT or seen > most:
                break
        if choice >= LOWEST_LEVEL and seen > most:
            cursor = host
        best = current if best == NOWHERE else best
        if best != NOWHERE:
            _shift(model, limits, state, row, best, np.int64(1))


@compiled
def insert_on_least_loaded(
    model: CostModel, limits: Limits, state: State, order: np.ndarray
) -> None:
    """Put each workload on the host with the lowest level of those that can take it, of them all.

    It stops at the first workload that fits nowhere.
    """
    barred = np.full(len(state.capacity) + 1, NOWHERE)
    emptiest = [(np.float32(0), host) for host in range(len(state.capacity))]
    for row in order:
        _bar(limits, state, row, barred, row)
        tried = []
        while emptiest and state.host[row] == NOWHERE:
            host = heapq.heappop(emptiest)[1]
            tried.append(host)
            fits = barred[host] != row and limits.eligible[row, state.kind[host]]
            for r in range(limits.need.shape[1]):
                fits &= limits.need[row, r] <= state.free[host, r]
            if fits:
                _shift(model, limits, state, row, host, np.int64(1))
        if state.host[row] == NOWHERE:
            return
        for host in tried:
            heapq.heappush(emptiest, (np.float32(state.cost[host]), host))


@compiled
def _may_replace(limits: Limits, state: State, row: int, other: int) -> bool:
    host = state.host[other]
    for r in range(limits.need.shape[1]):
        if limits.need[row, r] > state.free[host, r] + limits.need[other, r]:
            return False
    return limits.eligible[row, state.kind[host]]


@compiled
def swap(model: CostModel, limits: Limits, state: State, order: np.ndarray, toll: float) -> None:
    """Let each workload change places with whichever of the next in order lowers the cost most."""
    barred = np.full(len(state.capacity) + 1, NOWHERE)
    most = SOME_PARTNERS if len(order) > ALL_PARTNERS else ALL_PARTNERS
    for position, row in enumerate(order):
        here, mine = state.host[row], model.columns[row]
        best, lowest = NOWHERE, -1e-7 * state.capacity[here]
        for other in order[position + 1 : position + 1 + most]:
            there, theirs = state.host[other], model.columns[other]
            moves = _away(state.home[row], there) + _away(state.home[other], here)
            moves -= _away(state.home[row], here) + _away(state.home[other], there)
            if here == there or moves > state.moves_left[0]:
                continue
            if not (
                _may_replace(limits, state, row, other) and _may_replace(limits, state, other, row)
            ):
                continue
            change = toll * moves - state.cost[here] - state.cost[there]
            change += host_cost(model, state.load[here], theirs, mine, state.capacity[here])
            change += host_cost(model, state.load[there], mine, theirs, state.capacity[there])
            if change < lowest:
                barred[here] = barred[there] = NOWHERE
                _bar(limits, state, row, barred, other)
                welcome = barred[there] != row
                _bar(limits, state, other, barred, row)
                if welcome and barred[here] != other:
                    best, lowest = other, change
        if best != NOWHERE:
            there = state.host[best]
            _shift(model, limits, state, row, here, np.int64(-1))
            _shift(model, limits, state, best, there, np.int64(-1))
            _shift(model, limits, state, row, there, np.int64(1))
            _shift(model, limits, state, best, here, np.int64(1))
