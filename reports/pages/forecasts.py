"""What is forecast, and how such forecasts did on days that they had not seen."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from slackwater.core.tables.forecasts import (
    DAY_PEAK_FORECASTS,
    FORECAST_ERRORS,
    FORECAST_MISSES,
    FORECASTS,
    TOTAL_FORECASTS,
)
from slackwater.core.tables.periods import LABELS
from slackwater.core.tables.profiles import FLEET_LOAD
from slackwater.core.tables.scores import SCORES
from slackwater.core.units import counted, format_share
from slackwater.predictors.forecast.ensemble import BASELINE
from slackwater.predictors.forecast.frames import total_slice
from slackwater.predictors.forecast.quantiles import QUANTILES
from slackwater.predictors.forecast.totals import DAY_PEAK_TASK, FLEET
from slackwater.reports.data import RESOURCE_NAMES, ReportData, format_amount
from slackwater.reports.page import (
    Block,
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
from slackwater.reports.pages import _forecast_charts as charts
from slackwater.reports.text.forecast import fallbacks_in_words, figure, loss_ratio, too_often

METHOD = (
    "q50, q90, q95 and q99 are the levels that an hour's highest reading should stay under 50%, "
    "90%, 95% and 99% of the time; the ceiling is q95. The test makes the same forecast from "
    "earlier days, without what came after. Loss is how far the four levels were off (the pinball "
    "loss), as a share of the request, or of the highest reading if that is more; large workloads "
    "count more. The usual rule, by-hour, takes the same levels from the same hour of the last "
    "two weeks."
)


def _fleet_forecast(data: ReportData, resource: str) -> pl.DataFrame:
    return data.table(TOTAL_FORECASTS).filter(pl.col("tenant").is_null(), resource=resource)


def _day_peaks(data: ReportData, resource: str) -> pl.DataFrame:
    """Each total's coming peak, with the days that were tested and those above q95."""
    peaks = data.table(DAY_PEAK_FORECASTS).filter(resource=resource)
    scores = data.table(SCORES, "total_forecasts").filter(target=resource, metric="coverage_q95")
    daily = pl.col("task").str.starts_with(DAY_PEAK_TASK)
    missed = 1 - pl.col("value")
    days = scores.filter(daily).select(
        "slice", days="count", above=(missed * pl.col("count")).round()
    )
    hours = scores.filter(~daily).select("slice", hours_above=missed).unique("slice")
    peaks = peaks.with_columns(slice=pl.Series(map(total_slice, peaks["tenant"]), dtype=pl.String))
    return peaks.join(days, "slice", "left").join(hours, "slice", "left")


def _outlook(data: ReportData, resource: str) -> str:
    if not len(whole := _day_peaks(data, resource).filter(pl.col("tenant").is_null())):
        return ""
    (unit, size), peak = data.unit(resource), whole.row(0, named=True)
    likely, ceiling = (format_amount(peak[name] / size) for name in ("q50", "q95"))
    record = "That ceiling is untested."
    if peak["days"]:
        record = (
            f"In tests, {peak['above']:.0f} of {counted(peak['days'], 'day')} passed that ceiling."
        )
    return (
        f"In the next 24 h, expect the fleet to peak at {likely} {unit}, and allow for "
        f"{ceiling}. {record}"
    )


def _record_in_words(scores: pl.DataFrame, model: str) -> str:
    ratio = loss_ratio(scores, model)
    if ratio is None or abs(ratio - 1) < 0.005:
        comparison = "about the same error as"
    else:
        comparison = f"{format_share(abs(ratio - 1))} {'less' if ratio < 1 else 'more'} error than"
    return f"In tests, forecasts of single workloads had {comparison} going by the hour of the day."


def summarise(data: ReportData) -> Summary:
    scores = data.table(SCORES, "forecasts")
    resource = scores["target"][0]
    scores, model = scores.filter(target=resource), data.metadata("forecasts")["model"]
    if figure(scores, model, "coverage_q95") is None:
        return Summary("The history is too short to test forecasts, so do not rely on them yet.")
    return Summary(f"{_outlook(data, resource)} {_record_in_words(scores, model)}".strip())


def build(data: ReportData) -> Iterator[Block]:
    scores = data.table(SCORES, "forecasts")
    for (resource,), rows in scores.group_by("target", maintain_order=True):
        yield Heading(RESOURCE_NAMES[resource])
        if len(whole := _fleet_forecast(data, resource)):
            yield from _fleet(data, whole)
        yield from _workloads(data, resource, rows)
        if len(whole):
            yield from _totals(data, resource)


def _fleet(data: ReportData, whole: pl.DataFrame) -> Iterator[Block]:
    since = whole["origin"][0] - timedelta(hours=max(7 * 24, len(whole)))
    past = data.table(FLEET_LOAD).filter(pl.col("time") >= since, resource=whole["resource"][0])
    scores = data.table(SCORES, "total_forecasts").filter(target=whole["resource"][0])
    covered = figure(scores.filter(task=f"forecast of {FLEET}"), whole["model"][0], "coverage_q95")
    record = "" if covered is None else f", and did in {format_share(1 - covered)} of those tested"
    caption = (
        f"The last days and the forecast. Use should pass the ceiling in 5% of hours{record}. The "
        "Workloads page has the same for each workload."
    )
    yield charts.fan(data, "The whole fleet", caption, past.select("time", actual="peak"), whole)
    if covered is not None and too_often(covered, QUANTILES["q95"]):
        yield Note(
            f"The fleet's use passed its ceiling in {format_share(1 - covered)} of the hours that "
            "were tested, so allow for more than the chart shows."
        )


def _workloads(data: ReportData, resource: str, scores: pl.DataFrame) -> Iterator[Block]:
    figures = data.metadata("forecasts")
    model, said = figures["model"], figures[f"{resource} verdict"]
    covered, ratio = figure(scores, model, "coverage_q95"), loss_ratio(scores, model)
    fallbacks = fallbacks_in_words(data.table(FORECASTS).filter(resource=resource))
    if covered is None:
        yield from map(Note, [said, *fallbacks])
        return
    hours = scores.filter(model=model, slice="all", metric="loss")["count"][0]
    yield Figures(
        [
            Figure(f"{hours:,}", "hours of single workloads were tested"),
            Figure(format_share(1 - covered), "of them passed the ceiling; 5% should"),
            Figure("n/a" if ratio is None else f"{ratio:.2f}", "times the error of the usual rule"),
        ]
    )
    if ratio is not None and ratio >= 1:
        yield Note(_record_in_words(scores, model))
    yield Fold("How the forecasts of single workloads were tested")
    yield from map(Text, [METHOD, said, *fallbacks])
    yield _comparison("Loss against each baseline", scores)
    yield charts.coverage(scores, model)
    yield charts.by_lead(scores, model)
    errors = data.table(FORECAST_ERRORS).filter(resource=resource)
    if len(labelled := errors.join(data.table(LABELS).drop_nulls("label"), on="workload")):
        yield charts.by_label(labelled, scores, model)
    yield Fold("The worst misses")
    misses = data.table(FORECAST_MISSES).filter(resource=resource)
    for (rank, name), hours in misses.group_by("rank", "workload", maintain_order=True):
        caption = "The test's forecast against what happened, after the days that led up to it."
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
    return Grid(title, frame, caption, shares | {f"Against {BASELINE}": ".2f"})


def _record(scores: pl.DataFrame, model: str) -> dict[str, object]:
    return {
        "Model": model,
        "Loss": figure(scores, model, "loss"),
        f"Against {BASELINE}": loss_ratio(scores, model),
        **{f"Above {q}": 1 - (figure(scores, model, f"coverage_{q}") or 0) for q in ("q95", "q99")},
        "Weight": figure(scores, model, "weight"),
    }


def _totals(data: ReportData, resource: str) -> Iterator[Block]:
    yield Fold("The totals of the fleet and of each tenant")
    said = data.metadata("total_forecasts")[f"{resource} of {FLEET} verdict"]
    yield Text(f"A total is forecast as one series, because workloads seldom peak together. {said}")
    scores = data.table(SCORES, "total_forecasts").filter(target=resource)
    scores = scores.remove(pl.col("task").str.starts_with(DAY_PEAK_TASK))
    if len(scores.filter(metric="loss")):
        yield _comparison("Models of the totals", scores)
    if len(tenants := _day_peaks(data, resource).drop_nulls("tenant")):
        unit, size = data.unit(resource)
        shares = {
            "Days above q95": pl.col("above") / pl.col("days"),
            "Hours above q95": pl.col("hours_above"),
        }
        rows = tenants.select(pl.col("tenant").alias("Tenant"), pl.col(*QUANTILES) / size, **shares)
        yield Grid(
            "Each tenant's peak in the next 24 hours",
            rows.sort("q95", "Tenant", descending=True),
            f"In {unit}. In tests, 5% of days' peaks and of hours' peaks should pass their q95.",
            dict.fromkeys(QUANTILES, ",.2f") | dict.fromkeys(shares, format_share),
        )


PAGE = Page("Forecasts", 40, build, summarise)
