"""A plan by node pool, and the nodes that an autoscaler would keep in each from hour to hour."""

from collections import Counter, defaultdict

import numpy as np
import polars as pl

from slackwater.core.kubernetes import DEFAULT_POOL, parse_container
from slackwater.core.units import HOUR, WEEK
from slackwater.placement.pack.planner import Plan
from slackwater.placement.pack.problem import Problem
from slackwater.placement.policies.footprint import FULL
from slackwater.predictors.demand.demand import RESIDENT
from slackwater.predictors.demand.scenarios import scenarios

ORDERS = 20  # in which pods may reach a scheduler


def by_pool(plan: Plan, hosts: pl.DataFrame) -> pl.DataFrame:
    """Rows of `plan_pools`; none unless there are pools or pods. `hosts` are today's."""
    problem, packing, spec = plan.problem, plan.packing, plan.problem.spec
    pods = any(map(parse_container, plan.workloads))
    if not (pods or any(kind.pool for kind in spec.types)):
        return pl.DataFrame()
    pools = np.array([kind.pool or DEFAULT_POOL for kind in spec.types], object)
    replaced = any(kind.pool for kind in spec.types)
    today = Counter((replaced and pool) or DEFAULT_POOL for pool in hosts["pool"])
    present, rows = _present(problem), []
    for pool in sorted(set(pools)):
        kinds = packing.used_kinds[pools[packing.used_kinds] == pool]
        own = np.flatnonzero(pools[packing.kinds[packing.host]] == pool)
        spares = int((pools[plan.spares] == pool).sum())
        row = {"pool": pool, "hosts_today": today.get(pool), "hosts": len(kinds) + spares}
        row |= {"spare_hosts": spares, "workloads": int(problem.demand.named[own].sum())}
        if pods:
            needed = _nodes_needed(problem, own, present[own], kinds)
            if spec.requests:  # the plan's own placement shows that no more are needed
                needed = np.minimum(
                    needed,
                    packing.load(present * 1.0)[pools[packing.used_kinds] == pool]
                    .astype(bool)
                    .sum(axis=0),
                )
            busiest = own[present[own, np.lexsort((present[own].sum(axis=0), needed))[-1]]]
            row |= {
                "min_nodes": int(needed.min()),
                "max_nodes": max(int(needed.max()), _unaided(problem, busiest, kinds)) + spares,
                "node_hours": needed.mean() * spec.horizon_s / HOUR,
            }
        rows.append(row)
    return pl.DataFrame(rows)


def _present(problem: Problem) -> np.ndarray:
    """Pods x hours of the last week: whether it would be there if that hour came again."""
    demand = problem.demand
    usage = demand.usage[:, -WEEK // demand.step_s :]
    there = scenarios(0 * usage + 1, demand.step_s) > 0
    there[np.isnan(demand.cpu_peak)] = True
    # Of those that stand for arrivals, as many are there as their share of that step says.
    passing = np.flatnonzero((demand.roles != RESIDENT) & (demand.cpu_peak > 0))
    turn = np.arange(len(passing))[:, None] / max(len(passing), 1)
    there[passing] = usage[passing] > turn * demand.cpu_peak[passing, None]
    read = demand.reported[-usage.shape[1] :]
    there = there[:, read] if read.any() else there
    starts = np.arange(0, there.shape[1], max(HOUR // demand.step_s, 1))
    return np.logical_or.reduceat(there, starts, axis=1)


def _nodes_needed(
    problem: Problem, rows: np.ndarray, present: np.ndarray, kinds: np.ndarray
) -> np.ndarray:
    """For each hour, by first fit decreasing on requests, with the plan's types in their turn."""
    if not len(rows):
        return np.zeros(present.shape[1], int)
    patterns, hour_of = np.unique(present, axis=1, return_inverse=True)
    largest = problem.room[kinds].max(axis=0)
    need = np.minimum(problem.admitted_need[rows], largest)
    sets = defaultdict(list)
    apart: dict[int, list[np.ndarray]] = defaultdict(list)  # the nodes that each set has taken
    for number, members in enumerate(problem.anti_affinity):
        for row in members:
            sets[row].append(number)
    kinds = kinds[np.argsort(-problem.room[kinds, -1], kind="stable")]
    hours = np.arange(patterns.shape[1])
    free = np.repeat(problem.room[kinds].T[:, None] * FULL, len(hours), axis=1)
    used = np.zeros(free.shape[1:], bool)  # hours x nodes
    for n in np.argsort(-(need / np.maximum(largest, 1e-9)).max(axis=1), kind="stable"):
        fits = (free >= need[n, :, None, None]).all(axis=0) & problem.eligible[rows[n], kinds]
        for taken in (nodes for number in sets[rows[n]] for nodes in apart[number]):
            fits[hours[taken >= 0], taken[taken >= 0]] = False
        if not fits.any(axis=1)[patterns[n]].all():
            kinds = np.r_[kinds, kinds[problem.eligible[rows[n], kinds].argmax()]]
            free = np.dstack(
                [free, np.repeat(problem.room[kinds[-1], :, None] * FULL, len(hours), 1)]
            )
            fits, used = np.c_[fits, hours >= 0], np.c_[used, hours < 0]
        node = (fits + (fits & used).astype(np.int8)).argmax(axis=1)
        at = hours[patterns[n]], node[patterns[n]]
        free[:, *at] -= need[n, :, None]
        used[at] = True
        for number in sets[rows[n]]:
            apart[number].append(np.where(patterns[n], node, -1))
    return used.sum(axis=1)[hour_of.ravel()]


def _unaided(problem: Problem, rows: np.ndarray, kinds: np.ndarray) -> int:
    """The most nodes that these pods come to, in random orders, starting from the plan's.

    As kube-scheduler does, each takes the emptiest node. One that fits none has a node added.
    """
    if not len(rows):
        return len(kinds)
    orders = np.random.default_rng(0).permuted(np.tile(rows, (ORDERS, 1)), axis=1)
    need = np.minimum(problem.admitted_need, problem.room[kinds].max(axis=0))
    kind, every = np.tile(kinds, (ORDERS, 1)), np.arange(ORDERS)
    room = np.maximum(problem.room[kind].transpose(2, 0, 1), 1e-9)  # resources x orders x nodes
    free, counts = room * FULL, np.full(ORDERS, len(kinds))
    for pods in orders.T:
        if counts.max() == kind.shape[1]:  # places for nodes to come
            kind, room = np.c_[kind, kind[:, :8]], np.dstack([room, room[..., :8]])
            free = np.dstack([free, np.full_like(room[..., :8], -1)])[..., : kind.shape[1]]
        left = free - need[pods].T[..., None]
        fits = (left >= 0).all(axis=0) & problem.eligible[pods[:, None], kind]
        node = np.where(fits, left[0] / room[0] + left[-1] / room[-1], -1).argmax(axis=1)
        for order in np.flatnonzero(~fits.any(axis=1)):
            node[order], new = counts[order], kinds[problem.eligible[pods[order], kinds].argmax()]
            kind[order, node[order]], counts[order] = new, counts[order] + 1
            room[:, order, node[order]] = np.maximum(problem.room[new], 1e-9)
            free[:, order, node[order]] = problem.room[new] * FULL
        free[:, every, node] -= need[pods].T
    return int(counts.max())
