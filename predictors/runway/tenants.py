"""Each tenant's part in the fleet's growth and in its bill."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from slackwater.core.units import HOUR, WEEK
from slackwater.predictors.long_range.history import Calendar, LongHistory
from slackwater.predictors.long_range.outlook import Outlook

NO_TENANT, BILLED_HOURS = "", 4 * WEEK // HOUR
_MEANS = ("mean", "requested")


def by_tenant(rollups: pl.DataFrame) -> pl.DataFrame:
    """Hourly means that add up to the fleet's, with a series for workloads without a tenant."""
    named = rollups.drop_nulls("series").select("series", "resource", "time", *_MEANS)
    is_fleet = pl.col("series").is_null()
    rest = rollups.group_by("resource", "time", maintain_order=True).agg(
        left=pl.struct(
            (pl.col(name).filter(is_fleet).sum() - pl.col(name).filter(~is_fleet).sum()).alias(name)
            for name in _MEANS
        ),
        whole=pl.max_horizontal(_MEANS).max(),
    )
    rest = rest.unnest("left").filter(pl.max_horizontal(_MEANS) > 1e-6 * pl.col("whole"))
    rest = rest.select(
        pl.lit(NO_TENANT).alias("series"), "resource", "time", pl.col(_MEANS).clip(0)
    )
    return pl.concat([named, rest])


def growth(hours: pl.DataFrame, calendar: Calendar, column: str, weeks: int) -> pl.DataFrame:
    """From one resource's rows. Each tenant is forecast by itself."""
    history = LongHistory.of_rollups(hours, calendar, WEEK, "mean", (column, column))
    outlook = Outlook.of(history, weeks)
    change = outlook.path[:, -1] - outlook.level[:, 0]
    change[np.abs(change) <= 1e-4 * outlook.level[:, 0]] = 0
    rising = change.clip(0).sum() or np.nan
    columns = {"demand": outlook.level[:, 0], "growth": change, "growth_share": change / rising}
    return pl.DataFrame({"series": history.names, **columns})


def bill_shares(
    hours: pl.DataFrame, calendar: Calendar, capacity: Mapping[str, float]
) -> pl.DataFrame:
    """Each tenant's `used` and `idle` share of the last four weeks' bill; together they make 1.

    The resources in use bear equal parts. A tenant pays for what it used and for what it reserved
    without using. Capacity that nobody reserved is shared out by what each takes.
    """
    since_s = calendar.origin_s - BILLED_HOURS * HOUR
    ticks = calendar.observed[-BILLED_HOURS:].sum() * HOUR / calendar.tick_s
    recent = hours.filter(
        pl.col("time").dt.epoch("s") >= since_s, pl.col("resource").is_in(capacity)
    )
    # Where use is not measured, all that was requested counts as used.
    measured = pl.col("mean").sum().over("resource") > 0
    recent = recent.with_columns(mean=pl.when(measured).then("mean").otherwise("requested"))
    offered = pl.col("resource").replace_strict(capacity, return_dtype=pl.Float64)
    shares = recent.group_by("series", "resource", maintain_order=True).agg(pl.sum(*_MEANS))
    shares = shares.select(
        "series",
        "resource",
        used=pl.col("mean") / ticks / offered,
        unused=(pl.col("requested") - pl.col("mean")).clip(0) / ticks / offered,
    ).filter(_total("used") > 0)
    shares = shares.with_columns(used=pl.col("used") / _total("used").clip(1))
    idle, taken = 1 - _total("used"), pl.col("used") + pl.col("unused")
    reserved = pl.min_horizontal(idle, _total("unused"))
    shares = shares.with_columns(
        idle=(reserved * pl.col("unused") / _total("unused")).fill_nan(0)
        + (idle - reserved) * taken / taken.sum().over("resource")
    )
    parts = shares["resource"].n_unique()
    return shares.group_by("series", maintain_order=True).agg(pl.col("used", "idle").sum() / parts)


def _total(column: str) -> pl.Expr:
    return pl.col(column).sum().over("resource")
