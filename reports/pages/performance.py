"""What is measured and inferred of each workload's performance, and how far to trust it."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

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
from slackwater.predictors.completion.sharing import sharing, slowdowns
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
from slackwater.reports.pages._pairs import pair_blocks
from slackwater.reports.text.interference import savings, worst_pairs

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
    pairs = slowdowns(data.table(COMPLETIONS))
    findings = [*worst_pairs(pairs, 1), *savings(sharing(pairs))]
    actions = ["To keep harmful pairs apart, run `slackwater plan --max-slowdown 1.2`."]
    actions, trust = actions if findings else [], []
    tested = _two_probes(data.table(COMPLETION_BACKTEST))
    if len(chosen := tested.filter(model=IN_USE)):
        rule = tested.filter(pl.col("axis").is_in(chosen["axis"].to_list()), model=BASELINE)
        ours, usual = (format_share(rows["error"].to_numpy().mean()) for rows in (chosen, rule))
        findings.append(
            "From two measurements of a new program, its speed in other settings is predicted "
            f"with {ours} error, against {usual} for scaling the average program."
        )
        trust.append("Each measured program was hidden in turn, and predicted from the others.")
    if not findings:
        raise NotApplicable("too few workloads are measured for a backtest")
    if (data.table(COMPLETIONS)["axis"] != INTERFERENCE).any():
        actions.append("To size a program for a target, run `slackwater allocate`.")
    return Summary(" ".join(findings), actions=actions, trust=trust)


def _worst(cells: pl.DataFrame, *columns: str) -> set[str]:
    """Of the names in these columns: the worst on average, those that fail most, and then those
    of the slowest cells.
    """
    ratio = pl.col("ratio")
    leaders = [
        cells.group_by(column)
        .agg(score=score)
        .sort("score", column, descending=True, nulls_last=True)
        .filter(pl.col("score") > 0)[column]
        .head(MOST_SHOWN // 8)
        for column in columns
        for score in (ratio.mean(), ratio.null_count())
    ]
    ranked = cells.sort("ratio", descending=True, nulls_last=True, maintain_order=True)
    by_cell = ranked.select(pl.concat_list(columns).explode()).to_series()
    return set(pl.concat([*leaders, by_cell]).unique(maintain_order=True).head(MOST_SHOWN))


def _hover(cell: dict[str, Any]) -> str:
    if cell["ratio"] is None:
        return (
            "Cannot run" if cell["measured"] else f"{cell['cannot_run']:.0%} chance of not running"
        )
    if cell["measured"]:
        return f"{cell['ratio']} times, measured"
    ends = cell["low"] / cell["value"], cell["high"] / cell["value"]
    low, high = sorted(cell["ratio"] * end ** cell["power"] for end in ends)
    fails = f", {cell['cannot_run']:.0%} chance of not running" * (cell["cannot_run"] >= 0.01)
    return f"{cell['ratio']} times (90% interval {low:.2f} to {high:.2f}){fails}"


def _heat_map(axis: str, cells: pl.DataFrame) -> Chart:
    numbers = pl.col("setting").str.extract(r"(\d+)$").cast(pl.Float64)
    in_order = cells.sort(pl.col("setting").str.replace(r"\d+$", ""), numbers)["setting"]
    rate, impossible = is_rate(pl.col("unit")), pl.col("value").is_in([0.0, np.inf])
    power = pl.when(rate).then(-1).otherwise(1)
    value = pl.when(~impossible).then(pl.col("value") ** power)
    best = (
        1 / pl.col("alone").fill_null(1) if axis == INTERFERENCE else value.min().over("workload")
    )
    shown = cells.with_columns(
        ratio=(value / best).round(2), power=power, y="workload", x="setting"
    )
    down = _worst(shown, "y", "x") if axis == INTERFERENCE else _worst(shown, "y")
    across = down if axis == INTERFERENCE else _worst(shown.filter(pl.col("y").is_in(down)), "x")
    rows = sorted(down)
    columns = [name for name in in_order.unique(maintain_order=True) if name in across]
    columns = rows if axis == INTERFERENCE else columns
    shown = shown.filter(pl.col("y").is_in(rows), pl.col("x").is_in(columns))
    hover = "%{y}<br>%{x}<br>%{text}<extra></extra>"
    top = np.nanquantile(np.append(shown["ratio"].to_numpy(), 1.1), 0.97)
    heat: dict[str, object] = {
        "type": "heatmap",
        "x": shown["x"],
        "y": shown["y"],
        "z": shown["ratio"],
        "text": list(map(_hover, shown.iter_rows(named=True))),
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
    what = "Slowdown beside a co-runner" if axis == INTERFERENCE else "Slowdown from the row's best"
    sample = f" The {len(shown):,} cells of the worst rows and columns are shown." * (
        len(shown) < len(cells)
    )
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
    for model, colour in zip(models, cycle(COLOURS)):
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
        ("may not run", "recall"): "of cells that cannot run are avoided as over 10% likely not to",
        ("may not run", "precision"): "of the cells so avoided cannot run",
        ("allocation", "met"): "of accepted targets were met",
    }
    for part, metric, value in scores.drop_nulls("value").select("slice", "metric", "value").rows():
        if (part, metric) in labels:
            figures.append(Figure(format_share(value), labels[part, metric]))
    return Figures(figures)


def _comparison(backtest: pl.DataFrame) -> Grid:
    rows = backtest.filter(pl.col("probes").fill_null(2) == 2).sort(
        pl.col("model") == IN_USE, "model"
    )
    probes = pl.when("advised").then(pl.lit("2 advised")).otherwise(pl.lit("2 random"))
    rows = rows.with_columns(Hidden="held_out", Probes=pl.when(pl.col("probes") > 0).then(probes))
    keys = ["Hidden", "Probes"]
    in_use = rows.filter(model=IN_USE).select(*keys, "coverage")
    table = rows.pivot("model", index=keys, values="error")
    table = table.join(in_use, on=keys, how="left", nulls_equal=True)
    table = table.rename({"coverage": "Its coverage"})
    return Grid(
        "Error of each model",
        table.sort(keys, descending=[True, False]),
        "With whole families hidden, a workload has no near twin to learn from: expect that "
        "error for a new kind of program. A family is a name up to its first slash or dot. The "
        "blend in use is scored on folds that had no say in it.",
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
        elif len(_two_probes(backtest).filter(model=BASELINE, weight=1)):
            yield Note("Scaling the average workload did best here, so that rule is used.")
        first = data.table(PROBES).filter(axis=axis)["setting"].head(2)
        where = "beside" if axis == INTERFERENCE else "in the setting"
        advice = f"Measure a new workload {where} {' and then '.join(first)}."
        if missing := cells["workload"].n_unique() - informed["workload"].n_unique():
            advice += f" {missing:,} workloads have no measurement here, and get only a fallback."
        yield Text(advice)
        if axis == INTERFERENCE:
            yield from pair_blocks(cells)
        yield Fold("Every cell, and each model's error")
        yield _heat_map(axis, informed)
        if len(backtest.filter(probes=2)):
            yield from (_error_chart(backtest), _comparison(backtest))
    yield from _allocations(data)


PAGE = Page("Performance", 60, build, summarise)
