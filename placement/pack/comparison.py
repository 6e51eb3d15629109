"""Every policy side by side: hosts against risk on unseen days."""

from dataclasses import replace

import numpy as np
import polars as pl

from slackwater.bundle.as_of import Bundle
from slackwater.core.errors import NotApplicable
from slackwater.core.progress import track
from slackwater.placement.pack import inventory, search
from slackwater.placement.pack.backtest import outcomes
from slackwater.placement.pack.by_engine import packer_for
from slackwater.placement.pack.packing import Packer, Packing
from slackwater.placement.pack.problem import Problem
from slackwater.placement.pack.spec import DEFAULT_POLICY, PlanSpec
from slackwater.placement.policies.footprint import Footprint
from slackwater.placement.policies.placements._predicted import Predicted
from slackwater.predictors.demand.bootstrap import busy_steps
from slackwater.predictors.demand.parameters import SCENARIOS
from slackwater.predictors.demand.scenarios import DemandScenarios

COMPARED = (
    *("joint", "max", "n-sigma", "overcommit", "peak", "percentile"),
    *("period-aware", "request", "windows"),
)
ORACLE = "oracle"
# Host counts on the curves, as multiples of what the default needs without a margin.
MULTIPLES = (0.8, 0.9, 0.95, 1.0, 1.05, 1.1, 1.2, 1.4)
HARD_BOUND = 0.9  # memory or the like binds if it alone takes this share of the hosts


def curves(bundle: Bundle, spec: PlanSpec) -> pl.DataFrame:
    """Each policy's overload in the latest fold, at a range of host counts and at its own.

    Where memory or the like binds, all policies would look the same, so it is left out. They
    differ in how they size a workload from its readings, so only the known workloads are compared.
    """
    if bundle.fleet.stated.all():
        raise NotApplicable("policies differ in how they size readings, and the trace has none")
    spec = replace(spec, hosts=None, moves=None, spare=0, policy=None, arrivals=False)
    if not (outcome := next(outcomes(bundle, spec), None)):
        raise NotApplicable("comparing policies takes more than three days of readings")
    problem = outcome.problem
    if np.isnan(problem.demand.cpu_peak).all():
        raise NotApplicable("policies differ in how they size CPU, and no reading has any")
    default = _default(problem)
    least = inventory.fewest_conceivable(problem, default.packing.kinds, by_request=False)
    if cpu_only := least > max(1, HARD_BOUND * len(default.packing)):
        types = [replace(kind, memory=None, workloads=None) for kind in spec.types]
        lifted = replace(spec, types=types, requests=None, replicas_per_host=0, anti_affinity=())
        problem = replace(problem, spec=lifted)
        default = _default(problem)
    ladder = np.resize(default.packing.used_kinds, len(problem))  # more hosts in the same mix
    counts = _counts(len(default.packing), problem, ladder)
    rows = []
    for name in track([*COMPARED, ORACLE], "Policies"):
        oracle = Packer(problem, _Oracle(outcome.usage), False) if name == ORACLE else None
        packer = oracle or packer_for(problem, name)
        packings: list[tuple[bool, Packing | None]] = [
            (False, packer.balance(ladder[:count])) for count in counts
        ]
        if packer.is_rule:
            packings.append((True, search.by_rule_like(packer, default.packing)))
        for own, packing in packings:
            if packing is not None:
                figures = outcome.on(packing).figures()
                kept = {key: figures[key] for key in ("hosts", "overload", "unserved")}
                rows.append({"policy": name, "own_count": own, "cpu_only": cpu_only, **kept})
    return pl.DataFrame(rows).unique(["policy", "own_count", "hosts"], maintain_order=True)


def _default(problem: Problem) -> search.Candidate:
    unlimited = np.full(len(problem.cpu), np.inf)
    if found := search.fewest(packer_for(problem, DEFAULT_POLICY), unlimited):
        return found
    raise NotApplicable("the workloads of the backtest do not fit these hosts")


def _counts(needed: int, problem: Problem, ladder: np.ndarray) -> list[int]:
    """Where memory or the like forbids fewer hosts, the range begins there."""
    least = inventory.fewest_conceivable(problem, ladder, by_request=False)
    counts = {round(needed * multiple) for multiple in MULTIPLES} | {needed - 1, needed + 1}
    return sorted({min(max(count, least), len(ladder)) for count in counts})


class _Oracle(Predicted):
    """The default policy, given the very days on which it is scored."""

    def __init__(self, usage: np.ndarray) -> None:
        self._usage = usage

    def footprint(self, demand: DemandScenarios) -> Footprint:
        even = np.full(self._usage.shape[1], 1 / self._usage.shape[1])
        steps, weights = busy_steps(self._usage, even, 2 * SCENARIOS.draws)
        return Footprint(self._usage[:, steps], weights)
