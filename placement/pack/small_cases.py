"""How far each policy is from the optimum, on cases small enough to solve exactly."""

from collections.abc import Iterator, Sequence

import numpy as np

from slackwater.bundle.as_of import Bundle, TraceInputs
from slackwater.core.fleet import Fleet
from slackwater.core.hosts import HostType
from slackwater.core.silence import Silence
from slackwater.placement.pack import optimum, search
from slackwater.placement.pack.by_engine import packer_for
from slackwater.placement.pack.problem import Problem
from slackwater.placement.pack.spec import PlanSpec
from slackwater.predictors.demand import sizing
from slackwater.predictors.demand.demand import cpu_usage

CASE_HISTORY_DAYS = 14


def small_cases(
    bundle: Bundle, risk: float, sizes: Sequence[int], seed: int = 0
) -> Iterator[Problem]:
    """Seeded samples of the busier half's CPU series, on hosts so small that a few are needed."""
    silence = Silence.of(bundle.fleet)
    fleet = silence.filled.take(silence.known & ~bundle.fleet.too_new() & ~bundle.fleet.stated)
    fleet = fleet.window(fleet.steps - CASE_HISTORY_DAYS * fleet.steps_per_day, fleet.steps)
    usage = cpu_usage(fleet)
    busy = np.nan_to_num(sizing.percentile(usage))
    rows = np.argsort(-busy, kind="stable")[: max(len(fleet) // 2, *sizes)]
    rows = rows[busy[rows] > 0]
    random = np.random.default_rng(seed)
    for size in sizes if len(rows) > 1 else ():
        chosen = np.sort(random.choice(rows, min(size, len(rows)), replace=False))
        total = np.quantile(np.nansum(usage[chosen], axis=0), 1 - risk)
        cores = max(total / random.uniform(2, 5), sizing.percentile(usage[chosen], 0.99).max())
        sample = Fleet.of(
            {"cpu": usage[chosen]},
            start_s=fleet.start_s,
            step_s=fleet.step_s,
            cpu_request=fleet.request("cpu")[chosen],
        )
        yield Problem.of(
            type(bundle)(TraceInputs(fleet=sample)),
            PlanSpec([HostType(float(cores))], risk, arrivals=False),
        )


def distances(problem: Problem, policies: Sequence[str]) -> dict[str, int] | None:
    """The uncalibrated count of each policy and the `optimum`; None if that was not proved."""
    unlimited = np.full(1, np.inf)
    counts = {}
    for name in policies:
        found = search.fewest(packer_for(problem, name), unlimited)
        counts[name] = len(found.packing) if found and found.holds else len(problem)
    best = optimum.fewest_hosts(problem, min(counts.values()))
    return None if best is None else counts | {"optimum": best}


def against_optimum(cases: Sequence[dict[str, int]], policy: str) -> dict[str, float]:
    """Over cases from `distances`: hosts as a multiple of the optimum's, and how often equal."""
    hosts, best = (np.array([case[name] for case in cases]) for name in (policy, "optimum"))
    return {"ratio": float(hosts.sum() / best.sum()), "optimal": float(np.mean(hosts == best))}
