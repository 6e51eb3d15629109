"""Why a question has no answer, in words that say what to change."""

import numpy as np

from slackwater.core.errors import NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.core.units import WEEK, format_duration, format_share
from slackwater.placement.pack import search
from slackwater.placement.pack.packing import Packer
from slackwater.placement.pack.problem import Problem, memory_text
from slackwater.placement.pack.spec import PlanSpec
from slackwater.placement.policies.footprint import FULL

# The horizon may be this many times the history, or a week, since new workloads count in full.
FURTHEST = 4


def check_horizon(fleet: Fleet, spec: PlanSpec) -> None:
    history_s = fleet.end_s - fleet.start_s
    if spec.horizon_s > (longest_s := max(FURTHEST * history_s, WEEK)):
        raise NotApplicable(
            f"a horizon of {format_duration(spec.horizon_s)} is far beyond the "
            f"{format_duration(history_s)} of history; ask for at most "
            f"{format_duration(longest_s)}, and use `slackwater runway` for the months ahead"
        )


def check_room(problem: Problem, by_request: bool) -> None:
    """Refuse at once if the totals show that the hosts are too few."""
    spec = problem.spec
    if not (len(problem) or problem.unplaced):
        raise NotApplicable("every workload has ended, and none is expected to arrive")
    if not len(problem):
        name, reason = next(iter(problem.unplaced.items()))
        raise NotApplicable(f"no workload fits any host: {name}, for one, {reason}")
    stock = np.minimum(spec.stock, len(problem))
    hosts = int(min(spec.stock.sum(), spec.hosts or 1e9)) - spec.spare
    if hosts < 1:
        raise NotApplicable(f"with {spec.spare} spare, no host is left to do the work")
    few = f"{hosts:,} {'working ' * bool(spec.spare)}host{'s' * (hosts > 1)}"
    need = problem.total_need(by_request)
    wording = (
        ("memory", memory_text),
        ("GPUs", "{:g}".format),
        ("number of workloads", "{:,.0f}".format),
        ("CPU requests", "{:,.1f} cores".format),
    )
    for resource, (what, show) in enumerate(wording):
        sizes = np.sort(np.repeat(problem.room[:, resource], stock.astype(int)))[::-1]
        if need[resource] > (room := sizes[:hosts].sum()) * FULL:
            least = int(np.ceil(need[resource] / sizes[0]))
            raise NotApplicable(
                f"{few} cannot hold the {what}: {show(need[resource])} against room for "
                f"{show(room)}; that takes at least {least:,} hosts{_with_arrivals(problem)}"
            )
    if len(crowd := max(problem.anti_affinity, key=len, default=[])) > hosts:
        raise NotApplicable(
            f"{few} cannot keep apart the {len(crowd):,} workloads in the set of "
            f"{problem.names[crowd[0]]}; add hosts, or raise --replicas-per-host"
        )


def why_not(packer: Packer, best: search.Candidate | None) -> str:
    """The reason that a search came back with nothing that holds."""
    problem, spec = packer.problem, packer.problem.spec
    moves = "" if spec.moves is None else f" with at most {spec.moves} moves"
    more = "add hosts" if spec.moves is None else "allow more moves"
    if best is not None:
        fill = best.packing.load(problem.scenarios) / problem.cpu[best.packing.used_kinds, None]
        by_host = (fill > FULL) @ problem.demand.weights
        return (
            f"the hosts on offer cannot keep a risk of {format_share(spec.risk)}{moves}: on "
            f"{len(best.packing)} of them, the history alone gives {format_share(by_host.mean())} "
            f"overload ({format_share(by_host.max())} on the worst) before any margin; {more}, "
            f"or ask for the least overload with --hosts {len(best.packing)}"
            f"{_with_arrivals(problem)}"
        )
    hosts = f"{spec.hosts:,} hosts" if spec.hosts else "the hosts on offer"
    spare = f", with {spec.spare} spare for each type," if spec.spare else ""
    sizes = f"the {spec.policy} policy's sizes, " * (packer.is_rule and not spec.hosts)
    return (
        f"found no way to place every workload on {hosts}{spare}{moves} within {sizes}their "
        f"memory, GPUs, labels, cap on workloads and the replicas to keep apart; {more}"
        f"{_with_arrivals(problem)}"
    )


def _with_arrivals(problem: Problem) -> str:
    return "" if problem.demand.named.all() else " (--no-arrivals leaves out the room for arrivals)"
