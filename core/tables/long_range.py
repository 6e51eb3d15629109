"""Forecasts beyond four weeks, and how earlier answers of every kind have fared."""

from slackwater.core.schema import Column, Table
from slackwater.core.tables.forecasts import CUSTOM_FORECASTS, CUSTOM_TOTAL_FORECASTS
from slackwater.core.tables.inputs import RESOURCE

_TESTED = Column("tested", "bool", "The backtest reached this far ahead")

LONG_RANGE_FORECASTS = Table(
    "long_range_forecasts",
    "Each known workload's forecast for over four weeks. Past ones are kept.",
    CUSTOM_FORECASTS.key,
    (*CUSTOM_FORECASTS.columns, _TESTED),
)

LONG_RANGE_TOTAL_FORECASTS = Table(
    "long_range_total_forecasts",
    "The fleet's and each tenant's forecast for over four weeks. Past ones are kept.",
    CUSTOM_TOTAL_FORECASTS.key,
    (*CUSTOM_TOTAL_FORECASTS.columns, _TESTED),
)

TRACK_RECORD = Table(
    "track_record",
    "Each earlier plan, forecast and runway, scored on the data that has come since.",
    ("scored_result_id", "subject", "resource"),
    (
        Column("kind", "text", "plan, forecast or runway"),
        Column("scored_result_id", "text", "The result that is scored; see `results`"),
        Column("subject", "text", "fleet, tenants or workloads"),
        RESOURCE,
        Column("origin", "time", "The end of the data that it was made from"),
        Column("horizon_s", "int", "How far ahead it looked", "s"),
        Column("scored_s", "int", "How much of that has passed", "s"),
        Column("periods", "int", "Hours, days or weeks scored, summed over the series"),
        Column("allowed_above", "float", "Periods that could be above its bound", "share"),
        Column("above", "float", "Periods that were above it", "share"),
        Column("error", "float", "Absolute errors of its median, over what happened", "share"),
    ),
)
