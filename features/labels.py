"""A rule-based label for each workload, with the figure behind it."""

from typing import Any

import polars as pl

from slackwater.core.resources import RESOURCE_ORDER
from slackwater.core.units import DAY
from slackwater.features.parameters import LABELLING
from slackwater.features.periods.shapes import FLAT

NAMES = ("idle", "steady", "periodic", "bursty", "trending", "too new")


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
    if abs(change) >= max(LABELLING.trend_change, LABELLING.trend_deviations * variation):
        return "trending", change / days
    if row["shape"] != FLAT and variation >= LABELLING.faint_variation:
        return "periodic", row["strength"]
    return "bursty" if variation >= LABELLING.bursty_variation else "steady", variation


def _is_idle(row: dict[str, Any]) -> bool:
    """Only a request says what is little: against its own peak, one spike would make it idle."""
    request = row["request"] or 0
    scheduled = row["shape"] != FLAT and row["peak"] >= LABELLING.scheduled_peak * request
    low = row["idle_share"] >= LABELLING.idle_share and row["p99"] < LABELLING.idle_p99 * request
    return low and not scheduled
