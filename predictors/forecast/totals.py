"""Forecasts for tenants and the fleet.

Members seldom peak at once, so their quantiles do not add up. Their readings do: each total is
summed step by step, and then forecast as a series of its own.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.settings.forecast import ForecastSettings
from slackwater.predictors.forecast.run import Forecast, forecast_fleet

FLEET, LARGE_TENANTS, TENANTS = "fleet", "large tenants", "tenants"
_ROWS_AT_ONCE = 256


def totals(fleet: Fleet, resource: str) -> tuple[Fleet, Fleet]:
    """The total of all workloads, past ones included, and that of each tenant, in order of name."""
    members = (
        fleet.attributes.with_row_index("row")
        .drop_nulls("tenant")
        .group_by("tenant")
        .agg(pl.col("row"))
        .sort("tenant")
    )

    def summed(names: list[str], groups: list) -> Fleet:
        values = np.array([_total(fleet[resource], rows) for rows in groups])
        series = {resource: values.reshape(len(names), fleet.steps)}
        return Fleet.of(series, start_s=fleet.start_s, step_s=fleet.step_s, names=names)

    by_tenant = summed(members["tenant"].to_list(), members["row"].to_list())
    return summed([FLEET], [list(range(len(fleet)))]), by_tenant


def forecast_totals(
    fleet: Fleet, resource: str, settings: ForecastSettings
) -> Iterator[tuple[str, Forecast]]:
    """The fleet, the largest tenants and the other tenants, each with a blend of its own."""
    whole, tenants = totals(fleet, resource)
    size = np.nansum(tenants[resource], axis=1) * tenants.alive()
    large = np.zeros(len(tenants), bool)
    large[np.argsort(-size, kind="stable")[: settings.large_tenants]] = True
    every_model = settings.candidates + settings.total_candidates
    for group, series, candidates in (
        (FLEET, whole, every_model),
        (LARGE_TENANTS, tenants.take(large), every_model),
        (TENANTS, tenants.take(~large), settings.candidates),
    ):
        if series.alive().any():
            options = {"candidates": candidates, "folds": settings.folds}
            yield group, forecast_fleet(series, resource, settings.hours, settings.model, **options)


def _total(values: np.ndarray, rows: list[int]) -> np.ndarray:
    """A member's gap counts as no use, but a step in which none has a reading stays a gap."""
    total, seen = np.zeros(values.shape[1]), np.zeros(values.shape[1], bool)
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        part = values[rows[first : first + _ROWS_AT_ONCE]]
        total += np.nansum(part, axis=0, dtype=np.float64)
        seen |= ~np.isnan(part).all(axis=0)
    return np.where(seen, total, np.nan)
