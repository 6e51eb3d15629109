"""A runway in words. Each function takes its row of `runway_summaries`."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import polars as pl

from slackwater.core.money import format_money
from slackwater.core.resources import RESOURCES
from slackwater.core.units import DAY, WEEK, counted, format_duration, format_share, listed
from slackwater.predictors.runway.projection import Projection
from slackwater.reports.text.long_range import UNTESTED, against_rule

Row = Mapping[str, Any]
NAMED_TENANTS = 3


def date(moment: datetime) -> str:
    return f"{moment.day} {moment:%B %Y}"


def knows_stock(runway: Row) -> bool:
    return runway["owned_source"] != "plan"


def answer(runway: Row) -> str:
    """When today's hosts run out."""
    owned, resource = counted(runway["hosts_owned"]), RESOURCES[runway["binding"]].label
    hosts = f"your {owned}" if knows_stock(runway) else f"the {owned} needed today"
    likely, early, late = (runway[f"runs_out{end}"] for end in ("", "_early", "_late"))
    if likely is None:
        text = f"{hosts} should last the next {counted(runway['months'], 'month')}"
        text += (
            f", with a 10% chance of running out of {resource} by {date(early)}" if early else ""
        )
    elif likely == runway["origin"]:
        needed = runway["hosts_needed"]
        text = f"{hosts} cannot carry today's demand for {resource}, which takes {needed:,}"
    else:
        text = f"{hosts} will most likely run out of {resource} on {date(likely)}"
        if early != late:
            last = date(late) if late else f"beyond these {counted(runway['months'], 'month')}"
            text += f"; it could be as early as {date(early)}, or as late as {last}"
    return f"{text[0].upper()}{text[1:]}."


def outlook(runway: Row, months: pl.DataFrame) -> str:
    """The count of the month that may need most, and the growth behind it."""
    most = months.sort("hosts_high", "month").row(-1, named=True)
    text = (
        f"In month {most['month']}, from {date(most['time'])}, you need {counted(most['hosts'])}; "
        f"the 80% range is {most['hosts_low']:,} to {most['hosts_high']:,}."
    )
    if (growth := runway["growth"]) is not None:
        change = f"{'grows' if growth >= 0 else 'shrinks'} by {format_share(abs(growth))}"
        change = change if abs(growth) >= 0.005 else "stays level"
        source = "as you said" if runway["growth_source"] == "given" else "going by its history"
        resource = RESOURCES[runway["binding"]].label
        text += f" Demand for {resource} {change} in the coming year, {source}."
    return text + " It has a yearly season, which is counted." * runway["seasonal"]


def order(row: Row, runway: Row) -> str:
    hosts, needed = counted(row["hosts"]), date(row["needed_by"])
    price = f" for {format_money(row['purchase'], runway['currency'])}" if row["purchase"] else ""
    lead = f"To be {format_share(runway['confidence'])} sure of enough, order {hosts}{price}"
    if row["late"]:
        return (
            f"{lead} now. You may be short from {needed} until the order arrives, which takes "
            f"{format_duration(runway['lead_time_s'])}."
        )
    return f"{lead} by {date(row['order_by'])}, for use from {needed}."


def what_to_order(runway: Row, orders: pl.DataFrame) -> list[str]:
    """The next order, and the sum of them all."""
    if not len(orders):
        return [f"Nothing needs ordering in the next {counted(runway['months'], 'month')}."]
    later = (
        f"{counted(len(orders), 'order')} bring {counted(runway['hosts_to_order'])} in all; "
        "run this again before each."
    )
    return [order(orders.row(0, named=True), runway), *[later] * (len(orders) > 1)]


def money(runway: Row) -> Iterator[str]:
    def amount(name: str) -> str:
        return format_money(runway[name], runway["currency"])

    if runway["bill"] is not None:
        yield (
            f"Today's hosts cost {amount('bill')} a month, of which {amount('idle_cost')} is for "
            "idle capacity."
        )
    if runway["possible_saving"]:
        yield f"The hosts that are not yet needed cost {amount('possible_saving')} a month."
    if runway["own_cpu"] is not None:
        rented, saved = runway["rented_share"], max(runway["saving_on_renting"], 0)
        yield (
            f"If renting costs {runway['rent']:g} times as much as owning, own or commit to "
            f"{runway['own_cpu']:,.1f} cores and rent the other {format_share(rented)} of demand, "
            f"which is {format_share(saved)} cheaper than renting all of it. Over the history, "
            f"{runway['own_cpu_hindsight']:,.2f} cores would have been cheapest."
        )


def growth_by_tenant(tenants: pl.DataFrame) -> str:
    growing = tenants.drop_nulls("tenant").filter(pl.col("growth_share") > 0).head(NAMED_TENANTS)
    named = [f"{name} ({format_share(s)})" for name, s in growing["tenant", "growth_share"].rows()]
    return f"The measured growth comes from {listed(named)}." if named else ""


def trust(runway: Row) -> Iterator[str]:
    yield (
        f"The counts allow {format_share(runway['risk'])} overload. Dates count from the end of "
        f"the trace, {date(runway['origin'])}."
    )
    if not runway["tested_s"]:
        yield UNTESTED
        return
    reach = counted(runway["tested_s"] // WEEK, "week")
    sentences = [
        f"In {counted(runway['backtest_folds'], 'backtest')} of up to {reach} on this history, "
        f"{format_share(runway['backtest_above'])} of weekly peaks were above the range, where 10% "
        "are expected.",
        against_rule(runway["backtest_loss_ratio"], runway["backtest_rule"]),
        f"All beyond the first {reach} is untested."
        * (runway["tested_s"] < runway["months"] * 30 * DAY),
        "The rate that you gave is not tested." * (runway["growth_source"] == "given"),
    ]
    yield " ".join(filter(None, sentences))


def notes(
    runway: Row, plan: Row, no_plan: str | None, projection: Projection, listed_hosts: int
) -> Iterator[str]:
    if no_plan:
        yield f"Demand counts as one pool, with no waste from packing. There is no plan: {no_plan}."
    elif plan["unplaced"]:
        yield (
            f"The plan has no host for {counted(plan['unplaced'], 'workload')}, so the count is at "
            "least what all demand takes as one pool."
        )
    if plan.get("host_source") == "assumed":
        yield "The size of a host is assumed; give yours with `--host`."
    if not knows_stock(runway):
        yield "You are taken to have just the hosts needed today; give your count with `--own`."
    elif runway["owned_source"] == "table" and listed_hosts != runway["hosts_owned"]:
        yield (
            f"The {counted(listed_hosts)} of the hosts table count as {runway['hosts_owned']:,} of "
            "the plan's average size."
        )
    settings = projection.settings
    if plan.get("cost") and not settings.price:
        yield "The hosts' prices have no period; say what they mean, as in `--price EUR/mo`."
    for project in settings.projects:
        if project not in projection.projects:
            yield f"The project {project.text} is left out, since the trace covers its date."
    for event in settings.retirements:
        if event.after_s(projection.origin_s) < 0:
            yield f"The retirement {event.text} has passed, and is taken off today's hosts."
