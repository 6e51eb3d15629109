"""Advised requests, and how the advice would have done beside KRR and VPA."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from slackwater.core.tables.advice import ADVICE, IDLE_GPUS
from slackwater.core.tables.scores import SCORES
from slackwater.core.units import format_share
from slackwater.predictors.rightsizing.backtest import (
    AT_VPA,
    AUTO,
    CURRENT,
    KRR,
    KRR_FLOORED,
    VPA,
    VPA_DAILY,
)
from slackwater.predictors.rightsizing.patches import by_owner
from slackwater.reports.data import RESOURCE_NAMES, ReportData
from slackwater.reports.drawing import BLUE, GREY, ORANGE, points
from slackwater.reports.page import (
    Block,
    Chart,
    Figure,
    Figures,
    Fold,
    Grid,
    Heading,
    Note,
    Page,
    Summary,
    Text,
)
from slackwater.reports.text.advice import show
from slackwater.reports.text.follow_up import on_idle_gpus, on_unsafe
from slackwater.reports.text.rightsizing import BASELINES, by_model, savings, verdict

_RULES = {
    KRR: "KRR",
    KRR_FLOORED: "KRR, kept to older peaks",
    VPA: "VPA, set once",
    VPA_DAILY: "VPA, refreshed daily",
    CURRENT: "As it was",
}
_LOGARITHMIC = {"type": "log", "dtick": "D2", "tickformat": ",.3~r"}
_ACTIONS = {"lower": ("Lowered", BLUE), "raise": ("Raised", ORANGE), "keep": ("Kept", GREY)}


def summarise(data: ReportData) -> Summary:
    return Summary(savings(data.table(ADVICE), data.info))


def _backtest(data: ReportData, resource: str, method: str) -> Iterator[Block]:
    scores, (unit, size) = data.table(SCORES, "advice"), data.unit(resource)
    models = by_model(scores, resource)
    own = [name for name in models if name not in (AUTO, *_RULES) and not name.endswith(AT_VPA)]
    if not own:
        return
    labels = {AUTO: "Slackwater"}
    for name in own:
        labels |= {name: f"Always {name}", name + AT_VPA: f"Always {name}, held to VPA's total"}
    labels |= _RULES
    rows = [
        {
            "Method": label + " (followed)" * (name == method),
            f"Reserved ({unit})": models[name]["reserved"] / size,
            "Workload-days above": int(models[name]["days_above"]),
            "Demand above": models[name]["unserved"],
        }
        for name, label in labels.items()
        if name in models
    ]
    caption = (
        f"Sized on the past and scored on {models[KRR]['days']:,} later workload-days, before "
        "the safety rules."
    )
    if AUTO in models:
        caption += " Slackwater takes in each fold the method that won the earlier ones, or KRR."
    formats: dict[str, Any] = {f"Reserved ({unit})": ",.1f", "Demand above": format_share}
    yield Grid(f"{RESOURCE_NAMES[resource]} backtest", pl.DataFrame(rows), caption, formats)


def _changes(data: ReportData, resource: str, owners: pl.DataFrame) -> Iterator[Block]:
    unit, size = data.unit(resource)
    traces = [
        points(rows["current"] / size, rows["request"] / size, label, colour)
        for action, (label, colour) in _ACTIONS.items()
        if len(rows := owners.filter(action=action).drop_nulls("current"))
    ]
    if traces:
        yield Chart(
            f"{RESOURCE_NAMES[resource]} requests, today and advised",
            "A point for each service; the lower it lies, the more it gives back.",
            traces,
            f"Request today ({unit})",
            f"Advised request ({unit})",
            {"xaxis": _LOGARITHMIC, "yaxis": _LOGARITHMIC},
            height=300,
        )


def _advice(data: ReportData, resource: str, owners: pl.DataFrame) -> Grid:
    unit, size = data.unit(resource)
    amounts = {"Today": "current", "Advised": "request", "Limit": "limit", "Saving": "saving"}
    shown = owners.sort(pl.col("saving").abs(), descending=True, nulls_last=True).select(
        pl.col("workload").alias("Workload"),
        pl.col("replicas").alias("Replicas"),
        *((pl.col(name) / size).alias(f"{heading} ({unit})") for heading, name in amounts.items()),
        pl.col("reason").alias("Reason"),
    )
    caption = "Largest change first. Requests and limits are for one replica, and savings for all."
    return Grid(f"{RESOURCE_NAMES[resource]} advice", shown, caption)


def build(data: ReportData) -> Iterator[Block]:
    advice, figures = by_owner(data.table(ADVICE)), data.metadata("advice")
    yield Text(
        "A request is what a workload reserves, whether or not it uses it. To turn these changes "
        f"into hosts and cost, run `slackwater plan --requests advice`. On Kubernetes, "
        f"`slackwater rightsize --patches patches` writes them as patches. {BASELINES}"
    )
    if patterns := figures["unmatched overrides"]:
        yield Note(f"These overrides match no workload: {patterns}")
    yield from map(Note, [*on_unsafe(data.table(ADVICE)), *on_idle_gpus(data.table(IDLE_GPUS))])
    for resource, name in RESOURCE_NAMES.items():
        if not len(owners := advice.filter(resource=resource)):
            continue
        yield Heading(name)
        if resource == "memory" and data.info.memory_kind != "held":
            yield Note(
                "These readings may be less than the memory really held, so no request is "
                "lowered, and the backtest only compares the methods."
            )
        saved = float(owners["saving"].sum())
        counts = [(owners["action"] == action).sum() for action in ("lower", "raise")]
        yield Figures(
            [
                Figure(
                    show(abs(saved), resource, data.info.normalised),
                    "saved" if saved >= 0 else "more to reserve",
                ),
                Figure(f"{counts[0]:,}", "requests to lower"),
                Figure(f"{counts[1]:,}", "to raise"),
                Figure(f"{owners['warning'].count():,}", "with a warning"),
            ]
        )
        method = figures[f"{resource} method"]
        yield Text(verdict(data.table(SCORES, "advice"), resource, method))
        yield _advice(data, resource, owners)
        yield Fold("The backtest, and all changes at a glance")
        yield from _backtest(data, resource, method)
        yield from _changes(data, resource, owners)


PAGE = Page("Rightsizing", 25, build, summarise)
