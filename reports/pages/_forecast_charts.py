"""The charts of the forecasts page."""

from typing import Any

import polars as pl

from slackwater.predictors.forecast.ensemble import BASELINE
from slackwater.predictors.forecast.frames import LEAD_BANDS
from slackwater.predictors.forecast.quantiles import QUANTILES
from slackwater.reports.data import ReportData
from slackwater.reports.drawing import BLUE, COLOURS, FROM_ZERO, GREY, ORANGE, bars, line
from slackwater.reports.page import Chart

LOSS_TITLE = "Loss an hour (% of request)"
_CATEGORIES = {"xaxis": {"type": "category"}, "barmode": "group"}


def colours(scores: pl.DataFrame, model: str) -> dict[str, str]:
    """The models to draw: the one that was asked for, and the baselines."""
    others = [name for name in ("seasonal-naive",) if name != model and name in scores["model"]]
    return {model: BLUE, BASELINE: GREY} | dict(zip(others, COLOURS[2:], strict=False))


def by_lead(scores: pl.DataFrame, model: str) -> Chart:
    losses = scores.filter(pl.col("slice").is_in(list(LEAD_BANDS)), metric="loss")
    traces = [
        line(rows["slice"], 100 * rows["value"], name, colour) | {"mode": "lines+markers"}
        for name, colour in colours(scores, model).items()
        if len(rows := losses.filter(model=name))
    ]
    caption = "How error changes further ahead; in a daily test, that is also a time of day."
    layout = _CATEGORIES | FROM_ZERO
    return Chart("Error by horizon", caption, traces, "Time ahead", LOSS_TITLE, layout, 300)


def coverage(scores: pl.DataFrame, model: str) -> Chart:
    names = list(QUANTILES)
    traces = [bars(names, [100 * (1 - level) for level in QUANTILES.values()], "Promised", ORANGE)]
    for name, colour in colours(scores, model).items():
        covered = dict(scores.filter(model=name, slice="all").select("metric", "value").iter_rows())
        traces.append(
            bars(names, [100 * (1 - covered[f"coverage_{q}"]) for q in names], name, colour)
        )
    return Chart(
        "Promised against observed coverage",
        "A bar above the promised one marks a quantile that was exceeded too often.",
        [
            trace | {"texttemplate": "%{y:.1f}", "textposition": "outside", "cliponaxis": False}
            for trace in traces
        ],
        "Quantile",
        "Hours above it (%)",
        _CATEGORIES,
        300,
    )


def by_label(errors: pl.DataFrame, scores: pl.DataFrame, model: str) -> Chart:
    """`errors` has a row for each workload and model, with the workload's label."""
    mean = (pl.col("loss") * pl.col("hours")).sum() / pl.col("hours").sum()
    losses = errors.group_by("label", "model").agg(loss=mean, workloads=pl.len()).sort("label")
    losses = losses.with_columns(name=pl.format("{} ({})", "label", "workloads"))
    traces = [
        bars(rows["name"], 100 * rows["loss"], name, colour)
        for name, colour in colours(scores, model).items()
        if len(rows := losses.filter(model=name))
    ]
    caption = "Which kinds of workload are hard to forecast; their numbers are in brackets."
    return Chart("Error by label", caption, traces, "Label", LOSS_TITLE, _CATEGORIES, 300)


def fan(
    data: ReportData, title: str, caption: str, actual: pl.DataFrame, forecast: pl.DataFrame
) -> Chart:
    """Hourly peaks (`time`, `actual`) and a forecast of one series."""
    unit, size = data.unit(forecast["resource"][0])
    times = data.time_axis(forecast["time"])
    actual = data.with_gaps(actual.sort("time"))

    def band(name: str, label: str, opacity: float) -> dict[str, Any]:
        fill = {"fill": "tonexty", "fillcolor": f"{ORANGE}{round(255 * opacity):02x}"}
        return line(times, forecast[name] / size, label, ORANGE, width=0) | fill

    traces = [
        line(times, forecast["q50"] / size, "Forecast", ORANGE),
        band("q95", "Ceiling (q95)", 0.35),
        band("q99", "Rare peaks (q99)", 0.15),
        line(data.time_axis(actual["time"]), actual["actual"] / size, "What happened", BLUE),
    ]
    layout = FROM_ZERO | {"legend": {"traceorder": "normal"}}
    return Chart(title, caption, traces, data.time_title, f"Hour's peak ({unit})", layout, 280)
