"""The charts of the policies page."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from slackwater.core.tables.evaluations import HIGHER_IS_BETTER
from slackwater.reports.drawing import (
    BLUE,
    COLOURS,
    FROM_ZERO,
    GREEN,
    GREY,
    bars,
    elapsed_unit,
    line,
)
from slackwater.reports.page import Chart
from slackwater.reports.text.policies import Ranking, at_load, runnable
from slackwater.reports.text.policy_table import RANKED_BY

SIGHTS = {
    "none": ("No predictions", GREY),
    "ours": ("Our predictions", BLUE),
    "perfect": ("Perfect predictions (the limit)", GREEN),
}
AXES = {
    "unserved": ("Unserved CPU (%)", 100),
    "slowdown": ("Slowdown (x run time)", 1),
    "hosts_in_use": ("Mean hosts in use", 1),
    "targets_met": ("Targets met (%)", 100),
}
TIMELINES = {
    "overload": ("Overloaded hosts", "Hosts over capacity (%)", 100),
    "queued": ("The queue", "Jobs waiting", 1),
    "utilization": ("Utilization", "CPU served (% of all cores)", 100),
}


def _colours(rows: pl.DataFrame) -> dict[str, str]:
    names = runnable(rows)["policy"].unique(maintain_order=True)
    return {name: COLOURS[number % len(COLOURS)] for number, name in enumerate(names)}


def _errors(rows: pl.DataFrame, figure: str, scale: float) -> dict[str, Any]:
    above = (rows[f"{figure}_high"] - rows[figure]) * scale
    below = (rows[figure] - rows[f"{figure}_low"]) * scale
    return {"array": above, "arrayminus": below, "symmetric": False, "thickness": 1}


def standings(ranking: Ranking, recorded: dict[str, Any] | None = None) -> Chart:
    shown = (
        [recorded] if recorded and recorded[ranking.figure] and not at_load(ranking.rows) else []
    )
    shown += ranking.ranked
    figure, rows = ranking.figure, pl.DataFrame(shown, ranking.rows.schema)
    title, scale = AXES[figure]
    names = [f"{row['policy']}: {ranking.shown(row)}" for row in shown]
    colours = [GREEN if r is recorded else GREY if r in ranking.beaten else BLUE for r in shown]
    errors = _errors(rows, figure, scale)
    return Chart(
        f"Policies by {RANKED_BY[figure]}{at_load(rows)}",
        f"{'Longer' if figure in HIGHER_IS_BETTER else 'Shorter'} is better, and grey is clearly "
        "worse than the best."
        + " Whiskers are 95% intervals over the seeds."
        * bool(rows[f"{figure}_low"].count()),
        [bars(scale * rows[figure], names, colour=colours, orientation="h", error_x=errors)],
        title,
        "",
        {"yaxis": {"autorange": "reversed", "type": "category"}},
        height=80 + 28 * len(rows),
    )


def sweep(rows: pl.DataFrame) -> Chart:
    figure = rows["ranked_by"][0]
    title, scale = AXES[figure]
    traces = []
    for name, colour in _colours(rows).items():
        own = rows.filter(policy=name).sort("load")
        traces.append(
            line(100 * own["utilization_in_use"], scale * own[figure], name, colour)
            | {"mode": "lines+markers", "error_y": _errors(own, figure, scale)}
        )
    better = "Higher" if figure in HIGHER_IS_BETTER else "Lower"
    return Chart(
        f"Utilization against {RANKED_BY[figure]}",
        f"Each line follows a policy as the load rises. {better} and further right is better.",
        traces,
        "Utilization of the hosts in use (%)",
        title,
        FROM_ZERO | {"hovermode": "closest", "showlegend": True},
    )


def worth(rows: pl.DataFrame) -> Iterator[Chart]:
    figure = rows["ranked_by"][0]
    title, scale = AXES[figure]
    bounded = rows.filter(pl.len().over("family") > 1)
    traces = [
        bars(own["family"], scale * own[figure], label, colour, error_y=_errors(own, figure, scale))
        for sight, (label, colour) in SIGHTS.items()
        if len(own := bounded.filter(predictions=sight))
    ]
    if traces:
        yield Chart(
            f"What predictions are worth{at_load(rows)}",
            "The same policy on what users declare, on our predictions, and knowing the future.",
            traces,
            "Policy",
            title,
            {"barmode": "group", "xaxis": {"type": "category"}},
            height=300,
        )


def timelines(rows: pl.DataFrame, steps: pl.DataFrame) -> Iterator[Chart]:
    unit, size = elapsed_unit(steps["elapsed_s"])
    steps = steps.join(rows, on=["policy", "load"], how="semi", maintain_order="left")
    colours = _colours(rows)
    own = {name: steps.filter(policy=name) for name in colours}
    for column, (title, axis, scale) in TIMELINES.items():
        if colours and steps[column].max():
            yield Chart(
                f"{title} over time",
                f"Each policy's first replay{at_load(rows)}.",
                [
                    line(course["elapsed_s"] / size, scale * course[column], name, colours[name])
                    for name, course in own.items()
                ],
                f"{unit} into the replay",
                axis,
                FROM_ZERO,
                height=280,
            )
