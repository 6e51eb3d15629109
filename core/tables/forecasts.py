"""Forecasts, and how they did in the backtest."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from slackwater.core.schema import Column, Table
from slackwater.core.tables.inputs import AMOUNT, RESOURCE, WORKLOAD

_TIME = Column("time", "time", "Start of the hour")
_ORIGIN = Column("origin", "time", "First hour of the forecast; it saw only what came before")
_MODEL = Column("model", "text", "The model; for auto, `scores` has the weights of its blend")
_BASIS = Column("basis", "text", "history, or the fallback: too new, sparse or no readings")
_QUANTILES = tuple(
    Column(f"q{level}", "float", f"The peak stays at or below this with chance {level}%", AMOUNT)
    for level in (50, 90, 95, 99)
)
_TENANT = Column("tenant", "text", "The tenant; empty for the whole fleet")
_PERIOD = Column("time", "time", "Start of the period")
ANY_QUANTILES = (
    Column("per", "text", "The period: hour, day or week"),
    Column("statistic", "text", "What is forecast of each period: its peak or its mean"),
    Column("levels", "floats", "The chances that were asked for, in rising order", "share"),
    Column("quantiles", "floats", "What it stays at or below, for each of `levels`", AMOUNT),
)

FORECASTS = Table(
    "forecasts",
    "Quantiles of each coming hour's highest reading, for each known workload. Past ones are kept.",
    ("workload", "time", "resource"),
    (WORKLOAD, _TIME, RESOURCE, *_QUANTILES, _BASIS, _ORIGIN, _MODEL),
)

TOTAL_FORECASTS = Table(
    "total_forecasts",
    "Quantiles of each coming hour's highest total use, for the fleet and for each tenant.",
    ("tenant", "time", "resource"),
    (_TENANT, _TIME, RESOURCE, *_QUANTILES, _BASIS, _ORIGIN, _MODEL),
)

DAY_PEAK_FORECASTS = Table(
    "day_peak_forecasts",
    "Quantiles of the highest total use in the next 24 hours, for the fleet and for each tenant.",
    ("tenant", "time", "resource"),
    (_TENANT, _PERIOD, RESOURCE, *_QUANTILES, _BASIS, _ORIGIN, _MODEL),
)

CUSTOM_FORECASTS = Table(
    "custom_forecasts",
    "Workloads' forecasts of other quantiles, of means, or by day or week. Past ones are kept.",
    ("workload", "time", "resource"),
    (WORKLOAD, _PERIOD, RESOURCE, *ANY_QUANTILES, _BASIS, _ORIGIN, _MODEL),
)

CUSTOM_TOTAL_FORECASTS = Table(
    "custom_total_forecasts",
    "The fleet's and each tenant's forecasts of other quantiles, of means, or by day or week.",
    ("tenant", "time", "resource"),
    (_TENANT, _PERIOD, RESOURCE, *ANY_QUANTILES, _BASIS, _ORIGIN, _MODEL),
)

FORECAST_ERRORS = Table(
    "forecast_errors",
    "Each workload's record under each model in the forecast's backtest.",
    ("workload", "resource", "model"),
    (
        WORKLOAD,
        RESOURCE,
        _MODEL,
        Column("hours", "int", "Hours scored"),
        Column("loss", "float", "Pinball loss an hour, summed over quantiles", "share of request"),
        Column("above_q95", "float", "Hours whose peak was above q95", "share"),
    ),
)

FORECAST_MISSES = Table(
    "forecast_misses",
    "The backtest's worst forecasts, hour by hour, with the days that led up to them.",
    ("resource", "rank", "time"),
    (
        RESOURCE,
        Column("rank", "int", "1 for the highest loss"),
        WORKLOAD,
        _ORIGIN,
        _TIME,
        Column("actual", "float", "The hour's highest reading", AMOUNT),
        *_QUANTILES,
    ),
)


def quantile_name(level: float) -> str:
    """`q5`, `q50`, `q99.9`."""
    return f"q{100 * level:g}"


def any_quantile_columns(
    values: np.ndarray, levels: Sequence[float], per: str, of: str
) -> pl.DataFrame:
    """The columns `ANY_QUANTILES`, from rows x levels."""
    rows = {"levels": np.tile(levels, (len(values), 1)), "quantiles": values}
    lists = pl.DataFrame([pl.Series(name, array) for name, array in rows.items()])
    return lists.select(
        pl.repeat(per, pl.len()).alias("per"),
        pl.repeat(of, pl.len()).alias("statistic"),
        pl.all().cast(pl.List(pl.Float64)),
    )


def with_quantile_columns(forecasts: pl.DataFrame, levels: Sequence[float]) -> pl.DataFrame:
    """One result's rows, with a column for each of its levels in place of `ANY_QUANTILES`."""
    if "quantiles" not in forecasts:
        return forecasts
    named = [
        pl.col("quantiles").list.get(place).alias(quantile_name(level))
        for place, level in enumerate(levels)
    ]
    others = forecasts.drop(column.name for column in ANY_QUANTILES).columns
    first = forecasts.get_column_index(ANY_QUANTILES[0].name)
    return forecasts.select(*others[:first], *named, *others[first:])
