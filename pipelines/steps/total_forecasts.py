from dataclasses import replace

import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.core.schema import Table
from slackwater.core.settings.forecast import CUSTOM_FIELDS, ForecastSettings
from slackwater.core.silence import Silence
from slackwater.core.tables.forecasts import TOTAL_FORECASTS
from slackwater.core.tables.inputs import READINGS, WORKLOADS
from slackwater.core.tables.scores import SCORES
from slackwater.pipelines.step import Context, Output, Step
from slackwater.pipelines.steps._forecasting import load, ordered_quantiles
from slackwater.predictors.forecast.frames import forecast_frame, score_frame
from slackwater.predictors.forecast.target import Target
from slackwater.predictors.forecast.totals import forecast_totals
from slackwater.reports.text.forecast import verdict


def _tenants(workloads: pl.DataFrame) -> pl.DataFrame:
    return workloads.drop_nulls("last_reading").select("workload", "tenant")


def _with_tenants(fleet: Fleet, workloads: pl.DataFrame) -> Fleet:
    """Where readings name no tenant, the one in the workloads table holds."""
    given = workloads.select("workload", "tenant", time_s=pl.lit(fleet.start_s, pl.Int64))
    return replace(fleet, changes=pl.concat([given, fleet.changes], how="diagonal"))


def forecast_all_totals(context: Context, table: Table, task: str) -> Output:
    settings = context.settings[ForecastSettings]
    fleet, resources = load(context, ("",))
    fleet = Silence.of(_with_tenants(fleet, context.table(WORKLOADS))).filled
    target = Target.from_settings(settings, context.info)
    tables, scores, metadata = [], [], {}
    for resource in resources:
        for group, forecast in forecast_totals(fleet, resource, settings, target).items():
            tables.append(forecast_frame(forecast, table))
            scores.append(score_frame(forecast, f"{task} of {group}"))
            metadata[f"{resource} of {group} verdict"] = verdict(scores[-1], settings)
    if not tables:
        raise NotApplicable("no workload has readings of these resources at the end of the trace")
    totals = pl.concat(tables).sort("resource", "tenant", "time")
    return Output({table: totals, SCORES: pl.concat(scores)}, metadata)


def compute(context: Context) -> Output:
    return forecast_all_totals(context, TOTAL_FORECASTS, "forecast")


STEP = Step(
    "total_forecasts",
    "Quantiles of the hourly peaks of the fleet's and each tenant's total, with their backtest.",
    "predictors",
    compute,
    writes=(TOTAL_FORECASTS, SCORES),
    reads=(READINGS, WORKLOADS),
    input_filters={WORKLOADS: _tenants},
    settings=(ForecastSettings,),
    ignored_settings={ForecastSettings: CUSTOM_FIELDS},
    keep=True,
    checks=(ordered_quantiles(TOTAL_FORECASTS),),
)
