"""How many of a plan's hosts each resource takes, and what steady growth makes of that."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from slackwater.core.resources import RESOURCES
from slackwater.core.tables.runways import PLAN_NEEDS
from slackwater.placement.pack.planner import Plan
from slackwater.placement.pack.problem import HARD_RESOURCES, UNLIMITED, sizes_by_request

QUARTERS_IN_YEAR = 4


def needs(plan: Plan) -> pl.DataFrame:
    """CPU's row also stands for CPU requests and the cap on workloads, which grow along with it."""
    problem, kinds = plan.problem, plan.packing.used_kinds
    by_request = sizes_by_request(plan.policy) or problem.spec.by_request
    room = problem.room[kinds].mean(axis=0)
    taken = len(kinds) * _fullest_pool(plan)
    hosts, offered = (dict(zip(HARD_RESOURCES, v.tolist(), strict=True)) for v in (taken, room))
    offered["cpu"] = float(np.mean([problem.spec.types[kind].cpu for kind in kinds]))
    by_use = plan.level * len(kinds)
    if sizes_by_request(plan.policy):
        hosts["cpu requests"] = float(problem.demand.cpu_request.sum()) / offered["cpu"]
    hosts["cpu"] = max(by_use, hosts["cpu requests"], hosts["workloads"])
    fullest = max(RESOURCES, key=hosts.__getitem__)
    if plan.binding in (*RESOURCES, *HARD_RESOURCES) and not problem.spec.hosts:
        # Where the count is above the total's, the rest is waste, and that grows too.
        wasteful = hosts[fullest] <= len(kinds) - 1
        hosts[fullest] = (
            len(kinds) - 1 + hosts[fullest] / len(kinds) if wasteful else hosts[fullest]
        )
    requests = {
        "cpu": hosts["cpu requests"] > by_use,
        "memory": by_request or not problem.spec.memory_held,
        "gpu": True,
    }
    rows = [
        {
            "resource": name,
            "per_host": offered[name] if offered[name] < UNLIMITED / len(kinds) else None,
            "hosts": hosts[name] if problem.spec.hosts else min(hosts[name], len(kinds)),
            "by_request": requests[name],
        }
        for name in RESOURCES
    ]
    return PLAN_NEEDS.conform(pl.DataFrame(rows))


def _fullest_pool(plan: Plan) -> np.ndarray:
    """The highest share of each hard resource that is taken in a pool. No other can help it out."""
    problem, packing, shares = plan.problem, plan.packing, []
    pools = np.array([kind.pool or "" for kind in problem.spec.types])
    for pool in np.unique(pools[packing.used_kinds]):
        kinds = packing.used_kinds[pools[packing.used_kinds] == pool]
        own = pools[packing.kinds[packing.host]] == pool
        need = problem.total_need(sizes_by_request(plan.policy), own)
        shares.append(need / np.maximum(problem.room[kinds].sum(axis=0), 1e-9))
    return np.max(shares, axis=0)


def growth(plan: Plan, rates: Sequence[float], quarters: int) -> pl.DataFrame:
    """Hosts in each quarter, if all demand grows at these rates a year."""
    working, prices = len(plan.packing), plan.problem.spec.prices
    needed, rows = needs(plan)["hosts"].to_numpy().max(), []
    for rate in dict.fromkeys(rates):
        for quarter in range(quarters + 1):
            grown = needed * (1 + rate) ** (quarter / QUARTERS_IN_YEAR)
            count = max(math.ceil(grown - 1e-6), working)
            cost = plan.packing.cost(prices) * count / working + prices[plan.spares].sum()
            rows.append(
                {
                    "rate": rate,
                    "quarter": quarter,
                    "hosts": count + len(plan.spares),
                    "cost": cost if plan.problem.spec.priced else None,
                    "backtested": False,
                }
            )
    return pl.DataFrame(rows)
