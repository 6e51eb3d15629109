from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.tables.forecasts import CUSTOM_TOTAL_FORECASTS
from slackwater.core.tables.scores import SCORES
from slackwater.pipelines.step import Context, Output, Step
from slackwater.pipelines.steps import total_forecasts


def compute(context: Context) -> Output:
    return total_forecasts.forecast_all_totals(context, CUSTOM_TOTAL_FORECASTS, "custom forecast")


STEP = Step(
    "custom_total_forecasts",
    "The totals' forecasts at the quantiles, period and statistic that the settings ask for.",
    "predictors",
    compute,
    writes=(CUSTOM_TOTAL_FORECASTS, SCORES),
    reads=total_forecasts.STEP.reads,
    input_filters=total_forecasts.STEP.input_filters,
    settings=(ForecastSettings,),
    keep=True,
    on_demand=True,
)
