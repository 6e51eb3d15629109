"""Planning at past origins, to calibrate today's plan and to show how it would have gone."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from slackwater.core.backtest import Fold, folds
from slackwater.core.fleet import Fleet
from slackwater.core.progress import track
from slackwater.placement.plans import risk, search
from slackwater.placement.plans.backtest import Replay, blame, placed_in, replay
from slackwater.placement.plans.packing import Packer, Packing
from slackwater.placement.plans.policies import DEFAULT_POLICY, POLICIES
from slackwater.placement.plans.problem import Problem
from slackwater.placement.plans.question import Question

FOLDS = 4
ORIGINS_IN_HISTORY = 7  # origins lie this share of the history apart
RULES = ("request", "peak", "percentile")  # what people use today
TRIAL_PRECISION = 0.1  # a trial measures a margin, for which any near count will do


class Posed(NamedTuple):
    """The question as it stood at a past origin, and what its workloads did next."""

    problem: Problem
    future: Fleet


@dataclass(eq=False)
class Rehearsal:
    """What each policy would have done from one origin, and the main policy's trial."""

    origin_s: int
    replays: dict[str, Replay] = field(default_factory=dict)
    trial: risk.Trial | None = None
    blame: dict[str, dict[str, float]] = field(default_factory=dict)

    def record(self, policy: str, posed: Posed, packing: Packing) -> None:
        problem, future = posed
        self.replays[policy] = replay(problem, packing, future)
        shares = blame(problem, packing, future).tolist()
        self.blame[policy] = dict(zip(problem.names, shares, strict=True))


def problems(fleet: Fleet, question: Question) -> Iterator[Posed]:
    """The latest first. Each holds a copy of the readings, so none is kept here."""

    def pose(fold: Fold) -> Posed | None:
        problem = Problem.of(fold.past, question)
        if not (len(problem) and fold.future.present().any()):
            return None
        return Posed(problem, placed_in(problem, fold.future))

    stride_s = (fleet.end_s - fleet.start_s) // ORIGINS_IN_HISTORY
    return filter(None, map(pose, folds(fleet, question.horizon_s, FOLDS, stride_s=stride_s)))


def rehearse(fleet: Fleet, question: Question) -> list[Rehearsal]:
    """The latest rehearsal, which comes first, is a true backtest of the calibrated plan: its
    margin comes from earlier trials alone, and only from their days before its origin."""
    tried = track(map(_try, problems(fleet, question)), "Backtests", FOLDS)
    rehearsals = list(filter(None, tried))
    if rehearsals and not question.hosts:
        latest, name = rehearsals[0], question.policy or DEFAULT_POLICY
        posed = next(p for p in problems(fleet, question) if p.future.start_s == latest.origin_s)
        packer = Packer(posed.problem, POLICIES.get(name))
        if candidate := answer(packer, margin(rehearsals, posed.problem)):
            latest.record(name, posed, candidate.packing)
    return rehearsals


def _try(posed: Posed) -> Rehearsal | None:
    """Plan without a margin, and by today's rules. None if the hosts could not hold that fleet."""
    problem, name = posed.problem, posed.problem.question.policy or DEFAULT_POLICY
    if not (candidate := answer(Packer(problem, POLICIES.get(name)), 1.0, TRIAL_PRECISION)):
        return None
    rehearsal = Rehearsal(posed.future.start_s)
    for rule in (rule for rule in RULES if rule != name):
        if packing := _as_used_today(Packer(problem, POLICIES.get(rule)), candidate.packing):
            rehearsal.record(rule, posed, packing)
    if problem.question.hosts:
        rehearsal.record(name, posed, candidate.packing)
    else:
        played = replay(problem, candidate.packing, posed.future)
        rehearsal.trial = risk.Trial(candidate.level, played.fill, played.times_s)
    return rehearsal


def margin(rehearsals: list[Rehearsal], problem: Problem) -> float:
    """The margin that the trials call for, as known when the problem was posed.

    Where the typical margin has just failed its backtest, it rises to what those days needed.
    """
    trials = [rehearsal.trial for rehearsal in rehearsals if rehearsal.trial]
    past, question = problem.demand.fleet, problem.question
    typical = risk.margin(trials, question.risk, past.end_s, past.step_s)
    played = rehearsals[0].replays.get(question.policy or DEFAULT_POLICY) if trials else None
    if played and played.by_host.mean() > question.risk:
        return max(typical, 1 + trials[0].shortfall(question.risk, past.end_s))
    return typical


def answer(
    packer: Packer, margin: float, precision: float = search.PRECISION
) -> search.Candidate | None:
    """The question's answer by one policy, on working hosts alone."""
    question, available = packer.problem.question, packer.problem.question.stock
    if question.hosts:
        return search.on_hosts(packer, question.hosts - question.spare, available)
    return search.fewest(packer, available, margin, precision)


def _as_used_today(packer: Packer, plan: Packing) -> Packing | None:
    """A rule on the question's fixed count, or else on as many hosts as it fills."""
    if packer.problem.question.hosts:
        candidate = answer(packer, 1.0)
        return candidate.packing if candidate else None
    return search.by_rule_like(packer, plan)
