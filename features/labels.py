"""A rule-based label for each workload, with the figure behind it."""

from typing import Any

import polars as pl

from slackwater.core.resources import RESOURCE_ORDER
from slackwater.core.units import DAY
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
    """Each workload's `label`, `figure` and `periods_s`, from its CPU if it has such readings."""
    chosen = profiles.sort("workload", RESOURCE_ORDER).unique("workload", keep="first")
    both = chosen.join(shapes, on=["workload", "resource"]).sort("workload")
    schema = pl.Schema({"label": pl.String(), "figure": pl.Float64()})
    found = pl.DataFrame(list(map(_label, both.iter_rows(named=True))), schema, orient="row")
    return both.select("workload", "resource", "periods_s").hstack(found)


def _label(row: dict[str, Any]) -> tuple[str, float | None]:
    """The first rule that holds, for a row of `profiles` joined to one of `shapes`.

    The figure is the share of time idle, the daily change over the mean, the periods' strength, or
    else the coefficient of variation. A workload that is too new or never used has none.
    """
    if row["too_new"]:
        return "too new", None
    if row["mean"] <= 0:
        return "idle", None
    if _is_idle(row):
        return "idle", row["idle_share"]
    variation = (1 + row["burstiness"]) / (1 - row["burstiness"])
    days = row["readings"] / row["coverage"] * row["step_s"] / DAY
    change = (row["trend_per_day"] or 0) * days / row["mean"]
    if abs(change) >= max(TREND_CHANGE, TREND_DEVIATIONS * variation):
        return "trending", change / days
    if row["shape"] != FLAT and variation >= FAINT_VARIATION:
        return "periodic", row["strength"]
    return "bursty" if variation >= BURSTY_VARIATION else "steady", variation


def _is_idle(row: dict[str, Any]) -> bool:
    """Only a request says what is little: against its own peak, one spike would make it idle."""
    request = row["request"] or 0
    scheduled = row["shape"] != FLAT and row["peak"] >= SCHEDULED_PEAK * request
    return row["idle_share"] >= IDLE_SHARE and row["p99"] < IDLE_P99 * request and not scheduled
