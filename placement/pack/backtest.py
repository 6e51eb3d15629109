"""Rolling-origin backtests: what was planned at past origins, and what then happened."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from slackwater.bundle.as_of import Bundle
from slackwater.core.backtest.splits import Fold, folds
from slackwater.core.progress import track
from slackwater.placement.pack import risk, search
from slackwater.placement.pack.by_engine import packer_for
from slackwater.placement.pack.packing import Packer, Packing
from slackwater.placement.pack.parameters import RISK
from slackwater.placement.pack.problem import Problem
from slackwater.placement.pack.realized_load import FoldOutcome, RealizedLoad
from slackwater.placement.pack.spec import DEFAULT_POLICY, PlanSpec

RULES = ("request", "peak", "percentile")  # what people use today
TRIAL_PRECISION = 0.1  # a trial measures a margin, for which any near count will do


@dataclass(frozen=True, eq=False)
class FoldResult:
    """How today's rules would have fared from one origin, and the main policy without a margin.

    On a fixed count the main policy needs no trial, and stands among the rules.
    """

    origin_s: int
    realized: dict[str, RealizedLoad] = field(default_factory=dict)
    trial: risk.CalibrationFold | None = None

    def until(self, now_s: int) -> "FoldResult":
        realized = {policy: load.until(now_s) for policy, load in self.realized.items()}
        return FoldResult(self.origin_s, realized, self.trial and self.trial.until(now_s))


def rules_for(problem: Problem) -> tuple[str, ...]:
    """A size that a table states has no percentiles."""
    return RULES[:2] if problem.demand.exact else RULES


def known_at(results: list[FoldResult], now_s: int) -> list[FoldResult]:
    """The folds as far as they had run at that moment. Nothing else may steer a plan made then."""
    cut = (result.until(now_s) for result in results)
    return [r for r in cut if any(len(load.times_s) for load in r.realized.values())]


def outcomes(bundle: Bundle, spec: PlanSpec) -> Iterator[FoldOutcome]:
    """The latest first. Each holds arrays of readings, so none is kept here."""

    def pose(fold: Fold) -> FoldOutcome | None:
        if not len(fold.fleet.window(fold.cut, fold.fleet.steps).segments):
            return None
        problem = Problem.of(bundle.as_of(fold.origin.timestamp()), spec)
        return FoldOutcome(problem, fold) if len(problem) else None

    fleet = bundle.fleet
    stride_s = (fleet.end_s - fleet.start_s) // RISK.origins_in_history
    count = 1 if fleet.stated.all() else RISK.folds  # stated sizes leave no margin to calibrate
    return filter(None, map(pose, folds(fleet, spec.horizon_s, count, stride_s=stride_s)))


def run_folds(bundle: Bundle, spec: PlanSpec) -> list[FoldResult]:
    """The latest first, without those whose workloads the hosts could not have held."""
    return list(filter(None, track(map(_run, outcomes(bundle, spec)), "Backtests", RISK.folds)))


def _run(outcome: FoldOutcome) -> FoldResult | None:
    problem, spec = outcome.problem, outcome.problem.spec
    name = spec.policy or DEFAULT_POLICY
    if not (candidate := _answer(packer_for(problem, name))):
        return None
    packings = {
        rule: _as_used_today(packer_for(problem, rule), candidate.packing)
        for rule in rules_for(problem)
        if rule != name
    }
    realized = {rule: outcome.on(packing) for rule, packing in packings.items() if packing}
    origin_s = outcome.future.start_s
    if spec.hosts:
        return FoldResult(origin_s, realized | {name: outcome.on(candidate.packing)})
    if problem.demand.exact:
        return FoldResult(origin_s, realized)
    return FoldResult(origin_s, realized, _trial(outcome, candidate))


def _trial(outcome: FoldOutcome, candidate: search.Candidate) -> risk.CalibrationFold:
    """A trial measures how hosts stray from their scenarios, and not a surge of arrivals, which is
    in the next forecast of their total. So newcomers count only up to the total planned for."""
    problem, real = outcome.problem, outcome.on(candidate.packing)
    planned = problem.busy_total(np.ones(len(problem), bool))
    surge = np.maximum(real.load.sum(axis=0) - planned, 0)
    surge = np.minimum(surge / np.maximum(real.of_newcomers.sum(axis=0), 1e-9), 1)
    fill = (real.load - surge * real.of_newcomers) / real.capacity
    return risk.CalibrationFold(candidate.level, fill, real.times_s)


def _answer(packer: Packer) -> search.Candidate | None:
    """The question's answer by one policy, on working hosts alone and without a margin."""
    spec, available = packer.problem.spec, packer.problem.spec.stock
    if spec.hosts:
        return search.on_hosts(packer, spec.hosts - spec.spare, available)
    return search.fewest(packer, available, 1.0, TRIAL_PRECISION)


def _as_used_today(packer: Packer, plan: Packing) -> Packing | None:
    """A rule on the question's fixed count, or else on as many hosts as it fills."""
    if packer.problem.spec.hosts:
        candidate = _answer(packer)
        return candidate.packing if candidate else None
    return search.by_rule_like(packer, plan)
