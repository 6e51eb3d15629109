"""Planning at past origins, to calibrate today's plan and to show how it would have gone."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from slackwater.core.backtest import folds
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


@dataclass(eq=False)
class Rehearsal:
    """What each policy would have done from one origin, and the main policy's trial."""

    origin_s: int
    replays: dict[str, Replay] = field(default_factory=dict)
    trial: risk.Trial | None = None
    blame: dict[str, dict[str, float]] = field(default_factory=dict)


def problems(
    fleet: Fleet, question: Question, count: int = FOLDS
) -> Iterator[tuple[Problem, Fleet]]:
    """The question as it stood at past origins, the latest first, with what happened next."""
    stride_s = (fleet.end_s - fleet.start_s) // ORIGINS_IN_HISTORY
    for fold in folds(fleet, question.horizon_s, count, stride_s=stride_s):
        problem = Problem.of(fold.past, question)
        if len(problem) and fold.future.present().any():
            yield problem, placed_in(problem, fold.future)


def rehearse(fleet: Fleet, question: Question) -> list[Rehearsal]:
    """The latest rehearsal, which comes first, is a true backtest of the calibrated plan: its
    margin comes from earlier trials alone, and only from their days before its origin."""
    name = question.policy or DEFAULT_POLICY
    rehearsals: list[Rehearsal] = []
    latest = None
    for problem, future in track(problems(fleet, question), "Backtests", FOLDS):
        rehearsal, packer = Rehearsal(future.start_s), Packer(problem, POLICIES.get(name))
        if not (candidate := answer(packer, 1.0, TRIAL_PRECISION)):
            continue
        for rule in RULES:
            if rule != name:
                packing = _as_used_today(Packer(problem, POLICIES.get(rule)), candidate.packing)
                _record(rehearsal, rule, problem, packing, future, not rehearsals)
        if question.hosts:
            _record(rehearsal, name, problem, candidate.packing, future, not rehearsals)
        else:
            played = replay(problem, candidate.packing, future)
            rehearsal.trial = risk.Trial(candidate.level, played.fill, played.times_s)
            latest = latest or (packer, future)
        rehearsals.append(rehearsal)
    if latest:
        packer, future = latest
        if candidate := answer(packer, margin(rehearsals, packer.problem)):
            _record(rehearsals[0], name, packer.problem, candidate.packing, future, True)
    return rehearsals


def margin(rehearsals: list[Rehearsal], problem: Problem) -> float:
    """The margin that the trials call for, as known when the problem was posed."""
    trials = [rehearsal.trial for rehearsal in rehearsals if rehearsal.trial]
    past = problem.demand.fleet
    return risk.margin(trials, problem.question.risk, past.end_s, past.step_s)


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


def _record(
    rehearsal: Rehearsal,
    policy: str,
    problem: Problem,
    packing: Packing | None,
    future: Fleet,
    with_blame: bool,
) -> None:
    if packing is None:
        return
    rehearsal.replays[policy] = replay(problem, packing, future)
    if with_blame:
        shares = blame(problem, packing, future).tolist()
        rehearsal.blame[policy] = dict(zip(problem.names, shares, strict=True))
