import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.money import Price
from slackwater.core.resources import RESOURCES
from slackwater.core.settings.plan import PlanSettings
from slackwater.core.settings.runway import RunwaySettings
from slackwater.core.tables import runways as tables
from slackwater.core.tables.inputs import HOSTS
from slackwater.core.tables.plans import PLAN_HOSTS, PLAN_SUMMARIES
from slackwater.pipelines.step import Check, Context, Output, Result, Step
from slackwater.pipelines.steps import plan, rollups
from slackwater.placement.pack.problem import HARD_RESOURCES
from slackwater.predictors.runway.demand import Need
from slackwater.predictors.runway.frames import Runway
from slackwater.predictors.runway.projection import MEDIAN, Projection, Start
from slackwater.reports.text import runway as words


def compute(context: Context) -> Output:
    settings, asked = context.settings[RunwaySettings], context.settings[PlanSettings]
    hours, calendar = rollups.load(context.result(rollups.STEP))
    planned = context.result(plan.STEP)
    today = {} if planned.skipped else planned.table(PLAN_SUMMARIES).row(0, named=True)
    start = _from_plan(planned, today, asked) if today else _as_one_pool(planned, asked, hours)
    projection = Projection.of(start, settings, hours, calendar)
    own, source = _own(settings, asked, projection, today, context.table(HOSTS))
    runway = Runway(projection, hours, calendar, own, _price(settings, asked, planned))
    summary = runway.summary() | {
        "host_size": today.get("host_size") or asked.host_types[0].describe(),
        "owned_source": source,
    }
    notes = words.notes(summary, today, planned.skipped, projection, len(context.table(HOSTS)))
    made = {
        tables.RUNWAYS: runway.months(),
        tables.RUNWAY_DEMAND: runway.demand(),
        tables.RUNWAY_ORDERS: runway.orders(),
        tables.RUNWAY_TENANTS: runway.tenants,
        tables.RUNWAY_SUMMARIES: pl.DataFrame([summary | {"notes": "\n".join(notes)}]),
    }
    headline = {name.replace("_", " "): summary[name] for name in ("hosts_to_order", "growth")}
    return Output(made, headline | {"answer": words.answer(summary)})


def _from_plan(planned: Result, today: Mapping[str, Any], asked: PlanSettings) -> Start:
    return Start(
        [Need(**row) for row in planned.table(tables.PLAN_NEEDS).iter_rows(named=True)],
        asked.risk,
        working=0 if asked.hosts else today["hosts"] - today["spare_hosts"],
        spares=today["spare_hosts"],
        held_s=asked.horizon,
        fixed=today["binding"] not in (*RESOURCES, *HARD_RESOURCES),
        pooled=today["unplaced"] > 0,
    )


def _as_one_pool(planned: Result, asked: PlanSettings, hours: pl.DataFrame) -> Start:
    """Series that are totals already, such as those of whole regions, fit no host of a plan."""
    if len(asked.host_types) != 1:
        raise NotApplicable(planned.skipped)
    offered = {name: getattr(asked.host_types[0], name) for name in RESOURCES}
    if any(offered[name] == 0 for name in hours["resource"].unique()):
        raise NotApplicable(planned.skipped)
    needs = [
        Need(name, None if size in (None, math.inf) else size, 0, not RESOURCES[name].compressible)
        for name, size in offered.items()
    ]
    return Start(needs, asked.risk, spares=asked.spare, pooled=True)


def _own(
    settings: RunwaySettings,
    asked: PlanSettings,
    projection: Projection,
    today: Mapping[str, Any],
    hosts: pl.DataFrame,
) -> tuple[int, str]:
    """The hosts there today, and how that is known.

    Those of the hosts table count in the plan's size, by the resource that they have least to
    spare of.
    """
    if (given := asked.hosts if settings.own is None else settings.own) is not None:
        return given, "given"
    stock = [
        (float(hosts[need.resource].sum()) / need.per_host, need.hosts)
        for need in (demand.need for demand in projection.demands)
        if need.per_host and need.hosts and hosts[need.resource].count()
    ]
    if stock:
        return math.floor(min(stock, key=lambda pair: pair[0] / pair[1])[0] + 1e-6), "table"
    if today.get("hosts_today"):
        return today["hosts_today"], "in use"
    return int(projection.hosts(MEDIAN)[0]), "plan"


def _price(settings: RunwaySettings, asked: PlanSettings, planned: Result) -> Price | None:
    """A price without an amount says what the hosts' own prices mean."""
    price = settings.prices[0]
    if price is None or price.amount is not None:
        return price
    if planned.skipped:
        amount = asked.host_types[0].price
    else:
        prices = planned.table(PLAN_HOSTS)["price"]
        amount = None if prices.null_count() else prices.to_numpy().mean()
    if amount is None:
        raise InputError(f"--price {settings.price} has no amount, and the hosts have no price=")
    return replace(price, amount=amount)


def _late(result: Result) -> str | None:
    summary = result.table(tables.RUNWAY_SUMMARIES).row(0, named=True)
    late = result.table(tables.RUNWAY_ORDERS).filter("late")
    return (
        words.order(late.row(0, named=True), summary)
        if len(late) and words.knows_stock(summary)
        else None
    )


STEP = Step(
    "runway",
    "Hosts month by month, when today's run out, what to order by when, and what it costs.",
    "placement",
    compute,
    writes=(
        tables.RUNWAYS,
        tables.RUNWAY_DEMAND,
        tables.RUNWAY_ORDERS,
        tables.RUNWAY_TENANTS,
        tables.RUNWAY_SUMMARIES,
    ),
    reads=(HOSTS,),
    settings=(RunwaySettings, PlanSettings),
    deps=(rollups.STEP,),
    optional_deps=(plan.STEP,),
    keep=True,
    checks=(Check("in_time", "Every order can arrive before it is needed.", _late),),
)
