"""What a reader of a plan must know: its assumptions, fallbacks and limits."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from slackwater.bundle.as_of import TraceInputs
from slackwater.core.hosts import HostType
from slackwater.core.kubernetes import parse_container
from slackwater.core.units import counted, format_duration, format_share
from slackwater.features.stated import Stated
from slackwater.placement.pack.overhead import DaemonSets
from slackwater.placement.pack.planner import Plan
from slackwater.placement.pack.problem import UNLIMITED, sizes_by_request
from slackwater.placement.pack.spec import PlanSpec
from slackwater.placement.policies.footprint import FULL
from slackwater.predictors.demand.demand import TRANSIENT
from slackwater.predictors.demand.sizing import MEMORY_MARGIN, usage_column

MIN_NOTED_SHARE = 0.001
MAX_SIZES_NAMED = 3


def _some(names: np.ndarray) -> str:
    """`3 workloads (a, b, ...)`."""
    shown = ", ".join(names[:2]) + ", ..." * (len(names) > 2)
    return f"{len(names):,} workload{'s' * (len(names) > 1)} ({shown})"


def host_sizes(counts: Counter[HostType], normalised: bool) -> str:
    sizes: Counter[str] = Counter()
    for kind, count in counts.items():
        sizes[kind.describe(normalised)] += count
    if len(sizes) == 1:
        return next(iter(sizes))
    named = [f"{count:,} of {size}" for size, count in sizes.most_common(MAX_SIZES_NAMED)]
    return "; ".join(named + ["others"] * (len(sizes) > MAX_SIZES_NAMED))


def on_inputs(
    inputs: TraceInputs, spec: PlanSpec, host_source: str, advised: bool
) -> Iterator[str]:
    stated = Stated.of(inputs.workloads)
    for why, count in (("never started", stated.never_ran), ("have no size", stated.unsized)):
        if count:
            yield f"Left out because they {why}: {counted(count, 'workload')}."
    if inputs.info.readings and inputs.fleet and (count := int(inputs.fleet.stated.sum())):
        yield (
            "Counted at their cpu_mean or request, for lack of readings: "
            f"{counted(count, 'workload')}."
        )
    if not spec.allowed and host_source != "assumed" and inputs.workloads["allowed"].count():
        yield "The hosts have no labels, so each stands for any that a workload asks for."
    pools = inputs.hosts["pool"].drop_nulls().n_unique()
    if pools > 1 and not any(kind.pool for kind in spec.types):
        yield (
            f"The given hosts stand for all of today's {pools} node pools. To keep pods to theirs, "
            "add pool=NAME to each --host, or leave --host out."
        )
    if advised:
        yield (
            "The requests that `rightsize` advises fit on every host. Backtests use the advice of "
            "their day. The count by request is for today's requests."
        )


def on_anti_affinity(pairs: int, limit: float, measured: np.ndarray) -> str:
    return (
        f"{pairs:,} pairs are kept apart because one may slow the other over {limit:g} times. This "
        f"covers the {measured.sum():,} of {len(measured):,} workloads that have measurements."
    )


def on_daemon_sets(daemons: DaemonSets, types: Sequence[HostType]) -> Iterator[str]:
    taken = {
        kind.pool or kind.describe(): each
        for kind, each in zip(types, daemons.by_type, strict=False)
        if each.pods
    }
    if len(set(daemons.by_type)) == 1 and taken:
        yield f"DaemonSets take {daemons.by_type[0]} of every host."
    elif taken:
        parts = (f"{each} of a host of {kind}" for kind, each in taken.items())
        yield f"DaemonSets take {'; '.join(parts)}."
    if daemons.beside:
        yield (
            f"Beside these hosts, keep {counted(daemons.nodes_beside, 'node')} on which only "
            f"DaemonSets run: {_some(np.array(daemons.beside))}."
        )


def notes(plan: Plan) -> list[str]:
    return [
        *_on_arrivals(plan),
        *_on_cpu(plan),
        *_on_memory(plan),
        *_on_limits(plan),
        *_on_backtest(plan),
    ]


def _on_arrivals(plan: Plan) -> Iterator[str]:
    problem, demand = plan.problem, plan.problem.demand
    if not problem.spec.arrivals:
        yield "This plan keeps no room for workloads that arrive later."
    if (passing := demand.roles == TRANSIENT).any():
        yield (
            f"Likely to end within three days: {_some(np.unique(problem.names[passing]))}. They "
            "take part of the room that is kept for arrivals."
        )
    if (wide := demand.named & (demand.sizes["share"].to_numpy() < 1)).any():
        yield (
            f"Jobs that span several hosts: "
            f"{_some(np.unique(problem.names[wide]))}. Each is listed on the first of them."
        )


def _on_cpu(plan: Plan) -> Iterator[str]:
    problem, demand = plan.problem, plan.problem.demand
    if demand.too_new.any():
        yield (
            f"Too new to learn from, with under three days of history: "
            f"{_some(problem.names[demand.too_new])}. Each counts at its full request, or at its "
            "peak if it has none."
        )
    if demand.exact:
        yield "Without readings, a workload counts at its cpu_mean, or else its request."
    elif np.isnan(demand.cpu_peak).all():
        yield "The trace has no CPU readings, so CPU counts by request alone."
    elif usage_column("cpu", demand.step_s) == "cpu_max":
        yield (
            f"Readings are {format_duration(demand.step_s)} apart, so each step counts at its "
            "highest known CPU use. Shorter bursts may be hidden."
        )
    if (large := demand.named & (demand.cpu_peak > problem.largest_cpu * FULL)).any():
        yield (
            f"At times larger than a whole host: {_some(problem.names[large])}. No placement "
            "avoids that overload, and it comes on top of the risk."
        )
    if 0 < (lacking := demand.named & np.isnan(demand.requests["cpu"])).sum() < demand.named.sum():
        yield f"The count by request takes the peak of {_some(problem.names[lacking])} without one."


def _on_memory(plan: Plan) -> Iterator[str]:
    problem, demand = plan.problem, plan.problem.demand
    by_request = sizes_by_request(plan.policy)
    if not demand.memory(by_request).any():
        return
    on_peaks = f"its peak plus {format_share(MEMORY_MARGIN - 1)}"
    unrequested = demand.named & np.isnan(demand.requests["memory"]) & (demand.memory_peak > 0)
    if (problem.room[:, 0] >= UNLIMITED).all():
        yield "Memory was left out of the plan, since no host states any."
    elif problem.spec.memory_held and not by_request:
        yield f"Each workload's memory is planned on {on_peaks}, whatever the risk."
    elif unrequested.any():
        yield (
            f"Memory is planned on requests. Each of {_some(problem.names[unrequested])} has none "
            f"and counts at {on_peaks}, which is too little if readings are active memory."
        )
    elif not by_request and (demand.memory_peak > 0).any():
        yield "Memory is planned on requests, as the readings are not known to be the memory held."


def _on_limits(plan: Plan) -> Iterator[str]:
    problem, spec = plan.problem, plan.problem.spec
    if plan.binding == "separation":
        crowd = problem.names[max(problem.anti_affinity, key=len)]
        yield (
            f"The count is set by workloads that must be kept apart, such as these {_some(crowd)}. "
            "--replicas-per-host lets replicas share a host."
        )
    shared = [rows[0] for rows, most in problem.replicas if most > 1]
    if shared and spec.replicas_per_host is None:
        yield (
            f"The replicas of {len(shared):,} owners, such as those of {problem.names[shared[0]]}, "
            "are too many for a host each, and are spread instead. See --replicas-per-host."
        )
    by_use = not spec.requests and plan.policy != "request"
    if by_use and any(map(parse_container, plan.workloads)):
        yield (
            "Kubernetes admits pods by request, and today's requests need not fit these hosts. "
            "For a plan that it would admit, add --requests advice or --requests current."
        )
    if not spec.priced and any(kind.price for kind in spec.types):
        yield "Some host types have no price, so the plan counts hosts instead of their cost."
    if spec.hosts and len(plan.packing) + len(plan.spares) < spec.hosts:
        yield f"Fewer than the {spec.hosts:,} hosts asked for were on offer or of any use."


def _on_backtest(plan: Plan) -> Iterator[str]:
    spec = plan.problem.spec
    if not plan.backtest:
        yield (
            "This plan has no backtest. That takes more than three days of history, with "
            "workloads that fitted these hosts then."
        )
        return
    played = plan.backtest.realized
    if played.left_out >= MIN_NOTED_SHARE:
        which = "fit no host" if spec.arrivals else "came later or fit no host"
        yield (
            f"The backtest leaves out {format_share(played.left_out)} of the CPU demand that "
            f"followed, from workloads that {which}."
        )
    if (tested_s := len(played.times_s) * played.step_s) < spec.horizon_s / 2:
        yield (
            f"The history allows a backtest of only {format_duration(tested_s)}, so the risk is "
            f"less certain over {format_duration(spec.horizon_s)}."
        )
