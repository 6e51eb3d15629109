"""Five definitions of fairness, which differ only in what counts as a tenant's whole share.

Each equalises tasks / (whole x weight). `demand` is one task's, and `capacity` is hosts x
resources, infinite where there is no limit.
"""

from typing import Literal, get_args

import numpy as np

Rule = Literal["tsf", "drf", "drfh", "cdrf", "cmmf"]
RULES: tuple[Rule, ...] = get_args(Rule)


def tasks_alone(demand: np.ndarray, capacity: np.ndarray) -> np.ndarray:
    """How many divisible tasks each host would run if it ran nothing else."""
    needed = demand > 0
    return (capacity[:, needed] / demand[needed]).min(axis=1, initial=np.inf)


def whole_share(
    rule: Rule, demand: np.ndarray, capacity: np.ndarray, allowed: np.ndarray, resource: int = 0
) -> float:
    """The number of tasks that makes a share of 1. `resource` is the one that CMMF counts."""
    if rule == "tsf":
        return float(tasks_alone(demand, capacity).sum())
    if rule == "cdrf":
        return float(tasks_alone(demand, capacity[allowed]).sum())
    counted = [resource] if rule == "cmmf" else slice(None)
    return float(tasks_alone(demand[counted], capacity[:, counted].sum(axis=0)[None])[0])
