"""One word for each workload, and the reason for it."""

from typing import Any

import polars as pl

from slackwater.core.resources import RESOURCE_ORDER
from slackwater.core.units import DAY, format_duration, format_share
from slackwater.features.periods.shapes import FLAT

NAMES = ("idle", "steady", "periodic", "bursty", "trending", "too new")
IDLE_SHARE = 0.95
# An idle workload's P99 stays under this share of its request.
IDLE_P99 = 0.1
# One whose cycle takes it this high is a scheduled job, however long it rests in between.
SCHEDULED_PEAK = 0.5
# A trend's whole change, against the mean and against the standard deviation. A pure ramp spans
# 3.5 deviations, and a single level shift no more than about 2.
TREND_CHANGE, TREND_DEVIATIONS = 0.2, 2.5
# Standard deviation over mean. Under the first, even a clear cycle is too small to matter.
FAINT_VARIATION, BURSTY_VARIATION = 0.05, 0.5


def label_workloads(profiles: pl.DataFrame, shapes: pl.DataFrame) -> pl.DataFrame:
    """A label and reason for each workload, from its CPU if it has any readings of that."""
    chosen = profiles.sort("workload", RESOURCE_ORDER).unique("workload", keep="first")
    both = chosen.join(shapes, on=["workload", "resource"]).sort("workload")
    rows = [(row["workload"], row["resource"], *_label(row)) for row in both.iter_rows(named=True)]
    schema = dict.fromkeys(("workload", "resource", "label", "reason"), pl.String)
    return pl.DataFrame(rows, schema, orient="row")


def _label(row: dict[str, Any]) -> tuple[str, str]:
    """The first rule that holds, for a row of `profiles` joined to one of `shapes`."""
    if row["too_new"]:
        return "too new", "it has under three days of history"
    if row["mean"] <= 0:
        return "idle", "it never uses anything"
    if _is_idle(row):
        return "idle", f"under 2% of its request {format_share(row['idle_share'])} of the time"
    variation = (1 + row["burstiness"]) / (1 - row["burstiness"])
    days = row["readings"] / row["coverage"] * row["step_s"] / DAY
    change = (row["trend_per_day"] or 0) * days / row["mean"]
    if abs(change) >= max(TREND_CHANGE, TREND_DEVIATIONS * variation):
        direction = "rises" if change > 0 else "falls"
        return "trending", f"{direction} by {format_share(abs(change) / days)} of its mean a day"
    if row["shape"] != FLAT and variation >= FAINT_VARIATION:
        periods = " and ".join(map(format_duration, row["periods_s"]))
        return "periodic", f"repeats every {periods}: {format_share(row['strength'])} of variance"
    label = "bursty" if variation >= BURSTY_VARIATION else "steady"
    return label, f"its standard deviation is {format_share(variation)} of its mean"


def _is_idle(row: dict[str, Any]) -> bool:
    """Only a request says what is little: against its own peak, one spike would make it idle."""
    request = row["request"] or 0
    scheduled = row["shape"] != FLAT and row["peak"] >= SCHEDULED_PEAK * request
    return row["idle_share"] >= IDLE_SHARE and row["p99"] < IDLE_P99 * request and not scheduled
