from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.schema import Table
from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.tables.forecasts import (
    CUSTOM_FORECASTS,
    CUSTOM_TOTAL_FORECASTS,
    FORECASTS,
    TOTAL_FORECASTS,
    with_quantile_columns,
)
from slackwater.core.tables.long_range import LONG_RANGE_FORECASTS, LONG_RANGE_TOTAL_FORECASTS
from slackwater.pipelines.runner import HomePath, Runner
from slackwater.pipelines.step import Step
from slackwater.pipelines.steps import (
    custom_forecasts,
    custom_total_forecasts,
    forecasts,
    long_range_forecasts,
    long_range_total_forecasts,
    total_forecasts,
)
from slackwater.pipelines.steps._silence import LEFT_OUT
from slackwater.predictors.forecast.totals import FLEET
from slackwater.reports.text.forecast import fallbacks_in_words


def forecast(
    horizon: str | int | None = None,
    *,
    quantiles: Sequence[float] | float | str | None = None,
    per: str | None = None,
    of: str | None = None,
    timezone: str | None = None,
    model: str | None = None,
    resource: str | None = None,
    by: str = "workload",
    home: HomePath = None,
    trace: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> pl.DataFrame:
    """Quantiles of each coming period's peak or mean, `by` workload, tenant or fleet.

    `horizon` is text such as "7d", or seconds. `per` is hour, day or week, and `of` is peak or
    mean. `quantiles=[0.1, 0.999]` gives the columns q10 and q99.9. The backtest is in the `scores`
    view.
    """
    runner = Runner(home, trace, settings)
    runner.configure(ForecastSettings, horizon=horizon, model=model, resource=resource)
    runner.configure(ForecastSettings, quantiles=quantiles, per=per, of=of, timezone=timezone)
    return forecast_with_notes(runner, by)[0]


def _source(settings: ForecastSettings, by: str, has_readings: bool) -> tuple[Step, Table]:
    """The step that answers, and its table."""
    if settings.is_long_range:
        if by == "workload":
            return long_range_forecasts.STEP, LONG_RANGE_FORECASTS
        return long_range_total_forecasts.STEP, LONG_RANGE_TOTAL_FORECASTS
    if by == "workload":
        if settings.is_standard:
            return forecasts.STEP, FORECASTS
        return custom_forecasts.STEP, CUSTOM_FORECASTS
    if settings.is_standard and has_readings:
        return total_forecasts.STEP, TOTAL_FORECASTS
    return custom_total_forecasts.STEP, CUSTOM_TOTAL_FORECASTS


def forecast_with_notes(runner: Runner, by: str) -> tuple[pl.DataFrame, list[str]]:
    """The forecast, and sentences on its backtest and its fallbacks."""
    if by not in ("workload", "tenant", FLEET):
        raise InputError(f"cannot forecast by {by!r}; choose from workload, tenant, fleet")
    settings = runner.settings[ForecastSettings]
    step, stored = _source(settings, by, runner.trace.info.readings > 0)
    result = runner.result(step)
    table = with_quantile_columns(result.table(stored), settings.quantiles)
    if by == FLEET:
        table = table.filter(pl.col("tenant").is_null()).drop("tenant")
    elif by == "tenant" and not len(table := table.drop_nulls("tenant")):
        raise NotApplicable("no workload that is still there has a tenant; ingest a tenant column")
    notes = [
        f"{name.removesuffix(' verdict')}: {text}"
        for name, text in result.metadata.items()
        if name.endswith(" verdict") and (FLEET in name) == (by == FLEET)
    ]
    notes += filter(None, [result.metadata.get(LEFT_OUT)])
    return table.drop("origin", "model"), notes + fallbacks_in_words(table)
