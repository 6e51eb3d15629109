"""The sections of the policies page on fair orders and on learned placement."""

from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.tables.learning import LEARNING_CURVE
from slackwater.core.tables.scores import SCORES
from slackwater.core.tables.shares import FAIR_ORDERS, SHARES, TENANT_SHARES
from slackwater.core.units import format_duration, format_share
from slackwater.reports.data import ReportData
from slackwater.reports.drawing import BLUE, COLOURS, FROM_ZERO, ORANGE, bars, elapsed_unit, line
from slackwater.reports.page import Block, Chart, Fold, Grid, Heading, Text
from slackwater.reports.text.learning import by_policy, verdict


def _shares_over_time(shares: pl.DataFrame) -> Chart:
    """TSF in full lines; a click on the legend adds a rival's, dotted."""
    unit, size = elapsed_unit(shares["elapsed_s"])
    colours = dict(zip(shares["tenant"].unique().sort(), COLOURS, strict=False))
    traces = []
    for (policy, tenant), own in shares.group_by("policy", "tenant", maintain_order=True):
        x, y = own["elapsed_s"] / size, 100 * own["share"]
        if policy == "tsf":
            traces.append(line(x, y, tenant, colours[tenant]))
        else:
            hidden = {"visible": "legendonly", "legendgroup": policy}
            named = {"showlegend": tenant == min(colours), "text": tenant}
            traces.append(line(x, y, policy, colours[tenant], dash="dot") | hidden | named)
    return Chart(
        "Task shares over time",
        "Each busy tenant's running tasks under TSF, over what it could run alone; click another "
        "order in the legend to lay it over them.",
        traces,
        f"{unit} into the replay",
        "Task share (%)",
        FROM_ZERO,
    )


def _fair_orders(data: ReportData) -> Iterator[Block]:
    orders = data.table(FAIR_ORDERS)
    rivals = orders.filter(pl.col("policy") != "tsf")
    faster, slower = (
        format_share(rivals[n].to_numpy().mean()) for n in ("tsf_faster", "tsf_slower")
    )
    yield Heading("Fairness between tenants")
    differ = rivals.select(pl.max_horizontal("tsf_faster", "tsf_slower").max()).item()
    yield Text(
        f"Against other definitions of a fair share, Task Share Fairness (TSF) starts {faster} of "
        f"the jobs sooner and {slower} later."
        if differ
        else "Every job starts at the same moment under each definition of a fair share."
    )
    yield Fold("Each tenant's share and wait")
    yield Text(data.metadata("fairness")["setup"])
    yield _shares_over_time(data.table(TENANT_SHARES))
    if differ:
        yield Chart(
            "Jobs that TSF speeds up or slows",
            "Each job's start under TSF, against its start under another order.",
            [
                bars(rivals["policy"], 100 * rivals["tsf_faster"], "Sooner under TSF", BLUE),
                bars(rivals["policy"], 100 * rivals["tsf_slower"], "Later under TSF", ORANGE),
            ],
            "The other order",
            "Jobs (%)",
            {"barmode": "group"},
            height=280,
        )
    waits = {"wait_s": "Mean wait of a job", "tenant_wait_s": "Mean wait of a tenant"}
    table = orders.select("policy", *waits).rename({"policy": "Order"} | waits)
    caption = "Orders tie where tenants' tasks have the same proportions and no constraints."
    yield Grid("Waits", table, caption, dict.fromkeys(waits.values(), format_duration))


def _entitlements(data: ReportData) -> Iterator[Block]:
    shares = data.table(SHARES)
    if len(shares) > 1:
        yield Fold("What each tenant is entitled to")
        yield Grid(
            f"Fair shares under {shares['policy'][0].upper()}",
            shares.select(Tenant="tenant", Tasks="tasks", Share="share"),
            "What each tenant would get if all asked for as many of their usual task as they can.",
            {"Tasks": ",.1f", "Share": format_share},
        )


def _learning(data: ReportData) -> Iterator[Block]:
    curve, backtest = data.table(LEARNING_CURVE), by_policy(data.table(SCORES, "deepplace"))
    yield Heading("Learned placement")
    yield Text(verdict(backtest))
    yield Fold("How it was trained and tested")
    yield Text(data.metadata("deepplace")["setup"])
    yield Chart(
        "DeepPlace's learning curve",
        "The penalty on a fixed set of training episodes. At iteration 0 it places at random.",
        [line(curve["iteration"], curve["penalty"], "Penalty", BLUE)],
        "Iteration",
        "Weighted penalty (hours)",
        FROM_ZERO,
        height=280,
    )
    table = backtest.rename(str.capitalize)
    caption = "The trained network beside other policies, on days that it did not train on."
    yield Grid("On unseen days", table, caption, dict.fromkeys(table.columns[1:], format_share))


def scheduling_sections(data: ReportData) -> Iterator[Block]:
    """Those that apply to the trace."""
    for section in (_fair_orders, _entitlements, _learning):
        with suppress(NotApplicable):
            yield from section(data)
