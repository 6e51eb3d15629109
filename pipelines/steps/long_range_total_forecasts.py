from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.tables.long_range import LONG_RANGE_TOTAL_FORECASTS
from slackwater.core.tables.scores import SCORES
from slackwater.pipelines.step import Context, Output, Step
from slackwater.pipelines.steps import rollups
from slackwater.pipelines.steps._long_range import check, forecast, histories


def compute(context: Context) -> Output:
    settings = context.settings[ForecastSettings]
    hours, calendar = rollups.load(context.result(rollups.STEP))
    check(settings, calendar, hours["series"].n_unique())
    return forecast(settings, histories(settings, calendar, hours), LONG_RANGE_TOTAL_FORECASTS)


STEP = Step(
    "long_range_total_forecasts",
    "The fleet's and each tenant's total up to two years ahead, with a backtest.",
    "predictors",
    compute,
    writes=(LONG_RANGE_TOTAL_FORECASTS, SCORES),
    settings=(ForecastSettings,),
    deps=(rollups.STEP,),
    keep=True,
    on_demand=True,
)
