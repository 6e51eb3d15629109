"""What the fleet uses, against what it reserves."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.tables.plans import PLAN_SUMMARIES
from slackwater.core.tables.profiles import FLEET_LOAD, PROFILES
from slackwater.core.units import format_share
from slackwater.reports.data import RESOURCE_NAMES, ReportData, format_amount
from slackwater.reports.drawing import BLUE, FROM_ZERO, GREY, ORANGE, bars, line
from slackwater.reports.page import Block, Chart, Figure, Figures, Heading, Note, Page, Summary

MEMORY_NOTES = {
    "active": "These readings are active memory, which is less than a workload holds.",
    "unknown": "It is not known whether these readings are the memory really held. If they are, "
    "ingest with `--memory-kind held`, and plans will use them instead of requests.",
}


def _busiest_tenth(profiles: pl.DataFrame) -> float:
    load = np.sort((profiles["mean"] * profiles["readings"]).to_numpy())[::-1]
    return float(load[: max(len(load) // 10, 1)].sum() / load.sum()) if load.sum() else 0.0


def summarise(data: ReportData) -> Summary:
    load = data.table(FLEET_LOAD)
    if not len(load):
        raise NotApplicable("no reading says what a workload used")
    resource = load["resource"][0]
    unit, size = data.unit(resource)
    load = load.filter(resource=resource)
    mean, requested = (load[name].to_numpy().mean() / size for name in ("mean", "requested"))
    peak = load["peak"].to_numpy().max() / size
    reserved = f", while it reserves {format_amount(requested)}" if requested > 0 else ""
    use = f"{format_amount(mean)} {unit} on average and {format_amount(peak)} at its peak"
    actions = []
    try:
        data.table(PLAN_SUMMARIES)
    except NotApplicable as reason:
        actions.append(f"There is no capacity plan yet: {reason}.")
    return Summary(f"The fleet uses {use}{reserved}.", actions=actions)


def _use_over_time(data: ReportData, resource: str, load: pl.DataFrame) -> Chart:
    unit, size = data.unit(resource)
    requested = load["requested"].to_numpy().sum()
    hours = data.with_gaps(load)
    times = data.time_axis(hours["time"])
    lines = [
        line(times, hours["peak"] / size, "Used, highest step of the hour", ORANGE, width=1),
        line(times, hours["mean"] / size, "Used, mean of the hour", BLUE),
        *[line(times, hours["requested"] / size, "Requested", GREY, dash="dot")] * bool(requested),
    ]
    caption = "The gap between the lines is what is reserved but not used."
    return Chart(
        f"{RESOURCE_NAMES[resource]} used by the whole fleet",
        caption if requested else "The total over all workloads; the trace has no requests.",
        lines,
        data.time_title,
        f"{RESOURCE_NAMES[resource]} ({unit})",
        FROM_ZERO,
    )


def _resource(data: ReportData, resource: str, profiles: pl.DataFrame) -> Iterator[Block]:
    load = data.table(FLEET_LOAD).filter(resource=resource)
    yield Heading(RESOURCE_NAMES[resource])
    if resource == "memory" and data.info.memory_kind in MEMORY_NOTES:
        yield Note(MEMORY_NOTES[data.info.memory_kind])
    requested = load["requested"].to_numpy().sum()
    figures = [
        Figure(f"{profiles['alive'].sum():,}", "workloads alive at the end"),
        Figure(format_share(_busiest_tenth(profiles)), "of the load is from the busiest tenth"),
        Figure(f"{(profiles['idle_share'] > 0.95).sum():,}", "are idle over 95% of the time"),
    ]
    if requested and not profiles["request"].null_count():
        used = format_share(load["mean"].to_numpy().sum() / requested)
        figures.insert(1, Figure(used, "of what is requested is used"))
    yield Figures(figures)
    if len(load) > 1:
        yield _use_over_time(data, resource, load)
    if len(slack := profiles["slack"].drop_nulls()):
        counts, edges = np.histogram(
            np.clip(100 * (1 - slack.to_numpy()), 0, 109), range(0, 111, 10)
        )
        labels = [f"{low}-{low + 10}" for low in edges[:-2]] + ["100 or more"]
        yield Chart(
            "How much of its request a workload needs",
            "Workloads on the left reserve far more than they use 95% of the time.",
            [bars(labels, counts)],
            "95th percentile of use (% of request)",
            "Workloads",
            {"xaxis": {"type": "category"}},
            height=260,
        )


def build(data: ReportData) -> Iterator[Block]:
    profiles = data.table(PROFILES)
    for resource in data.info.resources:
        if len(rows := profiles.filter(resource=resource)):
            yield from _resource(data, resource, rows)


PAGE = Page("Fleet", 20, build, summarise)
