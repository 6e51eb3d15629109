"""What each kind of kept result promised, in the form that the track record scores."""

from collections.abc import Iterator

import polars as pl

from slackwater.core.backtest.track_record import Claim
from slackwater.core.schema import Table
from slackwater.core.settings.forecast import PERIOD_HOURS
from slackwater.core.tables.plans import PLAN_SUMMARIES
from slackwater.core.tables.runways import RUNWAY_DEMAND, RUNWAY_SUMMARIES
from slackwater.core.units import HOUR, WEEK
from slackwater.pipelines.step import Result

FLEET, TENANTS, WORKLOADS = "fleet", "tenants", "workloads"
_NO_SERIES = pl.lit(None, pl.String)


def of_forecast(result: Result, table: Table) -> Iterator[Claim]:
    """Its bound is the quantile that is nearest to q95."""
    rows = result.table(table).rename({table.key[0]: "series"})
    if rows.is_empty():
        return
    first = rows.row(0, named=True)
    level, bound, median = 0.95, pl.col("q95"), pl.col("q50")
    if levels := first.get("levels"):
        level = min(levels, key=lambda each: abs(each - 0.95))
        bound = pl.col("quantiles").list.get(levels.index(level))
        median = (
            pl.col("quantiles").list.get(levels.index(0.5))
            if 0.5 in levels
            else pl.lit(None, pl.Float64)
        )
    rows = rows.select("series", "resource", "time", bound=bound, median=median)
    named, statistic = rows.drop_nulls("series"), first.get("statistic", "peak")
    parts = {FLEET: rows.filter(pl.col("series").is_null()), TENANTS: named}
    for subject, part in (parts if table.key[0] == "tenant" else {WORKLOADS: named}).items():
        if len(part):
            yield Claim(
                "forecast",
                result.stored.result_id,
                subject,
                int(first["origin"].timestamp()),
                PERIOD_HOURS[first.get("per", "hour")] * HOUR,
                1 - level,
                part,
                pl.col(statistic),
                1.0 if statistic == "peak" else None,
            )


def of_plan(result: Result) -> Iterator[Claim]:
    """That the fleet's total stays within its hosts' CPU. A single host can do worse than that."""
    plan, end_s = result.table(PLAN_SUMMARIES).row(0, named=True), result.stored.data_end_s
    if end_s is None and plan["backtest_origin"]:
        end_s = int(plan["backtest_origin"].timestamp()) + plan["backtest_s"]
    if end_s is None or not (plan["cpu"] and plan["risk"]):
        return
    origin_s = -(-end_s // HOUR) * HOUR
    starts = pl.int_range(origin_s, origin_s + plan["horizon_s"], HOUR) * 1_000_000
    rows = pl.select(time=starts.cast(pl.Datetime("us", "UTC"))).with_columns(
        series=_NO_SERIES,
        resource=pl.lit("cpu"),
        bound=plan["cpu"],
        median=pl.lit(None, pl.Float64),
    )
    yield Claim(
        "plan", result.stored.result_id, FLEET, origin_s, HOUR, plan["risk"], rows, pl.col("peak")
    )


def of_runway(result: Result) -> Iterator[Claim]:
    """That each week's demand, at the plan's risk, stays within the range."""
    runway, demand = result.table(RUNWAY_SUMMARIES).row(0, named=True), result.table(RUNWAY_DEMAND)
    if len(demand):
        requested = demand.filter("by_request")["resource"].unique().to_list()
        yield Claim(
            "runway",
            result.stored.result_id,
            FLEET,
            int(runway["origin"].timestamp()),
            WEEK,
            0.1,
            demand.select("resource", "time", series=_NO_SERIES, bound="q90", median="q50"),
            pl.when(pl.col("resource").is_in(requested)).then("requested_peak").otherwise("peak"),
            1 - runway["risk"],
        )
