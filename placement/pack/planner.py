"""From a fleet's history and a question to a calibrated, backtested plan."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from slackwater.bundle.as_of import Bundle
from slackwater.core.backtest.selection import ranked
from slackwater.core.errors import NotApplicable
from slackwater.core.units import WEEK
from slackwater.placement.pack import infeasibility, inventory, risk, search
from slackwater.placement.pack.backtest import (
    RULES,
    FoldResult,
    known_at,
    outcomes,
    rules_for,
    run_folds,
)
from slackwater.placement.pack.by_engine import packer_for
from slackwater.placement.pack.packing import Packer, Packing
from slackwater.placement.pack.parameters import RISK
from slackwater.placement.pack.problem import HARD_RESOURCES, Problem, sizes_by_request
from slackwater.placement.pack.realized_load import RealizedLoad, overload_attribution
from slackwater.placement.pack.search import Candidate
from slackwater.placement.pack.spec import DEFAULT_POLICY, PlanSpec

# Sizes that a table states have no scenarios, and first fit decreasing packs them well.
EXACT_POLICY = "peak"


@dataclass(frozen=True, eq=False)
class Backtest:
    """The plan that the same procedure made at the latest origin, on the days that followed.

    `attribution` has each known workload's share of the demand that went unserved.
    """

    origin_s: int
    policy: str
    realized: RealizedLoad
    attribution: dict[str, float]


@dataclass(frozen=True, eq=False)
class Plan:
    """`spares` are the types of the empty standby hosts. `by_rule` is what today's rules fill, and
    `if_unmanaged` the working hosts that it takes where a least-loaded scheduler places all."""

    problem: Problem
    policy: str
    packing: Packing
    level: float
    margin: float
    spares: list[int]
    binding: str
    by_rule: dict[str, Packing]
    if_unmanaged: int | None
    folds: list[FoldResult]
    backtest: Backtest | None

    @property
    def workloads(self) -> np.ndarray:
        """All that are known, by the names that the trace gives them."""
        silence = self.problem.demand.silence
        return silence.filled.names[silence.known]


def make_plan(bundle: Bundle, spec: PlanSpec) -> Plan:
    """Place the known workloads, with room for others. Raises `NotApplicable` if that cannot be."""
    if bundle.fleet.stated.all() and not spec.policy:
        spec = replace(spec, policy=EXACT_POLICY)
    infeasibility.check_horizon(bundle.fleet, spec)
    problem = Problem.of(bundle, spec)
    infeasibility.check_room(problem, sizes_by_request(spec.policy or DEFAULT_POLICY))
    folds = run_folds(bundle, spec)
    backtest = _backtest(bundle, spec, folds)

    packers = _packers(problem)
    choice = _choose(packers, folds)
    packer, packing = packers[choice.policy], choice.candidate.packing
    if spec.requests and len(as_is := Problem.of(bundle, replace(spec, requests=None))):
        packers["request"] = packer_for(as_is, "request")
    by_rule = {rule: search.by_rule_like(packers[rule], packing) for rule in rules_for(problem)}
    return Plan(
        problem=problem,
        policy=choice.policy,
        packing=packing,
        level=choice.candidate.level,
        margin=choice.margin,
        spares=choice.spares,
        binding=_binding(packer, choice.candidate),
        by_rule={rule: filled for rule, filled in by_rule.items() if filled},
        if_unmanaged=(
            None if spec.hosts else search.fewest_if_unmanaged(packer, packing, choice.margin)
        ),
        folds=folds,
        backtest=backtest,
    )


def _backtest(bundle: Bundle, spec: PlanSpec, folds: list[FoldResult]) -> Backtest | None:
    """The policy and margin are chosen on the earlier folds, as far as they had run by then."""
    if not folds:
        return None
    origin_s = folds[0].origin_s
    outcome = next(o for o in outcomes(bundle, spec) if o.future.start_s == origin_s)
    try:
        choice = _choose(_packers(outcome.problem), known_at(folds[1:], origin_s))
    except NotApplicable:
        return None
    problem, packing = outcome.problem, choice.candidate.packing
    realized, attribution = outcome.on(packing), {}
    if realized.unserved:
        shares = overload_attribution(problem, packing, outcome.usage, realized.of_newcomers)
        named = problem.demand.named
        attribution = dict(zip(problem.names[named], shares[named].tolist(), strict=True))
    return Backtest(origin_s, choice.policy, realized, attribution)


class _Choice(NamedTuple):
    policy: str
    margin: float
    candidate: Candidate
    spares: list[int]


def _packers(problem: Problem) -> dict[str, Packer]:
    """The question's policy comes first."""
    names = (problem.spec.policy or DEFAULT_POLICY, *rules_for(problem))
    return {name: packer_for(problem, name) for name in dict.fromkeys(names)}


def _choose(packers: dict[str, Packer], folds: list[FoldResult]) -> _Choice:
    """The named policy's answer or, if the user named none, that of a rule which beat it."""
    name = next(iter(packers))
    demand, spec = packers[name].problem.demand, packers[name].problem.spec
    factor = 1.0
    if not (spec.hosts or demand.exact):
        trials = [fold.trial for fold in folds if fold.trial]
        factor = risk.margin(trials, spec.risk, demand.step_s, spec.horizon_s)
    best, spares = _with_spares(packers[name], factor)
    if spec.policy is None and spec.moves is None:
        # A rule's own record stands in for a margin, as far ahead as that record goes.
        tested_s = max((len(fold.trial.times_s) for fold in folds if fold.trial), default=0)
        proven = folds and spec.horizon_s <= max(tested_s * demand.step_s, WEEK)
        rule_factor = 1.0 if proven else factor
        for rule in _rules_that_won(folds, spec):
            rival, its_spares = _with_spares(packers[rule], rule_factor, own_count_only=True)
            if _better(rival, best, spec):
                name, factor, best, spares = rule, rule_factor, rival, its_spares
                if spec.hosts:  # the best comes first
                    break
    if best is None or not (best.holds or spec.hosts):
        raise NotApplicable(infeasibility.why_not(packers[name], best))
    return _Choice(name, factor, best, spares)


def _with_spares(
    packer: Packer, factor: float, own_count_only: bool = False
) -> tuple[Candidate | None, list[int]]:
    """The answer and its standby hosts. Hosts that must stand by are withheld from the work."""
    problem, spec = packer.problem, packer.problem.spec
    withheld, standing = np.zeros(len(spec.types)), spec.spare
    for _ in range(2 * len(withheld) + 1):
        available = np.maximum(spec.stock - withheld, 0)
        if spec.hosts:
            found = search.on_hosts(packer, spec.hosts - standing, available)
        elif own_count_only:
            packing = search.by_rule(packer, available)
            found = None if packing is None else search.judge(problem, packing, factor)
        else:
            found = search.fewest(packer, available, factor)
        if found is None:
            break
        spares, lacking = inventory.spares(problem, found.packing.used_kinds, spec.spare)
        if not lacking and len(found.packing) + len(spares) <= (spec.hosts or np.inf):
            return found, spares
        withheld[lacking] = spec.spare
        standing = max(standing, len(spares))
    return None, []


def _rules_that_won(folds: list[FoldResult], spec: PlanSpec) -> list[str]:
    """The rules that kept the risk in every fold, or on a fixed count beat the default in all."""

    def won(rule: str, fold: FoldResult) -> bool:
        if not (real := fold.realized.get(rule)) or real.turned_away > spec.risk:
            return False
        if spec.hosts:
            return real.unserved < RISK.clearly_less * fold.realized[DEFAULT_POLICY].unserved
        shallow = real.unserved <= RISK.depth * spec.risk
        return shallow and risk.holds(real.by_host, spec.risk, RISK.host_quantile)

    if spec.hosts and not folds:
        return []
    unserved = {
        rule: sum(fold.realized[rule].unserved for fold in folds)
        for rule in RULES
        if all(won(rule, fold) for fold in folds)
    }
    return ranked(unserved)


def _better(rival: Candidate | None, best: Candidate | None, spec: PlanSpec) -> bool:
    if rival is None or spec.hosts:
        return rival is not None
    if best is None or not best.holds:
        return rival.holds
    return rival.holds and rival.packing.cost(spec.prices) < best.packing.cost(spec.prices)


def _shares_taken(packer: Packer, packing: Packing) -> dict[str, float]:
    """How much of what these hosts offer the workloads take, whatever their CPU use."""
    room = packer.problem.room[packing.used_kinds].sum(axis=0)
    taken = packer.problem.total_need(packer.by_request) / np.maximum(room, 1e-9)
    crowd = max(map(len, packer.problem.anti_affinity), default=0) / len(packing)
    return dict(zip(HARD_RESOURCES, taken.tolist(), strict=True)) | {"separation": crowd}


def _binding(packer: Packer, best: Candidate) -> str:
    """What stands in the way of one host fewer."""
    shares, kinds = _shares_taken(packer, best.packing), best.packing.used_kinds
    if len(kinds) == 1:
        shares = {"cpu": best.level} | shares
    else:
        fewer = (np.delete(kinds, np.flatnonzero(kinds == kind)[-1]) for kind in np.unique(kinds))
        if any(packer.by_hard_limits(hosts) is not None for hosts in fewer):
            limited = packer.problem.spec.moves is not None
            return "moves" if limited and packer.balance(kinds[:-1]) is None else "cpu"
        if len(set(map(bytes, packer.problem.eligible[:, kinds]))) > 1:
            shares["host types"] = 0.5  # the cause, unless a resource is more than half taken
    return max(shares, key=lambda resource: shares[resource])
