"""The part of the capacity page that sets the planning policies side by side."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from slackwater.core.tables.plans import PLAN_CURVES
from slackwater.core.tables.scores import SCORES
from slackwater.core.units import format_share
from slackwater.reports.data import ReportData
from slackwater.reports.drawing import BLUE, COLOURS, GREY, line
from slackwater.reports.page import Block, Chart, Fold, Grid, Note
from slackwater.reports.text.capacity import Row

LOWEST_SHOWN = 1e-4  # a logarithmic axis has no zero
STYLES: dict[str, dict[str, Any]] = {
    "joint": {"name": "joint", "colour": BLUE, "width": 3.5},
    "oracle": {"name": "oracle (sees the future)", "colour": GREY, "dash": "dash"},
}


def _percent(rows: pl.DataFrame) -> pl.Series:
    return 100 * rows["overload"].clip(LOWEST_SHOWN)


def _curves(curves: pl.DataFrame, risk: float | None) -> Chart:
    ranged = curves.filter(~pl.col("own_count")).sort("hosts")
    rules = sorted(set(curves["policy"]) - set(STYLES))
    colours = [colour for colour in COLOURS if colour not in (BLUE, GREY)]
    styles = {
        rule: {"name": rule, "colour": colours[n % len(colours)], "width": 1.2}
        for n, rule in enumerate(rules)
    }
    traces = []
    for policy, style in (styles | STYLES).items():
        rows = ranged.filter(policy=policy)
        traces.append(line(rows["hosts"], _percent(rows), **style) | {"mode": "lines+markers"})
    span = ranged["hosts"].to_numpy()[[0, -1]]
    ticks = [0.01, 0.1, 1, 10, 100]
    axis = {"type": "log", "tickvals": ticks, "ticktext": ["0.01 or less", *map(str, ticks[1:])]}
    layout: dict[str, Any] = {"yaxis": axis, "xaxis": {"dtick": 1 + len(range(*span)) // 12}}
    if risk:
        across = {"type": "line", "xref": "paper", "x0": 0, "x1": 1}
        style = {"color": GREY, "dash": "dot", "width": 1}
        layout["shapes"] = [across | {"y0": 100 * risk, "y1": 100 * risk, "line": style}]
    return Chart(
        "Hosts against risk",
        "Overload on the backtest's unseen days, when each policy is given the same hosts for the "
        f"workloads known then. Lower is better{'; the dotted line is your risk' * bool(risk)}.",
        traces,
        "Hosts",
        "Overload (% of host time)",
        layout,
        height=440,
    )


def _table(curves: pl.DataFrame, scores: pl.DataFrame, risk: float | None) -> Grid:
    ranged = curves.filter(~pl.col("own_count"), pl.col("overload") <= (risk or -1))
    parts = [
        ranged.group_by("policy").agg(pl.min("hosts").alias("Fewest that kept the risk")),
        curves.filter("own_count").select(
            "policy", pl.col("hosts").alias("Its own count"), Overload="overload"
        ),
        *(
            scores.filter(metric=metric).select(pl.col("value").alias(name), policy="model")
            for metric, name in (("ratio", "Hosts / optimum"), ("optimal", "Cases at optimum"))
        ),
    ]
    table = curves.select("policy").unique()
    for part in filter(len, parts):
        table = table.join(part, on="policy", how="left")
    caption = "A rule's own count is the hosts that it fills, with the overload that it had there."
    if len(scores):
        caption += (
            f" The optimum is exact, on {scores['count'][0]} small samples of your workloads "
            "with the same scenarios for all and no margin."
        )
    return Grid(
        "Policies",
        table.sort(*table.columns[1:], "policy", nulls_last=True).rename({"policy": "Policy"}),
        caption,
        {"Overload": format_share, "Cases at optimum": format_share, "Hosts / optimum": ".2f"},
    )


def policy_sections(data: ReportData, plan: Row) -> Iterator[Block]:
    curves = data.table(PLAN_CURVES)
    yield Fold("Every way of packing, side by side")
    if curves["cpu_only"].any():
        yield Note(
            "Memory, a cap on workloads or replicas would set the count under any policy, so this "
            "comparison is on CPU alone. Its counts can be lower than the plan's."
        )
    yield _curves(curves, plan["risk"])
    yield _table(curves, data.table(SCORES, "plan_policies"), plan["risk"])
