"""From a bundle and settings to a plan's tables. It needs no home."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl

from slackwater.bundle.as_of import Bundle
from slackwater.core.errors import NotApplicable
from slackwater.core.hosts import HostType
from slackwater.core.schema import Table
from slackwater.core.settings.plan import PlanSettings
from slackwater.core.silence import Silence
from slackwater.core.tables import plans as tables
from slackwater.core.tables.runways import PLAN_NEEDS
from slackwater.placement.pack import frames, needs
from slackwater.placement.pack.autoscaling import by_pool
from slackwater.placement.pack.build_spec import build_spec
from slackwater.placement.pack.overhead import DaemonSets, without_daemon_sets
from slackwater.placement.pack.planner import Plan, make_plan
from slackwater.placement.pack.spec import PlanSpec
from slackwater.predictors.demand.spec import Requests
from slackwater.reports.text import plan as text
from slackwater.reports.text.silence import silent_workloads

STOCK_FACTORS = (1, 1.5, 3)  # in steps, so that the plan keeps to the mix of types that is there


@dataclass(frozen=True)
class PlanInputs:
    """`whole_types` are the host types before DaemonSets took their share."""

    bundle: Bundle
    spec: PlanSpec
    whole_types: Sequence[HostType]
    host_source: str
    daemons: DaemonSets
    notes: list[str]


def plan_inputs(bundle: Bundle, settings: PlanSettings, advised: Requests | None) -> PlanInputs:
    inputs = bundle.inputs
    spec, source = build_spec(settings, inputs.info, bundle.fleet, inputs.hosts, inputs.workloads)
    whole_types, notes = spec.types, list(text.on_inputs(inputs, spec, source, bool(advised)))
    if settings.requests:
        spec = replace(spec, requests=advised or (lambda _: {}))
    if settings.max_slowdown:
        pairs, note = _anti_affinity(bundle, settings.max_slowdown)
        spec, notes = replace(spec, anti_affinity=pairs), [*notes, note]
    bundle, spec, daemons = without_daemon_sets(bundle, spec)
    if not len(bundle.fleet):
        raise NotApplicable("every workload belongs to a DaemonSet, so none needs placing")
    notes += text.on_daemon_sets(daemons, whole_types)
    return PlanInputs(bundle, spec, whole_types, source, daemons, notes)


def _anti_affinity(bundle: Bundle, limit: float) -> tuple[list[list[str]], str]:
    """The pairs that slow each other too much, and a note on them."""
    from slackwater.predictors.completion.anti_affinity import measured_mask, pairs_to_keep_apart

    fleet, measurements = (
        bundle.fleet.take(Silence.of(bundle.fleet).known),
        bundle.inputs.measurements,
    )
    names, owners = fleet.names.tolist(), fleet.attributes["owner"].to_list()
    pairs = pairs_to_keep_apart(measurements, names, limit, aliases=owners)
    measured = measured_mask(measurements, names, owners)
    return fleet.names[pairs].tolist(), text.on_anti_affinity(len(pairs), limit, measured)


def plan_tables(
    given: PlanInputs, settings: PlanSettings, stragglers: int = 0
) -> dict[Table, pl.DataFrame]:
    plan = _plan(given)
    kinds = [given.whole_types[kind] for kind in [*plan.packing.used_kinds, *plan.spares]]
    silent = silent_workloads(plan.problem.demand.silence.counts(), stragglers)
    summary = frames.summary(plan) | {
        "host_size": text.host_sizes(Counter(kinds), given.bundle.inputs.info.normalised),
        "host_source": given.host_source,
        "hosts_to_add": frames.beyond_stock(plan, given.spec),
        "notes": "\n".join([*silent, *given.notes, *text.notes(plan)]),
    }
    made = {
        tables.PLANS: frames.placement(plan, given.daemons),
        tables.PLAN_HOSTS: frames.hosts(plan),
        tables.PLAN_POOLS: by_pool(plan, given.bundle.inputs.hosts),
        tables.PLAN_SUMMARIES: pl.DataFrame([summary]),
        tables.PLAN_BACKTESTS: frames.backtests(plan),
        tables.PLAN_LOAD: frames.backtest_load(plan),
        tables.PLAN_DRIVERS: frames.drivers(plan),
        tables.PLAN_GROWTH: needs.growth(plan, settings.growth, settings.quarters),
        PLAN_NEEDS: needs.needs(plan),
    }
    return {table: table.conform(frame) for table, frame in made.items()}


def _plan(given: PlanInputs) -> Plan:
    """Where today's hosts are too few, the answer is how many more like them it takes."""
    spec = given.spec
    if given.host_source == "table" and not spec.hosts and spec.moves is None:
        for factor in STOCK_FACTORS:
            with suppress(NotApplicable):
                return make_plan(given.bundle, spec.with_stock(factor))
        spec = spec.with_stock(math.inf)
    return make_plan(given.bundle, spec)
