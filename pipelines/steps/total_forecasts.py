import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.core.schema import Table
from slackwater.core.settings.forecast import CUSTOM_FIELDS, ForecastSettings
from slackwater.core.silence import Silence
from slackwater.core.tables.forecasts import DAY_PEAK_FORECASTS, TOTAL_FORECASTS
from slackwater.core.tables.inputs import READINGS, WORKLOADS
from slackwater.core.tables.scores import SCORES
from slackwater.core.trace import TraceInfo
from slackwater.core.units import DAY
from slackwater.pipelines.step import Context, Output, Step
from slackwater.pipelines.steps._forecasting import load, ordered_quantiles
from slackwater.predictors.forecast.frames import forecast_frame, score_frame
from slackwater.predictors.forecast.target import Target
from slackwater.predictors.forecast.totals import DAY_PEAK_TASK, forecast_totals, totals
from slackwater.reports.text.forecast import verdict


def _tenants(workloads: pl.DataFrame) -> pl.DataFrame:
    return workloads.drop_nulls("last_reading").select("workload", "tenant")


def load_readings(context: Context) -> tuple[Fleet, list[str]]:
    fleet, resources = load(context, ("",))
    return Silence.of(fleet.with_tenants(context.table(WORKLOADS))).filled, resources


def sum_up(fleet: Fleet, resources: list[str]) -> dict[str, Fleet]:
    return {resource: totals(fleet, resource) for resource in resources}


def forecast_all(
    sums: dict[str, Fleet], settings: ForecastSettings, info: TraceInfo, table: Table, task: str
) -> Output:
    target = Target.from_settings(settings, info)
    tables, scores, metadata = [], [], {}
    for resource, series in sums.items():
        for group, forecast in forecast_totals(series, resource, settings, target).items():
            tables.append(forecast_frame(forecast, table))
            scores.append(score_frame(forecast, f"{task} of {group}", each=True))
            metadata[f"{resource} of {group} verdict"] = verdict(scores[-1], settings)
    if not tables:
        raise NotApplicable("no workload has readings of these resources at the end of the trace")
    rows = pl.concat(tables).sort("resource", "tenant", "time")
    return Output({table: rows, SCORES: pl.concat(scores)}, metadata)


def compute(context: Context) -> Output:
    settings, sums = context.settings[ForecastSettings], sum_up(*load_readings(context))
    hourly = forecast_all(sums, settings, context.info, TOTAL_FORECASTS, "forecast")
    next_day = settings.model_copy(update={"horizon": DAY, "per": "day"})
    daily = forecast_all(sums, next_day, context.info, DAY_PEAK_FORECASTS, DAY_PEAK_TASK)
    scores = pl.concat(made.tables[SCORES] for made in (hourly, daily))
    return Output({**hourly.tables, **daily.tables, SCORES: scores}, hourly.metadata)


STEP = Step(
    "total_forecasts",
    "Quantiles of the hourly peaks of the fleet's and each tenant's total, with their backtest.",
    "predictors",
    compute,
    writes=(TOTAL_FORECASTS, DAY_PEAK_FORECASTS, SCORES),
    reads=(READINGS, WORKLOADS),
    input_filters={WORKLOADS: _tenants},
    settings=(ForecastSettings,),
    ignored_settings={ForecastSettings: CUSTOM_FIELDS},
    keep=True,
    checks=(ordered_quantiles(TOTAL_FORECASTS),),
)
