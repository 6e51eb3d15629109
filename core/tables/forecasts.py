"""Forecasts of hourly peaks, and how they did in the backtest."""

from slackwater.core.schema import Column, Table
from slackwater.core.tables.inputs import AMOUNT, RESOURCE, WORKLOAD

_TIME = Column("time", "time", "Start of the hour")
_ORIGIN = Column("origin", "time", "First hour of the forecast; it saw only what came before")
_MODEL = Column("model", "text", "The model; for auto, `scores` has the weights of its blend")
_BASIS = Column("basis", "text", "history, or the fallback: too new, sparse or no readings")
_QUANTILES = tuple(
    Column(
        f"q{level}", "float", f"The hour's peak stays at or below this with chance {level}%", AMOUNT
    )
    for level in (50, 90, 95, 99)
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
    (
        Column("tenant", "text", "The tenant; empty for the whole fleet"),
        *(_TIME, RESOURCE, *_QUANTILES, _BASIS, _ORIGIN, _MODEL),
    ),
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
