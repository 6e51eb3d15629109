"""What the plan and the comparison of policies both start from."""

from collections.abc import Callable

import numpy as np

from slackwater.core.fleet import Fleet
from slackwater.core.settings import Settings
from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.settings.plan import PlanSettings
from slackwater.core.settings.rightsize import RightsizeSettings
from slackwater.core.tables.advice import ADVICE
from slackwater.core.tables.forecasts import FORECASTS
from slackwater.core.tables.periods import SHAPES
from slackwater.pipelines.fitting import FittedBundle
from slackwater.pipelines.planning import PlanInputs, plan_inputs
from slackwater.pipelines.step import Context, Step
from slackwater.pipelines.steps import advice, forecasts, periods
from slackwater.pipelines.steps.history import HISTORY_S, load_history
from slackwater.predictors.demand.spec import Requests
from slackwater.predictors.rightsizing.advice import SizingContext, advise_fleet
from slackwater.predictors.rightsizing.backtest import backtest, winner
from slackwater.predictors.rightsizing.usage import FleetUsage
from slackwater.warehouse.trace import LONGEST_HISTORY_S

SETTINGS = (PlanSettings, RightsizeSettings)
PARTS = {periods.STEP: SHAPES, forecasts.STEP: FORECASTS}


def _under(policy: str) -> Callable[[Settings], bool]:
    return lambda settings: (settings[PlanSettings].policy or "").partition(":")[0] == policy


CONDITIONAL_DEPS: dict[Step, Callable[[Settings], bool]] = {
    advice.STEP: lambda settings: settings[PlanSettings].requests == "advice",
    periods.STEP: _under("period-aware"),
    # A long range leaves the day ahead to the bundle, which then fits its own.
    forecasts.STEP: lambda s: _under("forecast")(s) and not s[ForecastSettings].is_long_range,
}


def load_plan_inputs(context: Context) -> PlanInputs:
    """The latest bundle, with the parts that earlier steps have fitted and the policy reads."""
    settings = context.settings[PlanSettings]
    inputs = load_history(context, max(HISTORY_S, min(3 * settings.horizon, LONGEST_HISTORY_S)))
    fitted = (step for step in PARTS if step.name in context.upstream)
    parts = {PARTS[step].name: context.result(step).table(PARTS[step]) for step in fitted}
    bundle = FittedBundle(inputs, parts)
    advised = _advised(context, bundle.fleet.end_s) if settings.requests == "advice" else None
    return plan_inputs(bundle, settings, advised)


def _advised(context: Context, now_s: int) -> Requests:
    """Today's stored advice; at an earlier origin, what would have been advised then."""
    result, info = context.result(advice.STEP), context.info
    given = SizingContext(context.settings[RightsizeSettings], info.memory_kind == "held")

    def of(fleet: Fleet, resource: str) -> np.ndarray:
        if fleet.end_s == now_s:
            rows = result.table(ADVICE).filter(resource=resource)
        else:
            usage = FleetUsage(fleet, resource, info.normalised)
            rows = advise_fleet(usage.without_ended(), winner(backtest(usage), resource), given)
        request = dict(rows.select("workload", "request").drop_nulls().iter_rows())
        return np.array([request.get(name, np.nan) for name in fleet.names])

    advised = [resource for resource in info.resources if f"{resource} method" in result.metadata]
    return lambda fleet: {resource: of(fleet, resource) for resource in advised}
