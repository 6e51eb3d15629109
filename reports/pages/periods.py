"""What repeats, what kinds of workload there are, and which move together."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from slackwater.core.resources import RESOURCE_ORDER
from slackwater.core.tables.periods import GROUPS, LABELS, PERIODS, SHAPES
from slackwater.core.tables.scores import SCORES
from slackwater.core.units import DAY, HOUR, WEEK, format_duration, format_share
from slackwater.features.labels import NAMES
from slackwater.features.periods.folding import hourly
from slackwater.features.periods.interactive import INTERACTIVE
from slackwater.features.periods.shapes import Shapes
from slackwater.features.periods.tables import IS_PERIODIC, summary
from slackwater.reports.data import ReportData
from slackwater.reports.drawing import BLUE, FROM_ZERO, GREY, ORANGE, bars, line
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

EXAMPLES, GROUPS_DRAWN = 3, 4
RIVALS = {"tenant": "their tenant's other workloads", "fleet": "the fleet at large"}
BANDS = {
    "under 1 h": 0,
    "about 1 h": 0.98 * HOUR,
    "1 to 24 h": 1.02 * HOUR,
    "1 day": 0.98 * DAY,
    "1 to 7 days": 1.02 * DAY,
    "1 week": 0.98 * WEEK,
}


def _shapes(data: ReportData) -> pl.DataFrame:
    """Those of the first resource that has any."""
    return data.table(SHAPES).filter(RESOURCE_ORDER.min() == RESOURCE_ORDER)


def _times(data: ReportData, seconds: np.ndarray) -> pl.Series:
    return data.time_axis(pl.from_epoch(pl.Series(seconds)).dt.replace_time_zone("UTC"))


def summarise(data: ReportData) -> Summary:
    found, groups = summary(_shapes(data)), data.table(GROUPS)
    finding = "No workload was seen to repeat on a cycle."
    if found["periodic"]:
        finding = (
            f"{found['periodic']:,} of {found['workloads']:,} workloads repeat on a cycle, "
            f"and they carry {format_share(found['load_share'])} of the load."
        )
    if len(groups):
        share = format_share(groups["load_share"].to_numpy().sum())
        finding += f" Groups of workloads that get busy together carry {share}."
    return Summary(finding)


def _periodic(data: ReportData, shapes: pl.DataFrame) -> Iterator[Block]:
    found, resource = summary(shapes), shapes["resource"][0]
    yield Heading("What repeats")
    if not found["periodic"]:
        yield Note(
            "No workload has a cycle that explains a fifth of its variance and beats a constant "
            "on held-out cycles, so all shapes are flat. A period needs at least two cycles."
        )
        return
    flat = format_share(found["flat_well_fitted"])
    yield Figures(
        [
            Figure(f"{found['periodic']:,}", f"of {found['workloads']:,} workloads are periodic"),
            Figure(format_share(found["load_share"]), "of the load is theirs"),
            Figure(format_share(found["well_fitted"]), "of them follow their cycle within 30%"),
            Figure(flat, "stay as close to a constant"),
        ]
    )
    periodic = shapes.filter(IS_PERIODIC)
    periods = (
        data.table(PERIODS).filter(resource=resource).join(periodic, on="workload", how="semi")
    )
    counts, _ = np.histogram(periods["period_s"], [*BANDS.values(), np.inf])
    yield Chart(
        "The periods of the periodic workloads",
        "A workload may have several; a weekday pattern has both a day and a week.",
        [bars(list(BANDS), counts)],
        "Period",
        "Periods found",
        height=260,
    )
    yield Fold("How well the cycles fit, with examples")
    share = 100 * np.arange(1, len(periodic) + 1) / len(periodic)
    yield Chart(
        "Error on held-out cycles",
        "Absolute error over use, in each workload's last cycles. Further left is better. The "
        "same cycles chose among three shapes and the constant, which flatters the shapes.",
        [
            line(100 * periodic["error"].sort(), share, "Fitted shape", BLUE, shape="hv"),
            line(100 * periodic["flat_error"].sort(), share, "Recent mean", GREY, shape="hv"),
        ],
        "Error (% of use)",
        "Periodic workloads within it (%)",
        {"xaxis": {"range": [0, 150]}},
        height=300,
    )
    gain = pl.col("total_use") * (pl.col("flat_error") - pl.col("error"))
    best = periodic.sort(gain, descending=True)
    for example in best.unique("shape", keep="first", maintain_order=True).iter_slices(1):
        yield _example(data, example)


def _example(data: ReportData, stored: pl.DataFrame) -> Chart:
    row = stored.row(0, named=True)
    fleet = data.fleet((row["resource"],), workloads=[row["workload"]])
    usage, (unit, size) = fleet[row["resource"]][0], data.unit(row["resource"])
    stop = np.flatnonzero(~np.isnan(usage))[-1] + 1
    longest = max(row["periods_s"]) / fleet.step_s
    steps = np.arange(max(stop - int(max(2 * longest, min(8 * longest, 900))), 0), stop)
    seconds = fleet.start_s + fleet.step_s * steps
    times, fitted = _times(data, seconds), Shapes.from_frame(stored).at(seconds)[0]
    return Chart(
        f"{row['workload']}: every {' and '.join(map(format_duration, row['periods_s']))}",
        f"The workload that gains most from a {row['shape']} shape. Its held-out error is "
        f"{format_share(row['error'])}, against {format_share(row['flat_error'])} for a constant.",
        [
            line(times, usage[steps] / size, "Used", GREY, width=1),
            line(times, fitted / size, "Shape", BLUE),
        ],
        data.time_title,
        f"Use ({unit})",
        FROM_ZERO,
        height=260,
    )


def _labels(data: ReportData, shapes: pl.DataFrame) -> Iterator[Block]:
    labels = data.table(LABELS).join(shapes, on=["workload", "resource"], how="left")
    use = pl.col("total_use").fill_null(0)
    labels = labels.with_columns(load=(use / use.sum()).fill_nan(0))
    names = [name for name in NAMES if name in labels["label"]]
    parts = [labels.filter(label=name) for name in names]
    yield Heading("Kinds of workload")
    yield Chart(
        "Labels",
        "Each workload has one label. A periodic one may count as idle, trending or steady.",
        [
            bars(names, [100 * len(part) / len(labels) for part in parts], "Workloads", BLUE),
            bars(names, [100 * part["load"].sum() for part in parts], "Load", ORANGE),
        ],
        "Label",
        "Share of the fleet (%)",
        height=280,
    )
    if classed := labels["workload_class"].count():
        interactive = labels.filter(workload_class=INTERACTIVE)
        yield Text(
            f"Interactive, by a daily cycle in CPU: {len(interactive):,} of the {classed:,} "
            f"workloads with three days of readings, with "
            f"{format_share(interactive['load'].to_numpy().sum())} of the load. The rest are "
            "delay-insensitive. A nightly batch job counts as interactive too."
        )
    labels = labels.join(
        data.table(GROUPS).select("workload", "group_id"), on="workload", how="left"
    )
    yield Fold("Each workload's label, and why")
    yield Grid(
        "Every workload",
        labels.sort("load", descending=True).select(
            Workload="workload",
            Load="load",
            Label="label",
            Why="reason",
            Class="workload_class",
            Shape="shape",
            Error="error",
            Group="group_id",
        ),
        "The busiest first. Error is that of the shape on held-out cycles.",
        {"Load": format_share, "Error": format_share},
    )


def _groups(data: ReportData) -> Iterator[Block]:
    groups = data.table(GROUPS)
    yield Heading("Groups that move together")
    if not len(groups):
        yield Text("No two workloads correlate closely. Finding them takes two days of readings.")
        return
    later = dict(data.table(SCORES, "groups").select("model", "value").iter_rows())
    if "groups" in later:
        rivals = [
            f"{later[name]:.2f} with {words}" for name, words in RIVALS.items() if name in later
        ]
        yield Text(
            "Members peak together, so they save little by sharing a host. Groups found without "
            f"the end of the trace kept a correlation of {later['groups']:.2f} in it, against "
            f"{' and '.join(rivals)}."
        )
        if later.get("tenant", -1) > later["groups"]:
            yield Note("Tenants told better than these groups which workloads would move together.")
    yield _group_totals(data, groups.filter(pl.col("group_id") <= GROUPS_DRAWN))
    yield Fold("Every group")
    table = groups.sort("load_share", descending=True).group_by(Group="group_id")
    yield Grid(
        "Groups",
        table.agg(
            Workloads=pl.len(),
            Load=pl.sum("load_share"),
            Correlation=pl.mean("correlation"),
            Busiest=pl.col("workload").head(EXAMPLES).str.join(", "),
        ).sort("Group"),
        "Correlation is that of hourly use about its trend, averaged over pairs of members.",
        {"Load": format_share, "Correlation": ".2f"},
    )


def _group_totals(data: ReportData, groups: pl.DataFrame) -> Chart:
    resource, lines = groups["resource"][0], []
    unit, size = data.unit(resource)
    fleet = data.fleet((resource,), workloads=groups["workload"].to_list())
    for (number,), members in groups.group_by("group_id", maintain_order=True):
        usage = fleet[resource][fleet.among(members["workload"])]
        total = np.where(np.isnan(usage).all(axis=0), np.nan, np.nansum(usage, axis=0))
        hours, step_s = hourly(total, fleet.step_s)
        times = _times(data, fleet.start_s + step_s * np.arange(len(hours)))
        lines.append(line(times, hours / size, f"Group {number} ({len(members)})", width=1.2))
    caption = "Each group's total, hour by hour, with its number of workloads."
    return Chart("The busiest groups", caption, lines, data.time_title, f"Use ({unit})")


def build(data: ReportData) -> Iterator[Block]:
    shapes = _shapes(data)
    yield from _periodic(data, shapes)
    yield from _labels(data, shapes)
    yield from _groups(data)


PAGE = Page("Periods", 30, build, summarise)
