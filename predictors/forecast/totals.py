"""Forecasts for tenants and the fleet.

Members seldom peak at once, so their quantiles do not add up. Their readings do: each total is
summed step by step, and then forecast as a series of its own.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from slackwater.core.aggregates import total_use
from slackwater.core.fleet import Fleet
from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.silence import Silence
from slackwater.predictors.forecast.parameters import PARAMS
from slackwater.predictors.forecast.run import Forecast, forecast_fleet
from slackwater.predictors.forecast.target import STANDARD, Target

FLEET, LARGE_TENANTS, TENANTS = "fleet", "large tenants", "other tenants"


def totals(fleet: Fleet, resource: str) -> Fleet:
    """The total of all workloads, past ones included, named "", and then each tenant's."""
    tenants = fleet.attributes["tenant"].replace("", None)
    groups = tenants.rank("dense").fill_null(0).to_numpy().astype(int)
    use = total_use(fleet, resource, groups=groups)
    # A member's gap counts as no use, but a step in which none has a reading stays a gap.
    read = replace(fleet, values={resource: np.isfinite(fleet.values[resource]).view(np.uint8)})
    members = total_use(read, resource, groups=groups)
    use[0], members[0] = use.sum(axis=0), members.sum(axis=0)
    names = ["", *tenants.drop_nulls().unique().sort()]
    series = {resource: np.where(members > 0, use, np.nan)}
    return Fleet.of(series, start_s=fleet.start_s, step_s=fleet.step_s, names=names)


def forecast_totals(
    fleet: Fleet, resource: str, settings: ForecastSettings, target: Target = STANDARD
) -> dict[str, Forecast]:
    """The forecasts of those groups of totals that have not ended.

    The fleet and the largest tenants are worth the slow models. They choose their blend together,
    because a few days of one series are little to choose by.
    """
    series = totals(fleet, resource)
    size = np.nansum(series[resource][1:], axis=1) * Silence.of(series).known[1:]
    major = np.zeros(len(series), bool)
    major[[0, *1 + np.argsort(-size, kind="stable")[: settings.large_tenants]]] = True
    run = partial(
        forecast_fleet, resource=resource, hours=settings.hours, model=settings.model, target=target
    )
    every_model = settings.candidates + settings.total_candidates
    large = run(
        series.take(major), candidates=every_model, folds=min(settings.folds, PARAMS.slow_folds)
    )
    groups = {FLEET: large.only(series.names[:1]), LARGE_TENANTS: large.only(series.names[1:])}
    if not major.all():
        others = series.take(~major)
        groups[TENANTS] = run(others, candidates=settings.candidates, folds=settings.folds)
    return {group: forecast for group, forecast in groups.items() if len(forecast.names)}
