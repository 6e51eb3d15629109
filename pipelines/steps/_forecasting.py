"""What the forecasts of workloads and of totals share."""

from collections.abc import Iterable
from itertools import pairwise

import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.core.schema import Table
from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.units import WEEK, format_duration
from slackwater.pipelines.step import Check, Context, Result
from slackwater.predictors.forecast.base import FORECASTERS
from slackwater.predictors.forecast.quantiles import QUANTILES
from slackwater.predictors.forecast.run import check_model

HISTORY_S = 10 * WEEK  # takes in two month ends


def checked_settings(context: Context) -> ForecastSettings:
    settings = context.settings[ForecastSettings]
    check_model(settings.model)
    for name in settings.candidates + settings.total_candidates:
        FORECASTERS.get(name)
    if settings.is_long_range:
        horizon = format_duration(settings.horizon)
        raise NotApplicable(f"these forecasts reach four weeks, and the horizon is {horizon}")
    return settings


def load(context: Context, suffixes: Iterable[str]) -> tuple[Fleet, list[str]]:
    """The recent readings and the resources to forecast, once the settings are known to be good."""
    settings = checked_settings(context)
    wanted = [r for r in context.info.resources if settings.resource in ("all", r)]
    columns = [resource + suffix for resource in wanted for suffix in suffixes]
    fleet = context.fleet(columns, history_s=HISTORY_S)
    resources = [resource for resource in wanted if resource in fleet]
    if not resources:
        kind = "usage" if settings.resource == "all" else settings.resource
        raise NotApplicable(f"no workload has {kind} readings in the last ten weeks")
    return fleet, resources


def ordered_quantiles(table: Table) -> Check:
    def fault(result: Result) -> str | None:
        bounds = [pl.lit(0), *map(pl.col, QUANTILES), pl.lit(1e300)]
        ordered = pl.all_horizontal(low <= high for low, high in pairwise(bounds))
        wrong = result.table(table).filter(~ordered.fill_null(False))
        return f"{len(wrong):,} rows are wrong, such as {wrong.row(0)}" if len(wrong) else None

    return Check("ordered_quantiles", "Quantiles are finite, in order and not below zero.", fault)
