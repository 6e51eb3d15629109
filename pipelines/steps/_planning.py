"""What the plan and the comparison of policies both start from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.core.hosts import HostType
from slackwater.core.settings import Settings
from slackwater.core.settings.plan import PlanSettings
from slackwater.core.settings.rightsize import RightsizeSettings
from slackwater.core.silence import Silence
from slackwater.core.tables.advice import ADVICE
from slackwater.core.tables.inputs import HOSTS, MEASUREMENTS, READINGS, WORKLOADS
from slackwater.core.units import WEEK, counted
from slackwater.features.stated import Stated
from slackwater.pipelines.step import Context, Step
from slackwater.pipelines.steps import advice
from slackwater.placement.pack.build_spec import build_spec
from slackwater.placement.pack.overhead import without_daemon_sets
from slackwater.placement.pack.sizes import with_kills_as_demand
from slackwater.placement.pack.spec import PlanSpec, Requests
from slackwater.predictors.completion import anti_affinity
from slackwater.predictors.demand.sizing import usage_column
from slackwater.predictors.rightsizing.advice import SizingContext, advise_fleet
from slackwater.predictors.rightsizing.usage import FleetUsage
from slackwater.warehouse.trace import LONGEST_HISTORY_S

INPUTS = (READINGS, WORKLOADS, HOSTS, MEASUREMENTS)
SETTINGS = (PlanSettings, RightsizeSettings)
CONDITIONAL_DEPS: dict[Step, Callable[[Settings], bool]] = {
    advice.STEP: lambda settings: settings[PlanSettings].requests == "advice"
}
HISTORY_S = 5 * WEEK  # takes in a month's end; older steps would weigh next to nothing


def _constraints(workloads: pl.DataFrame) -> pl.DataFrame:
    """All of the rows without readings, and of the others what limits where they can run."""
    limits = workloads.drop_nulls("last_reading").select(
        "workload", "allowed", "gpu_request", "nodes", last_reading=pl.col("last_reading").max()
    )
    components = pl.sum_horizontal("core", "elastic").replace(0, None)
    stated = workloads.filter(pl.col("last_reading").is_null())
    return pl.concat(
        [stated.with_columns(nodes=pl.coalesce(components, "nodes")), limits], how="diagonal"
    )


INPUT_FILTERS = {WORKLOADS: _constraints}


@dataclass(frozen=True)
class PlanInputs:
    """`whole_types` are the question's host types before DaemonSets took their share."""

    fleet: Fleet
    spec: PlanSpec
    whole_types: Sequence[HostType]
    host_source: str
    daemons: list[str]
    notes: list[str]


def load_plan_inputs(context: Context) -> PlanInputs:
    settings, info = context.settings[PlanSettings], context.info
    workloads = context.table(WORKLOADS)
    fleet, notes = _fleet(context, Stated.of(workloads))
    spec, source = build_spec(settings, info, fleet, context.table(HOSTS), workloads)
    whole_types = spec.types
    if not spec.allowed and source != "assumed" and workloads["allowed"].count():
        notes.append("The hosts have no labels, so each stands for any that a workload asks for.")
    if settings.requests == "advice":
        spec = replace(spec, requests=_advised(context, fleet.end_s))
        notes.append(
            "The requests that `rightsize` advises fit on every host. Backtests use the advice of "
            "their day. The count by request is for today's requests."
        )
    elif settings.requests == "current":
        spec = replace(spec, requests=lambda _: {})
    if settings.max_slowdown:
        pairs, note = _anti_affinity_pairs(
            fleet, context.table(MEASUREMENTS), settings.max_slowdown
        )
        spec = replace(spec, anti_affinity=pairs)
        notes.append(note)
    fleet, spec, overhead = without_daemon_sets(fleet, spec)
    if not len(fleet):
        raise NotApplicable("every workload belongs to a DaemonSet, so none needs placing")
    if overhead:
        notes.append(f"DaemonSets take {overhead} of every host.")
    return PlanInputs(
        fleet, spec, whole_types, source, overhead.workloads if overhead else [], notes
    )


def _fleet(context: Context, stated: Stated) -> tuple[Fleet, list[str]]:
    """The workloads with readings and those that a table states, and notes on any left out."""
    settings, info = context.settings[PlanSettings], context.info
    history_s = max(HISTORY_S, min(3 * settings.horizon, LONGEST_HISTORY_S))
    if info.readings:
        columns = [usage_column("cpu", info.step_s or 0), "memory_max"]
        columns += ["oom"] * (info.memory_kind == "held")
        fleet = with_kills_as_demand(context.fleet(columns, history_s=history_s))
        if not fleet.values:
            raise NotApplicable("a plan needs readings of cpu or memory")
        fleet = stated.added_to(fleet)
    elif stated.rows.is_empty() or not len(fleet := stated.fleet(history_s)):
        raise NotApplicable(
            "a plan needs readings, or workloads that ran and have cpu_mean or a request"
        )
    left_out = {"they never started": stated.never_ran, "they have no size": stated.unsized}
    notes = [
        f"Left out because {why}: {counted(n, 'workload')}." for why, n in left_out.items() if n
    ]
    if info.readings and (count := int(fleet.stated.sum())):
        notes.append(
            f"Counted at their cpu_mean or request, for lack of readings: "
            f"{counted(count, 'workload')}."
        )
    return fleet, notes


def _advised(context: Context, now_s: int) -> Requests:
    """Today's stored advice; at an earlier origin, what its method would have advised then."""
    result, info = context.result(advice.STEP), context.info
    given = SizingContext(context.settings[RightsizeSettings], info.memory_kind == "held")

    def of(fleet: Fleet, resource: str) -> np.ndarray:
        if fleet.end_s == now_s:
            rows = result.table(ADVICE).filter(resource=resource)
        else:
            usage = FleetUsage(fleet, resource, info.normalised).without_ended()
            rows = advise_fleet(usage, result.metadata[f"{resource} method"], given)
        request = dict(rows.select("workload", "request").drop_nulls().iter_rows())
        return np.array([request.get(name, np.nan) for name in fleet.names])

    advised = [resource for resource in info.resources if f"{resource} method" in result.metadata]
    return lambda fleet: {resource: of(fleet, resource) for resource in advised}


def _anti_affinity_pairs(
    fleet: Fleet, measurements: pl.DataFrame, limit: float
) -> tuple[list[list[str]], str]:
    """The pairs that slow each other too much, and a note on them."""
    fleet = fleet.take(Silence.of(fleet).known)
    names, owners = fleet.names.tolist(), fleet.attributes["owner"].to_list()
    pairs = anti_affinity.pairs_to_keep_apart(measurements, names, limit, aliases=owners)
    measured = anti_affinity.measured_mask(measurements, names, owners).sum()
    return fleet.names[pairs].tolist(), (
        f"{len(pairs):,} pairs are kept apart because one may slow the other over {limit:g} times. "
        f"This covers the {measured:,} of {len(names):,} workloads that have measurements."
    )
