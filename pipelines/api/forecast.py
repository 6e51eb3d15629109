from collections.abc import Mapping
from typing import Any

import polars as pl

from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.tables.forecasts import FORECASTS, TOTAL_FORECASTS
from slackwater.pipelines.runner import HomePath, Runner
from slackwater.pipelines.steps import forecasts, total_forecasts
from slackwater.pipelines.steps._silence import LEFT_OUT
from slackwater.predictors.forecast.totals import FLEET
from slackwater.reports.text.forecast import fallbacks_in_words


def forecast(
    horizon: str | int | None = None,
    *,
    model: str | None = None,
    resource: str | None = None,
    by: str = "workload",
    home: HomePath = None,
    trace: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> pl.DataFrame:
    """Quantiles of each coming hour's highest reading, `by` workload, tenant or fleet.

    `horizon` is text such as "7d", or seconds. The backtest is in the `scores` view.
    """
    runner = Runner(home, trace, settings)
    runner.configure(ForecastSettings, horizon=horizon, model=model, resource=resource)
    return forecast_with_notes(runner, by)[0]


def forecast_with_notes(runner: Runner, by: str) -> tuple[pl.DataFrame, list[str]]:
    """The forecast, and sentences on its backtest and its fallbacks."""
    if by not in ("workload", "tenant", FLEET):
        raise InputError(f"cannot forecast by {by!r}; choose from workload, tenant, fleet")
    result = runner.result(forecasts.STEP if by == "workload" else total_forecasts.STEP)
    table = result.table(FORECASTS if by == "workload" else TOTAL_FORECASTS)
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
