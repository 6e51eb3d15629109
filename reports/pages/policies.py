"""Which policy serves this trace best, and what predictions are worth to it."""

from collections.abc import Iterator

import polars as pl

from slackwater.core.tables.evaluations import (
    EVALUATION_NOTES,
    EVALUATION_TIMELINES,
    EVALUATIONS,
    HIGHER_IS_BETTER,
)
from slackwater.core.units import DAY, HOUR
from slackwater.reports.data import ReportData
from slackwater.reports.drawing import BLUE, COLOURS, GREEN, GREY, bars, line
from slackwater.reports.page import Block, Chart, Grid, Heading, Note, Page, Summary, Text
from slackwater.reports.pages._scheduling import scheduling_sections
from slackwater.reports.words.policy_table import (
    RANKED_BY,
    SHOWN,
    explain,
    figures_in,
    interval,
    standing,
)

PARTS = {
    "services": "Services",
    "jobs": "Jobs",
    "all": "Services and jobs together",
    "measured": "Performance targets",
}
SIGHTS = {
    "none": ("No predictions", GREY),
    "ours": ("Our predictions", BLUE),
    "perfect": ("Perfect predictions (the limit)", GREEN),
}
NEGLIGIBLE = 5e-4
AXES = {
    "unserved": ("Unserved demand (%)", 100),
    "slowdown": ("Mean bounded slowdown", 1),
    "hosts_in_use": ("Mean hosts in use", 1),
    "targets_met": ("Targets met (%)", 100),
}


def _real(rows: pl.DataFrame) -> pl.DataFrame:
    """Each policy as it was named, if a scheduler could run it."""
    named = (pl.col("policy") == pl.col("family")) | pl.col("rank").is_not_null()
    return rows.filter(named, pl.col("predictions") != "perfect")


def _at_one_load(rows: pl.DataFrame) -> pl.DataFrame:
    """The load nearest to the recorded one at which policies really differ, if there is one."""
    figure = rows["ranked_by"][0]
    differ = pl.col(f"{figure}_low").max() > pl.col(f"{figure}_high").min()
    differ &= pl.col(figure).median() >= NEGLIGIBLE
    telling = rows.drop_nulls("rank").filter(differ.over("load"))
    loads = (telling if len(telling) else rows)["load"]
    return rows.filter(load=min(loads, key=lambda load: abs(load - 1)))


def _at(rows: pl.DataFrame) -> str:
    return "" if rows["load"][0] == 1 else f" at {rows['load'][0]:g} times the load"


def _finding(rows: pl.DataFrame) -> str:
    rows = _at_one_load(rows)
    figure = rows["ranked_by"][0]
    show, measure = SHOWN[figure][1], RANKED_BY[figure] + _at(rows)
    ranked = rows.drop_nulls("rank").sort(figure, descending=figure in HIGHER_IS_BETTER)
    if len(ranked) < 2:
        told = [
            f"{show(v)} under {p}" for p, v in rows.select("policy", figure).drop_nulls().rows()
        ]
        return f"The replay's {measure}: {', '.join(told[:4]) or 'none to measure'}."
    best, low, high = ranked.row(0, named=True), f"{figure}_low", f"{figure}_high"
    apart = ranked.filter((pl.col(low) > best[high]) | (pl.col(high) < best[low]))
    if apart.is_empty():
        span = " to ".join(dict.fromkeys(map(show, ranked[figure].sort().gather([0, -1]))))
        return f"The seeds cannot tell the {len(ranked)} policies apart by {measure} ({span})."
    close = ranked.slice(1).join(apart, on="policy", how="anti", maintain_order="left")["policy"]
    tied = f" The seeds cannot tell it from {', '.join(close)}." if len(close) else ""
    more = f" and worse for {len(apart) - 1} more" if len(apart) > 1 else ""
    return (
        f"By {measure}, {best['policy']} reaches {show(best[figure])}, against "
        f"{show(apart[figure][0])} for {apart['policy'][0]}{more}.{tied}"
    )


def summarise(data: ReportData) -> Summary:
    rows = data.table(EVALUATIONS)
    part = rows["part"][0]
    lead = "synthetic arrivals of the measured programs" if part == "measured" else "the trace"
    finding = _finding(rows.filter(part=part))
    return Summary(f"In a replay of {lead}, {finding[0].lower()}{finding[1:]}")


def _colours(rows: pl.DataFrame) -> dict[str, str]:
    names = _real(rows)["policy"].unique(maintain_order=True)
    return {name: COLOURS[number % len(COLOURS)] for number, name in enumerate(names)}


def _errors(rows: pl.DataFrame, figure: str, scale: float) -> dict:
    above = (rows[f"{figure}_high"] - rows[figure]) * scale
    below = (rows[figure] - rows[f"{figure}_low"]) * scale
    return {"array": above, "arrayminus": below, "symmetric": False, "thickness": 1, "color": GREY}


def _trade_off(rows: pl.DataFrame) -> Chart:
    figure, swept = rows["ranked_by"][0], rows["load"].n_unique() > 1
    title, scale = AXES[figure]
    traces = []
    for name, colour in _colours(rows).items():
        own = rows.filter(policy=name).sort("load")
        traces.append(
            line(100 * own["utilization_in_use"], scale * own[figure], name, colour)
            | {"mode": "lines+markers", "marker": {"color": colour, "size": 10}}
            | {"error_y": _errors(own, figure, scale)}
        )
    from_zero = {"rangemode": "tozero"}
    better = "Higher" if figure in HIGHER_IS_BETTER else "Lower"
    sweep = "Each line is a sweep of the load." if swept else "Bars are 95% intervals."
    return Chart(
        f"Utilization against {RANKED_BY[figure]}",
        f"{better} and further right is better. {sweep}",
        traces,
        "Utilization of the hosts in use (%)",
        title,
        {"xaxis": from_zero, "yaxis": from_zero, "hovermode": "closest", "showlegend": True},
    )


def _worth(rows: pl.DataFrame) -> Iterator[Chart]:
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
            f"What predictions are worth{_at(rows)}",
            "The same policy on what users declare, on our predictions, and knowing the future.",
            traces,
            "Policy",
            title,
            {"barmode": "group", "xaxis": {"type": "category"}},
        )


def _timelines(rows: pl.DataFrame, steps: pl.DataFrame) -> Iterator[Chart]:
    unit, size = ("Days", DAY) if steps["elapsed_s"].to_numpy().max() > 2 * DAY else ("Hours", HOUR)
    series = {
        "overload": ("Overloaded hosts", "Hosts over capacity (%)", 100),
        "queued": ("The queue", "Jobs waiting", 1),
        "utilization": ("Utilization", "CPU served (% of all cores)", 100),
    }
    steps = steps.join(rows, on=["policy", "load"], how="semi", maintain_order="left")
    colours = _colours(rows)
    for column, (title, axis, scale) in series.items():
        if colours and steps[column].max():
            own = {name: steps.filter(policy=name) for name in colours}
            yield Chart(
                f"{title} over time",
                f"Each policy's first replay{_at(rows)}.",
                [
                    line(s["elapsed_s"] / size, scale * s[column], n, colours[n])
                    for n, s in own.items()
                ],
                f"{unit} into the replay",
                axis,
                {"yaxis": {"rangemode": "tozero"}},
                height=280,
            )


def _table(rows: pl.DataFrame) -> Grid:
    records, figures = rows.to_dicts(), figures_in(rows)
    headings = {name: SHOWN[name][0][0].upper() + SHOWN[name][0][1:] for name in figures}
    frame = rows.select(
        pl.col("policy").alias("Policy"),
        pl.Series("Rank", list(map(standing, records))),
        *[pl.col("load").alias("Load")] * (rows["load"].n_unique() > 1),
        pl.Series("95% interval", [interval(row).replace(" ", "\xa0") for row in records]),
        *(pl.col(name).alias(heading) for name, heading in headings.items()),
    )
    formats = {heading: SHOWN[name][1] for name, heading in headings.items()}
    return Grid("Every policy", frame, explain(rows), formats)


def build(data: ReportData) -> Iterator[Block]:
    evaluations, steps = data.table(EVALUATIONS), data.table(EVALUATION_TIMELINES)
    for notes in data.table(EVALUATION_NOTES).partition_by("part", maintain_order=True):
        part = notes["part"][0]
        rows = evaluations.filter(part=part)
        yield Heading(PARTS[part])
        if len(rows):
            yield Text(_finding(rows))
        yield Note(" ".join(notes["note"]))
        if len(rows):
            yield _trade_off(rows)
            yield from _worth(_at_one_load(rows))
            yield from _timelines(_at_one_load(rows), steps.filter(part=part))
            yield _table(rows)
    yield from scheduling_sections(data)
    yield Text("To replay other policies, loads or all of the trace, run: slackwater evaluate")


PAGE = Page("Policies", 70, build, summarise)
