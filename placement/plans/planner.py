"""From a fleet's history and a question to a calibrated, backtested plan."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from slackwater.core.errors import NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.placement.plans import inventory, refusals, risk, search
from slackwater.placement.plans.backtest import Replay
from slackwater.placement.plans.packing import Packer, Packing
from slackwater.placement.plans.policies import DEFAULT_POLICY, POLICIES
from slackwater.placement.plans.problem import HARD_RESOURCES, Problem
from slackwater.placement.plans.question import Question
from slackwater.placement.plans.rehearsal import RULES, Rehearsal, margin, rehearse
from slackwater.placement.plans.search import Candidate

# On a fixed count a rule must leave clearly less unserved, so that luck does not pick it.
CLEARLY_LESS = 0.8


@dataclass(frozen=True, eq=False)
class Plan:
    """`workloads` are all that are alive, by the names that the trace gives them. `spares` are the
    types of the empty standby hosts. `by_rule` is what today's rules fill."""

    workloads: np.ndarray
    problem: Problem
    policy: str
    packing: Packing
    level: float
    margin: float
    spares: list[int]
    binding: str
    by_rule: dict[str, Packing]
    rehearsals: list[Rehearsal]

    @property
    def backtest(self) -> Replay | None:
        return self.rehearsals[0].replays.get(self.policy) if self.rehearsals else None


def make_plan(fleet: Fleet, question: Question) -> Plan:
    """Place the workloads that are alive at the end. Raises `NotApplicable` if that cannot be."""
    name = question.policy or DEFAULT_POLICY
    refusals.check_horizon(fleet, question)
    refusals.check_room(Problem.of(_alive(fleet), question), POLICIES.get(name).by_request)
    rehearsals = rehearse(fleet, question)

    today = _alive(fleet)  # only now, so that it is not in memory beside the folds
    problem = Problem.of(today, question)
    packers = {policy: Packer(problem, POLICIES.get(policy)) for policy in (name, *RULES)}
    choice = _choose(packers, name, rehearsals)
    packing = choice.candidate.packing
    binding = _binding(packers[choice.policy], choice.candidate)
    if question.requests and len(as_is := Problem.of(today, replace(question, requests=None))):
        packers["request"] = Packer(as_is, POLICIES.get("request"))
    by_rule = {rule: search.by_rule_like(packers[rule], packing) for rule in RULES}
    return Plan(
        workloads=today.names,
        problem=problem,
        policy=choice.policy,
        packing=packing,
        level=choice.candidate.level,
        margin=choice.margin,
        spares=choice.spares,
        binding=binding,
        by_rule={rule: filled for rule, filled in by_rule.items() if filled},
        rehearsals=rehearsals,
    )


class _Choice(NamedTuple):
    policy: str
    margin: float
    candidate: Candidate
    spares: list[int]


def _alive(fleet: Fleet) -> Fleet:
    alive = fleet.alive()
    return fleet if alive.all() else fleet.take(alive)


def _choose(packers: dict[str, Packer], name: str, rehearsals: list[Rehearsal]) -> _Choice:
    """The named policy's answer or, if the user named none, that of a rule which beat it."""
    problem, question = packers[name].problem, packers[name].problem.question
    factor = 1.0 if question.hosts else margin(rehearsals, problem)
    best, spares = _with_spares(packers[name], factor)
    if question.policy is None and question.moves is None:
        rule_factor = 1.0 if rehearsals else factor  # a rule's own record stands in for a margin
        for rule in _rules_that_won(rehearsals, question):
            rival, its_spares = _with_spares(packers[rule], rule_factor, own_count_only=True)
            if _better(rival, best, question):
                name, factor, best, spares = rule, rule_factor, rival, its_spares
    if best is None or not (best.holds or question.hosts):
        raise NotApplicable(refusals.why_not(packers[name], best))
    return _Choice(name, factor, best, spares)


def _with_spares(
    packer: Packer, factor: float, own_count_only: bool = False
) -> tuple[Candidate | None, list[int]]:
    """The answer and its standby hosts. Hosts that must stand by are withheld from the work."""
    problem, question = packer.problem, packer.problem.question
    withheld, standing = np.zeros(len(question.types)), question.spare
    for _ in range(2 * len(withheld) + 1):
        available = np.maximum(question.stock - withheld, 0)
        if question.hosts:
            found = search.on_hosts(packer, question.hosts - standing, available)
        elif own_count_only:
            packing = search.by_rule(packer, available)
            found = None if packing is None else search.judge(problem, packing, factor)
        else:
            found = search.fewest(packer, available, factor)
        if found is None:
            break
        spares, lacking = inventory.spares(problem, found.packing.used_kinds, question.spare)
        if not lacking and len(found.packing) + len(spares) <= (question.hosts or np.inf):
            return found, spares
        withheld[lacking] = question.spare
        standing = max(standing, len(spares))
    return None, []


def _rules_that_won(rehearsals: list[Rehearsal], question: Question) -> list[str]:
    """The rules that kept the risk in every fold, or on a fixed count beat the default in all."""

    def won(rule: str, rehearsal: Rehearsal) -> bool:
        if not (played := rehearsal.replays.get(rule)):
            return False
        if question.hosts:
            return played.unserved < CLEARLY_LESS * rehearsal.replays[DEFAULT_POLICY].unserved
        shallow = played.unserved <= risk.DEPTH * question.risk
        return shallow and risk.holds(played.by_host, question.risk, risk.MOST_HOSTS)

    if question.hosts and not rehearsals:
        return []
    winners = [rule for rule in RULES if all(won(rule, rehearsal) for rehearsal in rehearsals)]
    # The best comes last, where it replaces the others.
    return sorted(winners, key=lambda rule: -sum(r.replays[rule].unserved for r in rehearsals))


def _better(rival: Candidate | None, best: Candidate | None, question: Question) -> bool:
    if rival is None or question.hosts:
        return rival is not None
    if best is None or not best.holds:
        return rival.holds
    return rival.holds and rival.packing.cost(question.prices) < best.packing.cost(question.prices)


def _shares_taken(packer: Packer, packing: Packing) -> dict[str, float]:
    """How much of what these hosts offer the workloads take, whatever their CPU use."""
    room = packer.problem.room[packing.used_kinds].sum(axis=0)
    taken = packer.limits.need.sum(axis=0) / np.maximum(room, 1e-9)
    crowd = max(map(len, packer.problem.apart), default=0) / len(packing)
    return dict(zip(HARD_RESOURCES, taken.tolist(), strict=True)) | {"separation": crowd}


def _binding(packer: Packer, best: Candidate) -> str:
    """What stands in the way of one host fewer."""
    shares, kinds = _shares_taken(packer, best.packing), best.packing.used_kinds
    if len(kinds) == 1:
        shares = {"cpu": best.level} | shares
    else:
        fewer = (np.delete(kinds, np.flatnonzero(kinds == kind)[-1]) for kind in np.unique(kinds))
        if any(packer.by_hard_limits(hosts) is not None for hosts in fewer):
            limited = packer.problem.question.moves is not None
            return "moves" if limited and packer.spread(kinds[:-1]) is None else "cpu"
        if len(set(map(bytes, packer.problem.eligible[:, kinds]))) > 1:
            shares["host types"] = 0.5  # the cause, unless a resource is more than half taken
    return max(shares, key=lambda resource: shares[resource])
