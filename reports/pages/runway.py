"""When today's hosts run out, what to order, and what it costs."""

from collections.abc import Iterator

import polars as pl

from slackwater.core.tables import runways as tables
from slackwater.core.tables.profiles import ROLLUPS
from slackwater.core.units import WEEK, format_share
from slackwater.reports.data import RESOURCE_NAMES, ReportData
from slackwater.reports.drawing import BLUE, FROM_ZERO, GREY, ORANGE, RED, band, line
from slackwater.reports.page import Block, Chart, Fold, Grid, Heading, Note, Page, Summary, Text
from slackwater.reports.text import runway as words


def _summary(data: ReportData) -> words.Row:
    return data.table(tables.RUNWAY_SUMMARIES).row(0, named=True)


def demand_chart(data: ReportData, resource: str) -> Chart:
    """The weeks that have passed and those to come, against what today's hosts can carry."""
    runway, (unit, size) = _summary(data), data.unit(resource)
    ahead = data.table(tables.RUNWAY_DEMAND).filter(resource=resource)
    column = "requested_peak" if ahead["by_request"][0] else "peak"
    weeks_ago = (runway["origin"] - pl.col("time")).dt.total_seconds().sub(1) // WEEK
    hours = data.table(ROLLUPS).filter(pl.col("tenant").is_null(), resource=resource)
    past = (
        hours.group_by(weeks_ago.alias("week"))
        .agg(pl.min("time"), demand=pl.col(column).quantile(1 - runway["risk"], "linear"))
        .sort("time")
    )
    times, kind = data.time_axis(ahead["time"]), "requested" if ahead["by_request"][0] else "used"
    return Chart(
        f"{RESOURCE_NAMES[resource]} {kind}, and its forecast",
        f"Each week's level is exceeded in {format_share(runway['risk'])} of its hours. The hosts "
        "run out where the forecast crosses the red line.",
        [
            line(data.time_axis(past["time"]), past["demand"] / size, "So far", GREY),
            *band(times, ahead["q10"] / size, ahead["q90"] / size, "80% range"),
            line(times, ahead["q50"] / size, "Most likely", BLUE),
            line(times, ahead["capacity"] / size, "What your hosts can carry", RED, shape="hv"),
        ],
        data.time_title,
        f"{RESOURCE_NAMES[resource]} ({unit})",
        FROM_ZERO,
    )


def _hosts_chart(data: ReportData, months: pl.DataFrame) -> Chart:
    times, untested = data.time_axis(months["time"]), months.filter(~pl.col("tested"))
    caption = f" From month {untested['month'][0]} on, it is untested." if len(untested) else ""
    return Chart(
        "Hosts needed in each month",
        f"The count is that of the month's busiest day.{caption}",
        [
            *band(times, months["hosts_low"], months["hosts_high"], "80% range"),
            line(times, months["hosts"], "Most likely", BLUE),
            line(times, months["hosts_to_have"], "Orders aim at", ORANGE, dash="dot"),
            line(times, months["hosts_owned"], "Your hosts, without orders", RED, shape="hv"),
        ],
        data.time_title,
        "Hosts",
        FROM_ZERO,
    )


def summarise(data: ReportData) -> Summary:
    runway = _summary(data)
    if not words.knows_stock(runway):
        return Summary(words.outlook(runway, data.table(tables.RUNWAYS)))
    next_order = words.what_to_order(runway, data.table(tables.RUNWAY_ORDERS))[0]
    return Summary(f"{words.answer(runway)} {next_order}")


def _day(column: str) -> pl.Expr:
    return pl.col(column).dt.strftime("%F")


def build(data: ReportData) -> Iterator[Block]:
    runway, months = _summary(data), data.table(tables.RUNWAYS)
    orders, tenants = data.table(tables.RUNWAY_ORDERS), data.table(tables.RUNWAY_TENANTS)
    currency = runway["currency"] or "your currency"
    monthly = f"({currency} a month)"
    yield Text(words.outlook(runway, months) if words.knows_stock(runway) else words.answer(runway))
    yield from map(Note, runway["notes"].splitlines())
    yield _hosts_chart(data, months)
    yield Heading("What to order")
    yield Text(" ".join([*words.what_to_order(runway, orders), f"Hosts: {runway['host_size']}."]))
    if len(orders):
        prices = {f"Price ({currency})": "purchase", f"Cost {monthly}": "cost"}
        dates = {"Order by": _day("order_by"), "Needed from": _day("needed_by")}
        rows = orders.select(**dates, Hosts="hosts", **prices)
        caption = "Each order is placed as late as it can be, and lasts until the next arrives."
        yield Grid("Orders", rows, caption, dict.fromkeys(prices, ",.0f"))
    yield Heading("Demand")
    for resource in data.table(tables.RUNWAY_DEMAND)["resource"].unique(maintain_order=True):
        yield demand_chart(data, resource)
    yield Text(" ".join(words.trust(runway)))
    if money := list(words.money(runway)):
        yield Heading("Money")
        yield from map(Text, money)
    if tenants["tenant"].count():
        unit, size = data.unit(runway["binding"])
        amounts = {f"{name.title()} ({unit})": pl.col(name) / size for name in ("demand", "growth")}
        costs = {
            f"{name.replace('_', ' ').capitalize()} {monthly}": name
            for name in ("cost", "idle_cost", "possible_saving")
        }
        share = {"Share of the growth": "growth_share"}
        yield Heading("Tenants")
        yield Grid(
            "Growth and cost by tenant",
            tenants.select(
                Tenant=pl.col("tenant").fill_null("(none)"), **amounts, **share, **costs
            ),
            "Demand is today's mean, and growth its expected change by the last month. The costs "
            "add up to the bill.",
            dict.fromkeys(amounts, ",.1f")
            | dict.fromkeys(share, format_share)
            | dict.fromkeys(costs, ",.0f"),
        )
    counts = {"Most likely": "hosts", "Low": "hosts_low", "High": "hosts_high"}
    counts |= {"Orders aim at": "hosts_to_have", "Yours": "hosts_owned", f"Cost {monthly}": "cost"}
    tested = pl.when("tested").then(pl.lit("yes")).otherwise(pl.lit("no"))
    yield Fold("Month by month")
    yield Grid(
        "Hosts by month",
        months.select(From=_day("time"), **counts, Tested=tested),
        "Low and High are the ends of the 80% range. Yours leaves out the orders.",
        {f"Cost {monthly}": ",.0f"},
    )


PAGE = Page("Runway", 12, build, summarise)
