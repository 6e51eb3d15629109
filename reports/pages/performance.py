"""What is measured and inferred of each workload's performance, and how far to trust it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.rates import is_rate
from slackwater.core.tables.performance import (
    ALLOCATIONS,
    COMPLETION_BACKTEST,
    COMPLETIONS,
    PROBES,
)
from slackwater.core.tables.scores import SCORES
from slackwater.core.units import format_share
from slackwater.predictors.completion.assessment import IN_USE
from slackwater.predictors.completion.matrix import INTERFERENCE
from slackwater.predictors.completion.models import BASELINE
from slackwater.reports.data import ReportData
from slackwater.reports.drawing import COLOURS, GREY, ORANGE, RED, TEAL, line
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

MOST_SHOWN = 48
QUESTIONS = {
    INTERFERENCE: "How much does a program slow down beside another?",
    "platform": "How fast does a program run on each type of machine?",
    "scale_up": "How much faster does a program run on a larger machine?",
    "scale_out": "How much faster does a program run on more machines?",
}
_SHADES = [[0, "#e8f1fb"], [0.5, "#6aa7e6"], [1, "#123f73"]]


def _title(axis: str) -> str:
    return axis.replace("_", "-").capitalize()


def _two_probes(backtest: pl.DataFrame) -> pl.DataFrame:
    return backtest.filter(probes=2, advised=True, held_out="workloads")


def summarise(data: ReportData) -> Summary:
    tested = _two_probes(data.table(COMPLETION_BACKTEST))
    if not len(chosen := tested.filter(model=IN_USE)):
        raise NotApplicable("too few workloads are measured for a backtest")
    rule = tested.filter(pl.col("axis").is_in(chosen["axis"].to_list()), model=BASELINE)
    ours, usual = (format_share(rows["error"].to_numpy().mean()) for rows in (chosen, rule))
    return Summary(
        f"From two measurements of a new program, its speed in other settings is predicted with "
        f"{ours} error, against {usual} for scaling the average program.",
        actions=["To size a program for a target, run `slackwater allocate`."],
        trust=["Each measured program was hidden in turn, and predicted from the others."],
    )


def _spaced(names: pl.Series) -> list[str]:
    distinct = names.unique(maintain_order=True)
    return distinct.gather_every(-(-len(distinct) // MOST_SHOWN)).to_list()


def _heat_map(axis: str, cells: pl.DataFrame) -> Chart:
    numbers = pl.col("setting").str.extract(r"(\d+)$").cast(pl.Float64)
    in_order = cells.sort(pl.col("setting").str.replace(r"\d+$", ""), numbers)["setting"]
    rows = _spaced(cells["workload"])
    columns = rows if axis == INTERFERENCE else _spaced(in_order)
    rate, impossible = is_rate(pl.col("unit")), pl.col("value").is_in([0.0, np.inf])
    value = pl.when(~impossible).then(pl.col("value") ** pl.when(rate).then(-1).otherwise(1))
    is_slowdown = ~rate & (axis == INTERFERENCE)
    ratio = pl.when(is_slowdown).then(value).otherwise(value / value.min().over("workload"))
    shown = cells.with_columns(ratio=ratio.round(2), y=pl.col("workload"), x=pl.col("setting"))
    shown = shown.filter(pl.col("y").is_in(rows), pl.col("x").is_in(columns))
    hover = "%{y}<br>%{x}<br>%{z} times<extra></extra>"
    top = np.nanquantile(np.append(shown["ratio"].to_numpy(), 1.1), 0.97)
    heat: dict[str, object] = {
        "type": "heatmap",
        "x": shown["x"],
        "y": shown["y"],
        "z": shown["ratio"],
    }
    heat |= {"colorscale": _SHADES, "zmin": 1, "zmax": top, "xgap": 1, "ygap": 1}
    heat |= {"hovertemplate": hover, "colorbar": {"thickness": 12, "ticksuffix": "x"}}

    def marks(found: pl.DataFrame, name: str, **marker: object) -> dict:
        places = {"x": found["x"], "y": found["y"], "name": name, "hoverinfo": "skip"}
        return places | {"mode": "markers", "marker": marker, "showlegend": True}

    def ticks(names: list[str]) -> dict:
        order = {"type": "category", "categoryarray": names, "range": [-0.5, len(names) - 0.5]}
        return order | {"showgrid": False, "automargin": True, "dtick": 1, "tickfont": {"size": 10}}

    inferred = ~pl.col("measured")
    traces = [
        heat,
        marks(shown.filter(inferred, ~impossible), "Inferred", color=ORANGE, size=6),
        marks(shown.filter(impossible, "measured"), "Cannot run", color=RED, symbol="x"),
        marks(
            shown.filter(impossible, inferred), "Inferred not to run", color=RED, symbol="x-open"
        ),
    ]
    slowdowns = cells.select(is_slowdown.all()).item()
    what = "Slowdown beside a co-runner" if slowdowns else "Slowdown from the row's best"
    sample = f" An even sample of {len(shown):,} cells is shown." * (len(shown) < len(cells))
    return Chart(
        what,
        f"Darker is worse. Cells without a mark were measured.{sample}",
        traces,
        "Co-runner" if axis == INTERFERENCE else "Setting",
        "Workload",
        {"xaxis": ticks(columns), "yaxis": ticks(rows[::-1]), "hovermode": "closest"},
        height=220 + 14 * len(rows),
    )


def _error_chart(backtest: pl.DataFrame) -> Chart:
    curves = backtest.filter(pl.col("probes") > 0, held_out="workloads").sort("probes")
    models = sorted(set(curves["model"]) - {IN_USE})
    lines = []
    for model, colour in zip(models, COLOURS, strict=False):
        rows = curves.filter(model=model, advised=False)
        lines.append(
            line(rows["probes"], 100 * rows["error"], model, GREY if model == BASELINE else colour)
        )
    advised = curves.filter("advised", model=IN_USE)
    lines.append(
        line(advised["probes"], 100 * advised["error"], "in use, advised", TEAL, dash="dot")
    )
    return Chart(
        "Error against the number of probes",
        "Each workload was hidden in turn, and completed from a few of its measurements. Solid "
        f"lines take those at random; {BASELINE} is the rule of thumb.",
        [trace | {"mode": "lines+markers"} for trace in lines],
        "Probes",
        "Mean error (%)",
        {
            "xaxis": {"type": "log", "tickvals": curves["probes"].unique()},
            "yaxis": {"rangemode": "tozero"},
        },
        height=300,
    )


def _figures(cells: pl.DataFrame, backtest: pl.DataFrame, scores: pl.DataFrame) -> Figures:
    figures = [Figure(format_share(cells["measured"].to_numpy().mean()), "of cells are measured")]
    for row in _two_probes(backtest).filter(model=IN_USE).iter_rows(named=True):
        figures.append(Figure(format_share(row["error"]), "error from two measurements"))
        if row["coverage"] is not None:
            figures.append(Figure(format_share(row["coverage"]), "fell in their 90% interval"))
    labels = {
        "precision": "of cells predicted not to run do not",
        "recall": "of cells that cannot run are predicted",
        "met": "of accepted targets were met",
    }
    for metric, value in scores.drop_nulls("value").select("metric", "value").rows():
        if metric in labels:
            figures.append(Figure(format_share(value), labels[metric]))
    return Figures(figures)


def _comparison(backtest: pl.DataFrame) -> Grid:
    rows = backtest.filter(pl.col("probes").fill_null(2) == 2, pl.col("model") != IN_USE)
    rows = rows.sort("model")
    probes = pl.when("advised").then(pl.lit("2 advised")).otherwise(pl.lit("2 random"))
    rows = rows.with_columns(Hidden="held_out", Probes=pl.when(pl.col("probes") > 0).then(probes))
    keys = ["Hidden", "Probes"]
    in_use = rows.filter("chosen").select(*keys, "model", "coverage")
    table = rows.pivot("model", index=keys, values="error")
    table = table.join(in_use, on=keys, how="left", nulls_equal=True)
    table = table.rename({"model": "In use", "coverage": "Its coverage"})
    return Grid(
        "Error of each model",
        table.sort(keys, descending=[True, False]),
        "With whole families hidden, a workload has no near twin to learn from: expect that "
        "error for a new kind of program. A family is a name up to its first slash.",
        dict.fromkeys([*rows["model"], "Its coverage"], format_share),
    )


def _allocations(data: ReportData) -> Iterator[Block]:
    try:
        rows = data.table(ALLOCATIONS)
    except NotApplicable:
        return
    names = ["workload", "target", "machine", "nodes", "meets", "value", "chance", "cost"]
    caption = "The cheapest configuration that is sure enough to meet the target, or the nearest."
    if stand_ins := (~rows["target_given"]).sum():
        caption += f" {stand_ins:,} workloads have no target, so their own median stands in."
    yield Heading("Allocations")
    yield Grid(
        "From a target to a configuration",
        rows.select(names).rename(str.capitalize),
        caption,
        {"Chance": format_share},
    )


def build(data: ReportData) -> Iterator[Block]:
    backtests, scores = data.table(COMPLETION_BACKTEST), data.table(SCORES, "completions")
    for cells in data.table(COMPLETIONS).partition_by("axis", maintain_order=True):
        axis = cells["axis"][0]
        backtest, informed = backtests.filter(axis=axis), cells.filter(~pl.col("fallback"))
        yield Heading(_title(axis))
        yield Text(QUESTIONS[axis])
        yield _figures(informed, backtest, scores.filter(target=axis))
        if not cells["calibrated"].all():
            yield Note("There are too few measurements for a backtest, so intervals are untested.")
        elif len(_two_probes(backtest).filter("chosen", model=BASELINE)):
            yield Note("Scaling the average workload did best here, so that rule is used.")
        first = data.table(PROBES).filter(axis=axis)["setting"].head(2)
        where = "beside" if axis == INTERFERENCE else "in the setting"
        advice = f"Measure a new workload {where} {' and then '.join(first)}."
        if missing := cells["workload"].n_unique() - informed["workload"].n_unique():
            advice += f" {missing:,} workloads have no measurement here, and get only a fallback."
        yield Text(advice)
        yield Fold("Every cell, and each model's error")
        yield _heat_map(axis, informed)
        if len(backtest.filter(probes=2)):
            yield from (_error_chart(backtest), _comparison(backtest))
    yield from _allocations(data)


PAGE = Page("Performance", 60, build, summarise)
