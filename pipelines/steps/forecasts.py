import io
from functools import partial

import polars as pl

from slackwater.core.schema import Table
from slackwater.core.settings.forecast import CUSTOM_FIELDS, ForecastSettings
from slackwater.core.silence import Silence
from slackwater.core.tables.forecasts import FORECAST_ERRORS, FORECAST_MISSES, FORECASTS
from slackwater.core.tables.inputs import READINGS
from slackwater.core.tables.scores import SCORES
from slackwater.pipelines.step import Check, Context, Output, Result, Step
from slackwater.pipelines.steps._forecasting import load, ordered_quantiles
from slackwater.pipelines.steps._silence import silence_figure
from slackwater.predictors.forecast import frames
from slackwater.predictors.forecast.run import Forecast, forecast_fleet
from slackwater.predictors.forecast.target import Target
from slackwater.reports.text.forecast import figure, loss_ratio, verdict

TASK = "forecast"
LOWEST_Q95_COVERAGE = 0.9


def forecast_workloads(context: Context, table: Table, task: str) -> tuple[list[Forecast], Output]:
    """Each resource's forecast, and all of them as `table`, with their scores and verdicts."""
    settings = context.settings[ForecastSettings]
    fleet, resources = load(context, ("", "_max"))
    target = Target.from_settings(settings, context.info)
    run = partial(
        forecast_fleet, candidates=settings.candidates, folds=settings.folds, target=target
    )
    forecasts = [run(fleet, resource, settings.hours, settings.model) for resource in resources]
    rows = pl.concat(frames.forecast_frame(forecast, table) for forecast in forecasts)
    scores = {forecast.resource: frames.score_frame(forecast, task) for forecast in forecasts}
    metadata: dict[str, object] = {"model": settings.model, "hours": settings.hours}
    metadata |= silence_figure(context, Silence.of(fleet))
    for resource, scored in scores.items():
        metadata[f"{resource} loss against by-hour"] = loss_ratio(scored, settings.model)
        metadata[f"{resource} q95 coverage"] = figure(scored, settings.model, "coverage_q95")
        metadata[f"{resource} verdict"] = verdict(scored, settings)
    return forecasts, Output({table: rows, SCORES: pl.concat(scores.values())}, metadata)


def compute(context: Context) -> Output:
    forecasts, output = forecast_workloads(context, FORECASTS, TASK)
    tables = {
        **output.tables,
        FORECAST_ERRORS: pl.concat(map(frames.error_frame, forecasts)),
        FORECAST_MISSES: pl.concat(map(frames.miss_frame, forecasts)),
    }
    tables[FORECASTS].write_parquet(part := io.BytesIO())
    return Output(tables, output.metadata, {"forecasts.parquet": part.getvalue()})


def _undercovered(result: Result) -> str | None:
    for name, covered in result.metadata.items():
        if name.endswith("coverage") and covered is not None and covered < LOWEST_Q95_COVERAGE:
            return f"{name} was {covered:.1%} in the backtest"
    return None


STEP = Step(
    "forecasts",
    "Quantiles of each workload's hourly peaks, and their backtest against the by-hour rule.",
    "predictors",
    compute,
    writes=(FORECASTS, SCORES, FORECAST_ERRORS, FORECAST_MISSES),
    reads=(READINGS,),
    settings=(ForecastSettings,),
    ignored_settings={ForecastSettings: CUSTOM_FIELDS},
    keep=True,
    exported=True,
    checks=(
        ordered_quantiles(FORECASTS),
        Check("coverage", "q95 covered at least 90% of the backtest's hours.", _undercovered),
    ),
)
