"""Every workload in one table, each opening onto its history, period, forecast and advice."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.schema import Table
from slackwater.core.silence import ENDED
from slackwater.core.tables.advice import ADVICE
from slackwater.core.tables.forecasts import FORECASTS
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.core.tables.periods import LABELS, PERIODS
from slackwater.core.tables.profiles import PROFILES
from slackwater.core.units import HOUR, format_duration, format_share
from slackwater.reports.data import RESOURCE_NAMES, ReportData
from slackwater.reports.page import Block, Curves, Explorer, Grid, Note, Page

# All histories together, at a byte a point; a large fleet's are drawn more coarsely.
_HISTORY_POINTS = 2_000_000
_FORECAST_HOURS, _MAX_CHARTS = 24, 5000


def _optional(data: ReportData, table: Table) -> pl.DataFrame:
    with suppress(NotApplicable):
        return data.table(table)
    return table.empty()


def _listing(data: ReportData, profiles: pl.DataFrame) -> Grid:
    resource = data.info.resources[0]
    unit, size = data.unit(resource)
    strongest = _optional(data, PERIODS).filter(resource=resource).sort("strength", descending=True)
    rows = (
        profiles.filter(resource=resource)
        .join(_optional(data, LABELS).select("workload", "label"), "workload", "left")
        .join(strongest.unique("workload", keep="first"), "workload", "left")
        .join(data.table(WORKLOADS).select("workload", "tenant", "owner"), "workload", "left")
        .sort(pl.col("state") == ENDED, -pl.col("mean"), "workload")
    )
    amounts = {"Request": "request", "Mean": "mean", "P95": "p95", "Peak": "peak"}
    frame = rows.select(
        Workload="workload",
        Kind="label",
        Period="period_s",
        **{f"{title} ({unit})": pl.col(name) / size for title, name in amounts.items()},
        Slack="slack",
        State="state",
        Owner="owner",
        Tenant="tenant",
    )
    return Grid(
        f"{RESOURCE_NAMES[resource]} by workload",
        frame,
        "Select a name to see its history, forecast and advice; the page's address then links to "
        "it. Use stays under P95 for 95% of the time, and slack is the part of the request above "
        "that.",
        {"Period": format_duration, "Slack": format_share},
    )


def _findings(data: ReportData) -> dict[str, list[str]]:
    found = defaultdict(list)
    for workload, label, reason in _optional(data, LABELS)["workload", "label", "reason"].rows():
        found[workload].append(f"{label.capitalize()}: {reason}")
    # The label's reason already gives the periods of the first resource.
    others = _optional(data, PERIODS).filter(pl.col("resource") != data.info.resources[0])
    periods = others.group_by("workload", "resource", maintain_order=True)
    for workload, resource, lengths in periods.agg("period_s").rows():
        every = " and ".join(map(format_duration, lengths))
        found[workload].append(f"{RESOURCE_NAMES[resource]} repeats every {every}")
    advice = _optional(data, ADVICE)["workload", "resource", "action", "request", "reason"]
    for workload, resource, action, request, reason in advice.rows():
        unit, size = data.unit(resource)
        change = "" if action == "keep" or request is None else f" to {request / size:.3g} {unit}"
        found[workload].append(f"{RESOURCE_NAMES[resource]} request: {action}{change} ({reason})")
    return found


def _curves(data: ReportData, resource: str, names: list[str]) -> Curves | None:
    fleet = data.fleet([f"{resource}_max"], workloads=names)
    if not fleet.values:
        return None
    unit, size = data.unit(resource)
    hour = max(HOUR // fleet.step_s, 1)
    width = hour * int(
        np.ceil(len(fleet) * fleet.steps / hour / (_HISTORY_POINTS / len(data.info.resources)))
    )
    peaks = np.fmax.reduceat(fleet[f"{resource}_max"], np.arange(0, fleet.steps, width), axis=1)
    forecast = _optional(data, FORECASTS).filter(pl.col("workload").is_in(names), resource=resource)
    hours = forecast["time"].unique().sort().head(_FORECAST_HOURS)
    grid = fleet.attributes.select("workload").join(hours.to_frame(), how="cross")
    ahead = grid.join(forecast, ["workload", "time"], "left", maintain_order="left")
    times = pl.Series([fleet.time(step) for step in range(0, fleet.steps, width)])
    return Curves(
        f"{RESOURCE_NAMES[resource]} ({unit})",
        f"Highest reading of each {format_duration(width * fleet.step_s)}",
        fleet.names.tolist(),
        fleet.request(resource) / size,
        data.time_axis(times),
        peaks / size,
        data.time_axis(hours),
        {q: ahead[q].to_numpy().reshape(len(fleet), len(hours)) / size for q in ("q50", "q95")},
    )


def build(data: ReportData) -> Iterator[Block]:
    grid = _listing(data, data.table(PROFILES))
    names = grid.frame["Workload"].head(_MAX_CHARTS).to_list()
    if len(names) < len(grid.frame):
        yield Note(f"All workloads are listed, but only the first {len(names):,} have charts.")
    curves = [
        found for resource in data.info.resources if (found := _curves(data, resource, names))
    ]
    findings = _findings(data)
    yield Explorer(grid, [findings[name] for name in names], curves, data.time_title)


PAGE = Page("Workloads", 22, build)
