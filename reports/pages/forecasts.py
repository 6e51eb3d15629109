"""What is forecast, and how such forecasts did on days that they had not seen."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from slackwater.core.tables.forecasts import (
    FORECAST_ERRORS,
    FORECAST_MISSES,
    FORECASTS,
    TOTAL_FORECASTS,
)
from slackwater.core.tables.periods import LABELS
from slackwater.core.tables.profiles import FLEET_LOAD
from slackwater.core.tables.scores import SCORES
from slackwater.core.units import format_share
from slackwater.predictors.forecast.fallback import fallbacks_in_words
from slackwater.predictors.forecast.quantiles import QUANTILES
from slackwater.predictors.forecast.recipe import RULE
from slackwater.predictors.forecast.totals import FLEET
from slackwater.predictors.forecast.verdict import figure, loss_ratio
from slackwater.reports.data import RESOURCE_NAMES, ReportData
from slackwater.reports.page import Block, Figure, Figures, Grid, Heading, Note, Page, Summary, Text
from slackwater.reports.pages import _forecast_charts as charts

INTRODUCTION = (
    "Each forecast gives quantiles of an hour's highest reading. The backtest makes the same "
    "forecast from earlier days, without what came after. Loss is the pinball loss summed over "
    "q50, q90, q95 and q99, as a share of the request (or of the highest reading, if that is "
    "more). The rule to beat, by-hour, takes the quantiles of the same hour over two weeks."
)


def summarise(data: ReportData) -> Summary:
    resource = data.table(SCORES, "forecasts")["target"][0]
    said = data.figures("forecasts")[f"{resource} verdict"]
    return Summary(f"{RESOURCE_NAMES[resource]} forecasts of each workload. {said}")


def build(data: ReportData) -> Iterator[Block]:
    scores = data.table(SCORES, "forecasts")
    yield Text(INTRODUCTION)
    for (resource,), rows in scores.group_by("target", maintain_order=True):
        yield from _workloads(data, resource, rows)
        yield from _totals(data, resource)


def _workloads(data: ReportData, resource: str, scores: pl.DataFrame) -> Iterator[Block]:
    figures = data.figures("forecasts")
    model, said = figures["model"], figures[f"{resource} verdict"]
    covered, ratio = figure(scores, model, "coverage_q95"), loss_ratio(scores, model)
    yield Heading(f"{RESOURCE_NAMES[resource]} of each workload")
    yield Text(said) if ratio is not None and ratio < 1 else Note(said)
    yield from map(Note, fallbacks_in_words(data.table(FORECASTS).filter(resource=resource)))
    if covered is None:
        return
    hours = scores.filter(model=model, slice="all", metric="loss")["count"][0]
    yield Figures(
        [
            Figure("n/a" if ratio is None else f"{ratio:.2f}", "times the loss of by-hour"),
            Figure(format_share(1 - covered), "of hours above q95; 5% were promised"),
            Figure(f"{hours:,}", "hours scored"),
        ]
    )
    yield _comparison("Loss against each baseline", scores)
    yield charts.coverage(scores, model)
    yield charts.by_lead(scores, model)
    errors = data.table(FORECAST_ERRORS).filter(resource=resource)
    if len(labelled := errors.join(data.table(LABELS).drop_nulls("label"), on="workload")):
        yield charts.by_label(labelled, scores, model)
    misses = data.table(FORECAST_MISSES).filter(resource=resource)
    for (rank, name), hours in misses.group_by("rank", "workload", maintain_order=True):
        caption = "The backtest's forecast against what happened, after the days that led up to it."
        title = f"Worst miss {rank}: {name}"
        yield charts.fan(data, title, caption, hours, hours.drop_nulls("q50"))


def _comparison(title: str, scores: pl.DataFrame) -> Grid:
    rows = [
        {"Series": task.removeprefix("forecast").removeprefix(" of ") or "workloads"}
        | _record(part, model)
        for (task,), part in scores.group_by("task", maintain_order=True)
        for model in part.filter(slice="all", metric="loss").sort("value")["model"]
    ]
    frame = pl.DataFrame(rows, infer_schema_length=None)
    shares = dict.fromkeys(("Loss", "Above q95", "Above q99", "Weight"), format_share)
    caption = "Weight is a model's part in the forecast. auto is scored on choices made earlier."
    return Grid(title, frame, caption, shares | {f"Against {RULE}": ".2f"})


def _record(scores: pl.DataFrame, model: str) -> dict[str, object]:
    return {
        "Model": model,
        "Loss": figure(scores, model, "loss"),
        f"Against {RULE}": loss_ratio(scores, model),
        **{f"Above {q}": 1 - (figure(scores, model, f"coverage_{q}") or 0) for q in ("q95", "q99")},
        "Weight": figure(scores, model, "weight"),
    }


def _totals(data: ReportData, resource: str) -> Iterator[Block]:
    totals = data.table(TOTAL_FORECASTS).filter(resource=resource)
    whole = totals.filter(pl.col("tenant").is_null())
    if not len(whole):
        return
    yield Heading(f"{RESOURCE_NAMES[resource]} of the fleet and its tenants")
    yield Text(data.figures("total_forecasts")[f"{resource} of {FLEET} verdict"])
    since = whole["origin"][0] - timedelta(hours=max(7 * 24, len(whole)))
    past = data.table(FLEET_LOAD).filter(pl.col("time") >= since, resource=resource)
    caption = "The total is forecast as one series, because workloads seldom peak together."
    yield charts.fan(data, "The whole fleet", caption, past.select("time", actual="peak"), whole)
    scores = data.table(SCORES, "total_forecasts").filter(target=resource)
    if len(scores.filter(metric="loss")):
        yield _comparison("Models of the totals", scores)
    if len(tenants := totals.drop_nulls("tenant")):
        unit, size = data.unit(resource)
        busiest = tenants.group_by(Tenant="tenant").agg(pl.col(*QUANTILES).max() / size)
        yield Grid(
            "Each tenant's busiest coming hour",
            busiest.sort("q95", "Tenant", descending=True),
            f"The highest value of each quantile over the horizon, in {unit}.",
            dict.fromkeys(QUANTILES, ",.2f"),
        )


PAGE = Page("Forecasts", 40, build, summarise)
