from functools import partial

from slackwater.core.resources import RESOURCES
from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.silence import Silence
from slackwater.core.tables.inputs import READINGS
from slackwater.core.tables.long_range import LONG_RANGE_FORECASTS
from slackwater.core.tables.scores import SCORES
from slackwater.pipelines.step import Context, Output, Step
from slackwater.pipelines.steps import rollups
from slackwater.pipelines.steps._long_range import check, forecast, histories
from slackwater.pipelines.steps._silence import silence_figure
from slackwater.predictors.long_range.history import LongHistory
from slackwater.warehouse.rollups import map_workload_rollups


def compute(context: Context) -> Output:
    settings = context.settings[ForecastSettings]
    _, calendar = rollups.load(context.result(rollups.STEP))
    fleet = context.fleet((), history_s=rollups.HISTORY_S)
    silence = Silence.of(fleet)
    # Those that have ended are part of the backtest, unless they were too brief for any origin.
    first, stop = fleet.spans()
    lasting = fleet.take(silence.known | (stop - first > 7 * fleet.steps_per_day))
    check(settings, calendar, len(lasting))
    work = partial(histories, settings, calendar)
    shards = map_workload_rollups(context.trace, lasting, work) if len(lasting) else []
    by_resource = {
        resource: LongHistory.joined(parts)
        for resource in RESOURCES
        if (parts := [shard[resource] for shard in shards if resource in shard])
    }
    made = forecast(settings, by_resource, LONG_RANGE_FORECASTS, set(fleet.names[silence.known]))
    return Output(made.tables, {**made.metadata, **silence_figure(context, silence)})


STEP = Step(
    "long_range_forecasts",
    "Each known workload's use up to two years ahead, with a backtest.",
    "predictors",
    compute,
    writes=(LONG_RANGE_FORECASTS, SCORES),
    reads=(READINGS,),
    settings=(ForecastSettings,),
    deps=(rollups.STEP,),
    keep=True,
    on_demand=True,
)
