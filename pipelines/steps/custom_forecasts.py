from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.tables.forecasts import CUSTOM_FORECASTS
from slackwater.core.tables.scores import SCORES
from slackwater.pipelines.step import Context, Output, Step
from slackwater.pipelines.steps import forecasts


def compute(context: Context) -> Output:
    return forecasts.forecast_workloads(context, CUSTOM_FORECASTS, "custom forecast")[1]


STEP = Step(
    "custom_forecasts",
    "Each workload's forecast at the quantiles, period and statistic that the settings ask for.",
    "predictors",
    compute,
    writes=(CUSTOM_FORECASTS, SCORES),
    reads=forecasts.STEP.reads,
    settings=(ForecastSettings,),
    keep=True,
    on_demand=True,
)
