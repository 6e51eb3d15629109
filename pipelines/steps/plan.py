import math
from collections import Counter
from contextlib import suppress

import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.settings.plan import PlanSettings
from slackwater.core.tables import plans as tables
from slackwater.core.tables.scores import SCORES
from slackwater.core.units import format_share
from slackwater.pipelines.step import Check, Context, Output, Result, Step
from slackwater.pipelines.steps._planning import (
    CONDITIONAL_DEPS,
    INPUT_FILTERS,
    INPUTS,
    SETTINGS,
    PlanInputs,
    load_plan_inputs,
)
from slackwater.pipelines.steps._silence import silence_notes
from slackwater.placement.pack import frames
from slackwater.placement.pack.notes import notes
from slackwater.placement.pack.planner import Plan, make_plan

HEADLINE = ("hosts", "hosts_by_request", "overload", "margin", "policy", "binding", "unplaced")
MAX_SIZES_NAMED = 3
STOCK_FACTORS = (1, 1.5, 3)  # in steps, so that the plan keeps to the mix of types that is there


def compute(context: Context) -> Output:
    settings, given = context.settings[PlanSettings], load_plan_inputs(context)
    plan = _plan(given)
    summary = frames.summary(plan) | {
        "host_size": _host_size(plan, given, context.info.normalised),
        "host_source": given.host_source,
        "hosts_to_add": frames.beyond_stock(plan, given.spec),
        "notes": "\n".join(
            [*silence_notes(context, plan.problem.demand.silence), *given.notes, *notes(plan)]
        ),
    }
    backtests = frames.backtests(plan)
    return Output(
        {
            tables.PLANS: frames.placement(plan, given.daemons),
            tables.PLAN_HOSTS: frames.hosts(plan),
            tables.PLAN_SUMMARIES: pl.DataFrame([summary]),
            tables.PLAN_BACKTESTS: backtests,
            tables.PLAN_LOAD: frames.backtest_load(plan),
            tables.PLAN_DRIVERS: frames.drivers(plan),
            tables.PLAN_GROWTH: frames.growth(plan, settings.growth, settings.quarters),
            SCORES: _scores(tables.PLAN_BACKTESTS.conform(backtests)),
        },
        {name.replace("_", " "): summary.get(name) for name in HEADLINE},
    )


def _plan(given: PlanInputs) -> Plan:
    """Where today's hosts are too few, the answer is how many more like them it takes."""
    spec = given.spec
    if given.host_source == "table" and not spec.hosts and spec.moves is None:
        for factor in STOCK_FACTORS:
            with suppress(NotApplicable):
                return make_plan(given.fleet, spec.with_stock(factor))
        spec = spec.with_stock(math.inf)
    return make_plan(given.fleet, spec)


def _host_size(plan: Plan, given: PlanInputs, normalised: bool) -> str:
    types = given.whole_types
    sizes = Counter(types[k].describe(normalised) for k in [*plan.packing.used_kinds, *plan.spares])
    if len(sizes) == 1:
        return next(iter(sizes))
    named = [f"{count:,} of {size}" for size, count in sizes.most_common(MAX_SIZES_NAMED)]
    return "; ".join(named + ["others"] * (len(sizes) > MAX_SIZES_NAMED))


def _scores(backtests: pl.DataFrame) -> pl.DataFrame:
    latest = backtests.filter(pl.col("origin") == pl.col("origin").max())
    latest = latest.select("hosts", "overload", "unserved", model="policy", count="hosts")
    return latest.unpivot(index=["model", "count"], variable_name="metric").with_columns(
        task=pl.lit("plan"), target=pl.lit("cpu"), slice=pl.lit("all")
    )


def _risk_broken(result: Result) -> str | None:
    summary = result.table(tables.PLAN_SUMMARIES).row(0, named=True)
    if summary["risk"] and (summary["overload"] or 0) > summary["risk"]:
        overload, risk = format_share(summary["overload"]), format_share(summary["risk"])
        return f"the backtest had {overload} overload, against a risk of {risk}"
    if summary["risk"] and (summary["turned_away"] or 0) > summary["risk"]:
        return f"the backtest turned away {format_share(summary['turned_away'])} of the newcomers"
    return None


def _some_unplaced(result: Result) -> str | None:
    count = result.metadata["unplaced"]
    return f"{count:,} workloads fit no host; `plans` has the reasons" if count else None


STEP = Step(
    "plan",
    "The fewest hosts at the stated risk, what goes where, and how that would have gone.",
    "placement",
    compute,
    writes=(
        tables.PLANS,
        tables.PLAN_HOSTS,
        tables.PLAN_SUMMARIES,
        tables.PLAN_BACKTESTS,
        tables.PLAN_LOAD,
        tables.PLAN_DRIVERS,
        tables.PLAN_GROWTH,
        SCORES,
    ),
    reads=INPUTS,
    input_filters=INPUT_FILTERS,
    settings=SETTINGS,
    conditional_deps=CONDITIONAL_DEPS,
    keep=True,
    checks=(
        Check("risk_held", "The backtest's overload is within the risk.", _risk_broken),
        Check("all_placed", "Every known workload has a host.", _some_unplaced),
    ),
)
