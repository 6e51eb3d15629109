from slackwater.core.errors import NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.tables.forecasts import CUSTOM_TOTAL_FORECASTS
from slackwater.core.tables.inputs import READINGS, WORKLOADS
from slackwater.core.tables.scores import SCORES
from slackwater.features.stated import Stated
from slackwater.pipelines.step import Context, Output, Step
from slackwater.pipelines.steps._forecasting import HISTORY_S, checked_settings
from slackwater.pipelines.steps._silence import LEFT_OUT
from slackwater.pipelines.steps.total_forecasts import forecast_all, load_readings, sum_up
from slackwater.predictors.forecast.totals import with_requests_as_use
from slackwater.reports.text.forecast import stated_in_words


def _load_stated(stated: Stated, wanted: str) -> tuple[Fleet, list[str]]:
    if not stated.rows.is_empty() and len(fleet := stated.fleet(HISTORY_S)):
        fleet = with_requests_as_use(fleet)
        if resources := [name for name in fleet.values if wanted in ("all", name)]:
            return fleet, resources
    request = "a request" if wanted == "all" else f"{wanted}_request"
    raise NotApplicable(f"a forecast needs readings, or workloads that ran and have {request}")


def compute(context: Context) -> Output:
    settings, notes = checked_settings(context), {}
    if context.info.readings:
        sums = sum_up(*load_readings(context))
    else:
        stated = Stated.of(context.table(WORKLOADS))
        sums = sum_up(*_load_stated(stated, settings.resource))
        notes[LEFT_OUT] = stated_in_words(stated.never_ran, stated.unsized)
    made = forecast_all(sums, settings, context.info, CUSTOM_TOTAL_FORECASTS, "custom forecast")
    return Output(made.tables, {**made.metadata, **notes})


STEP = Step(
    "custom_total_forecasts",
    "The totals' forecasts as the settings ask for them, from readings or from a job log.",
    "predictors",
    compute,
    writes=(CUSTOM_TOTAL_FORECASTS, SCORES),
    reads=(READINGS, WORKLOADS),
    settings=(ForecastSettings,),
    keep=True,
    on_demand=True,
)
