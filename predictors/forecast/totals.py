"""Forecasts for tenants and the fleet.

Members seldom peak at once, so their quantiles do not add up. Their readings do: each total is
summed step by step, and then forecast as a series of its own.
"""

from functools import partial

import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.settings.forecast import ForecastSettings
from slackwater.predictors.forecast.run import Forecast, forecast_fleet

FLEET, LARGE_TENANTS, TENANTS = "fleet", "large tenants", "other tenants"
SLOW_FOLDS = 4
_ROWS_AT_ONCE = 256


def totals(fleet: Fleet, resource: str) -> Fleet:
    """The total of all workloads, past ones included, named "", and then each tenant's."""
    members = (
        fleet.attributes.with_row_index("row")
        .filter(pl.col("tenant") != "")
        .group_by("tenant")
        .agg(pl.col("row"))
        .sort("tenant")
    )
    groups = [list(range(len(fleet))), *members["row"].to_list()]
    series = {resource: np.array([_total(fleet[resource], rows) for rows in groups])}
    names = ["", *members["tenant"]]
    return Fleet.of(series, start_s=fleet.start_s, step_s=fleet.step_s, names=names)


def forecast_totals(fleet: Fleet, resource: str, settings: ForecastSettings) -> dict[str, Forecast]:
    """The forecasts of those groups of totals that are alive.

    The fleet and the largest tenants are worth the slow models. They choose their blend together,
    because a few days of one series are little to choose by.
    """
    series = totals(fleet, resource)
    size = np.nansum(series[resource][1:], axis=1) * series.alive()[1:]
    major = np.zeros(len(series), bool)
    major[[0, *1 + np.argsort(-size, kind="stable")[: settings.large_tenants]]] = True
    run = partial(forecast_fleet, resource=resource, hours=settings.hours, model=settings.model)
    every_model = settings.candidates + settings.total_candidates
    large = run(series.take(major), candidates=every_model, folds=min(settings.folds, SLOW_FOLDS))
    groups = {FLEET: large.only(series.names[:1]), LARGE_TENANTS: large.only(series.names[1:])}
    if not major.all():
        others = series.take(~major)
        groups[TENANTS] = run(others, candidates=settings.candidates, folds=settings.folds)
    return {group: forecast for group, forecast in groups.items() if len(forecast.names)}


def _total(values: np.ndarray, rows: list[int]) -> np.ndarray:
    """A member's gap counts as no use, but a step in which none has a reading stays a gap."""
    total, seen = np.zeros(values.shape[1]), np.zeros(values.shape[1], bool)
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        part = values[rows[first : first + _ROWS_AT_ONCE]]
        total += np.nansum(part, axis=0, dtype=np.float64)
        seen |= ~np.isnan(part).all(axis=0)
    return np.where(seen, total, np.nan)
