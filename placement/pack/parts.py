"""What a plan's working hosts are for."""

import numpy as np

from slackwater.placement.pack.planner import Plan
from slackwater.placement.pack.problem import HARD_RESOURCES, sizes_by_request


def parts(plan: Plan) -> dict[str, int]:
    """The hosts, shared out by how much of them today's work, arrivals and the margin fill.

    Each goes by the resource of which it takes the largest share.
    """
    problem, kinds = plan.problem, plan.packing.used_kinds
    demand, by_request = problem.demand, sizes_by_request(plan.policy)
    offered = np.maximum(np.r_[problem.cpu[kinds].sum(), problem.room[kinds].sum(axis=0)], 1e-9)

    def taken(rows: np.ndarray) -> np.ndarray:
        return np.r_[problem.busy_total(rows), problem.total_need(by_request, rows)] / offered

    today, whole = taken(demand.named), taken(np.ones(len(problem), bool))
    spare = np.array([demand.margin.get(name, 0.0) for name in ("cpu", *HARD_RESOURCES)])
    expected = np.maximum(whole - spare / offered, today).max()
    hosts_for = len(kinds) / max(whole[0] * plan.margin, *whole, 1e-9)
    crowd = max(map(len, problem.anti_affinity), default=0)
    for_today = min(max(round(today.max() * hosts_for), crowd, int(today.any())), len(kinds))
    for_today = for_today if whole.any() else len(kinds)
    for_arrivals = max(round(expected * hosts_for) - for_today, 0)
    return {
        "hosts_for_today": for_today,
        "hosts_for_arrivals": for_arrivals,
        "hosts_for_margin": len(kinds) - for_today - for_arrivals,
    }
