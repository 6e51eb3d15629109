"""Forecasts for tenants and the fleet.

Members seldom peak at once, so their quantiles do not add up. Their readings do: each total is
summed step by step, and then forecast as a series of its own.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from slackwater.core.aggregates import total_use
from slackwater.core.fleet import Fleet
from slackwater.core.resources import RESOURCES
from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.silence import Silence
from slackwater.core.units import HOUR
from slackwater.predictors.forecast.parameters import PARAMS
from slackwater.predictors.forecast.run import Forecast, forecast_fleet
from slackwater.predictors.forecast.target import STANDARD, Target

FLEET, LARGE_TENANTS, TENANTS = "fleet", "large tenants", "other tenants"
DAY_PEAK_TASK = "forecast of the day's peak"


def totals(fleet: Fleet, resource: str) -> Fleet:
    """The total of all workloads, past ones included, named "", and then each tenant's.

    A tenant that has nothing running uses nothing, and may start more. So its total is a gap only
    before its first workload, where the whole fleet is unread, and once it has been idle for long.
    """
    tenants = fleet.attributes["tenant"].replace("", None)
    groups = tenants.rank("dense").fill_null(0).to_numpy().astype(int)
    use = total_use(fleet, resource, groups=groups)
    read = replace(fleet, values={resource: np.isfinite(fleet.values[resource]).view(np.uint8)})
    present = total_use(read, resource, groups=groups) > 1e-9
    use[0], present[0] = use.sum(axis=0), present.any(axis=0)
    steps = np.arange(fleet.steps)
    last = np.maximum.accumulate(np.where(present, steps, -np.inf), axis=1)
    active = (steps - last) * fleet.step_s < PARAMS.recent_hours * HOUR
    known = active & (present[0] | fleet.stated.all())
    names = ["", *tenants.drop_nulls().unique().sort()]
    series = {resource: np.where(known, use.clip(0), np.nan)}
    return Fleet.of(series, start_s=fleet.start_s, step_s=fleet.step_s, names=names)


def with_requests_as_use(fleet: Fleet) -> Fleet:
    """A fleet that a table states, in which each workload uses the memory and GPUs it asked for."""
    values = {"cpu": fleet.values["cpu"]}
    for resource in (name for name in RESOURCES if name not in values):
        values[resource] = np.full_like(values["cpu"], np.nan)
        values[resource][fleet.segments.offset] = fleet.request(resource)[fleet.segments.row]
    return replace(fleet, values={name: use for name, use in values.items() if (use > 0).any()})


def forecast_totals(
    series: Fleet, resource: str, settings: ForecastSettings, target: Target = STANDARD
) -> dict[str, Forecast]:
    """The forecasts of those groups of `totals` that have not ended.

    The fleet and the largest tenants are worth the slow models. They choose their blend together,
    on twice the folds, because a few days of one series are little to choose by.
    """
    size = np.nansum(series[resource][1:], axis=1) * Silence.of(series).known[1:]
    major = np.zeros(len(series), bool)
    major[[0, *1 + np.argsort(-size, kind="stable")[: settings.large_tenants]]] = True
    run = partial(
        forecast_fleet, resource=resource, hours=settings.hours, model=settings.model, target=target
    )
    every_model = settings.candidates + settings.total_candidates
    large = run(series.take(major), candidates=every_model, folds=2 * settings.folds)
    groups = {FLEET: large.only(series.names[:1]), LARGE_TENANTS: large.only(series.names[1:])}
    if not major.all():
        others = series.take(~major)
        groups[TENANTS] = run(others, candidates=settings.candidates, folds=settings.folds)
    return {group: forecast for group, forecast in groups.items() if len(forecast.names)}
