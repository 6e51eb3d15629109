"""Forecasts, advice and the runway as gauges. Only the largest workloads and tenants are named."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

import polars as pl
from prometheus_client.core import GaugeMetricFamily

from slackwater.core.tables.runways import RUNWAY_ORDERS, RUNWAY_SUMMARIES, RUNWAYS
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace

_LEVELS = ("q50", "q95")


def _gauge(name: str, description: str, rows: pl.DataFrame) -> GaugeMetricFamily:
    """The last column is the value, and the others are labels."""
    gauge = GaugeMetricFamily(f"slackwater_{name}", description, labels=rows.columns[:-1])
    for *labels, value in rows.drop_nulls().iter_rows():
        gauge.add_metric([str(label) for label in labels], value)
    return gauge


def _largest(rows: pl.DataFrame, name: str, size: pl.Expr, count: int) -> pl.DataFrame:
    """The rows of so many names for each resource."""
    sizes = rows.group_by(name, "resource").agg(size=size.max()).drop_nulls()
    ordered = sizes.sort("size", name, descending=[True, False])
    return rows.join(ordered.group_by("resource").head(count), [name, "resource"], "semi")


def _this_hour(rows: pl.DataFrame, now: datetime, *labels: str) -> pl.DataFrame:
    current = rows.filter(pl.col("time").is_between(now - timedelta(hours=1), now, "right"))
    long = current.unpivot(list(_LEVELS), index=[*labels, "resource"], variable_name="level")
    return long.with_columns(pl.col("level").str.strip_prefix("q"))


def gauges(
    tables: Mapping[str, pl.DataFrame], now: datetime, count: int
) -> Iterator[GaugeMetricFamily]:
    """Names are chosen over the whole horizon, so they change only with the bundle."""
    peak = "Quantiles of {} peak in this hour, in cores or bytes."
    if (totals := tables.get("total_forecasts")) is not None:
        fleet = _this_hour(totals.filter(pl.col("tenant").is_null()), now)
        yield _gauge("fleet_forecast", peak.format("the fleet's"), fleet)
        tenants = _this_hour(_largest(totals, "tenant", pl.col("q95"), count), now, "tenant")
        yield _gauge("tenant_forecast", peak.format("a tenant's"), tenants)
    if (forecasts := tables.get("forecasts")) is not None:
        largest = _this_hour(_largest(forecasts, "workload", pl.col("q95"), count), now, "workload")
        yield _gauge("workload_forecast", peak.format("a workload's"), largest)
    if (advice := tables.get("advice")) is not None:
        yield from _advice(advice.filter("alive"), count)


def _advice(advice: pl.DataFrame, count: int) -> Iterator[GaugeMetricFamily]:
    sums = advice.group_by("resource").agg(current=pl.sum("current"), advised=pl.sum("request"))
    yield _gauge(
        "fleet_request",
        "The sum of the running workloads' requests, as they are and as advised.",
        sums.unpivot(index="resource", variable_name="state"),
    )
    yield _gauge(
        "advice_workloads",
        "Running workloads by what is advised for their request.",
        advice.group_by("resource", "action").len(),
    )
    largest = _largest(
        advice, "workload", pl.col("saving").fill_null(-pl.col("request")).abs(), count
    )
    for name, column, description in (
        ("workload_advised_request", "request", "The request to set, in cores or bytes."),
        ("workload_saving", "saving", "Today's request less the advised one."),
    ):
        yield _gauge(name, description, largest.select("workload", "resource", column))


def runway_gauges(home: Home, trace: str) -> Iterator[GaugeMetricFamily]:
    """The runway that was last computed in the home, if any. A date that is not due is left out."""
    results = [
        result for result in Trace.open(home, trace).stored.results if result.step == "runway"
    ]
    if not results or results[-1].skipped:
        return
    months, orders, summary = (
        table.conform(home.read(results[-1].tables.get(table.name, []), table.schema.names()))
        for table in (RUNWAYS, RUNWAY_ORDERS, RUNWAY_SUMMARIES)
    )
    counts = months.select("month", low="hosts_low", median="hosts", high="hosts_high")
    yield _gauge(
        "runway_hosts",
        "Hosts needed in each coming month, with an 80% range.",
        counts.unpivot(index="month", variable_name="estimate"),
    )
    for name, description in (
        ("hosts_owned", "Hosts there today."),
        ("hosts_needed", "Hosts needed today."),
        ("hosts_to_order", "Hosts in all of the runway's orders."),
    ):
        yield _gauge(f"runway_{name}", description, summary.select(name))
    for name, description, dates in (
        ("origin", "The end of the data behind the runway.", summary["origin"]),
        ("runs_out", "When today's hosts most likely run out.", summary["runs_out"]),
        ("order_by", "The last day for the first order.", orders["order_by"].sort().head(1)),
    ):
        yield _gauge(
            f"runway_{name}_timestamp_seconds", description, dates.dt.epoch("s").to_frame()
        )
