"""Workloads that rise and fall together, and so cannot absorb each other's peaks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from slackwater.core.aggregates import total_use
from slackwater.core.backtest.splits import folds
from slackwater.core.fleet import Fleet
from slackwater.core.units import DAY, HOUR, WEEK
from slackwater.features.parameters import GROUPING
from slackwater.features.periods.folding import detrend, hourly

NO_GROUP = -1
BLOCK = 512


def _standardised_residuals(usage: np.ndarray, step_s: int) -> np.ndarray:
    """Hourly means about their trend, scaled so that a product of two rows is a correlation.

    Without the trend removed, unrelated workloads that drift would often correlate. A gap counts
    as zero, so workloads that overlap little correlate little.
    """
    usage, step_s = hourly(usage, step_s)
    window = max(GROUPING.trend_days * DAY // step_s, 7)
    residuals = np.zeros(usage.shape, np.float32)
    known = np.count_nonzero(~np.isnan(usage), axis=1)
    long_enough = np.flatnonzero(known >= min(GROUPING.min_hours, 4 * window))
    for first in range(0, len(long_enough), BLOCK):
        rows = long_enough[first : first + BLOCK]
        hours = usage[rows].astype(float)
        rest = np.array([detrend(series, window) for series in hours])
        deviation = np.nanstd(rest, axis=1, keepdims=True)
        varies = deviation[:, 0] > 1e-6 * np.abs(np.nanmean(hours, axis=1))
        rest = np.clip(rest[varies] / deviation[varies], -GROUPING.cap, GROUPING.cap)
        rest = np.nan_to_num(rest - np.nanmean(rest, axis=1, keepdims=True), copy=False)
        residuals[rows[varies]] = rest / np.linalg.norm(rest, axis=1, keepdims=True)
    return residuals


def find_groups(usage: np.ndarray, step_s: int) -> np.ndarray:
    """Each row's group, numbered from 0 by falling load, or NO_GROUP.

    The workload with most close neighbours gathers those that are still free, and so on. Every
    member is close to its hub, so groups cannot grow by chains.
    """
    residuals = _standardised_residuals(usage, step_s)
    neighbours = np.zeros(len(residuals), int)
    for first in range(0, len(residuals), BLOCK):
        close = residuals[first : first + BLOCK] @ residuals.T >= GROUPING.min_correlation
        neighbours[first : first + BLOCK] = close.sum(axis=1)
    groups = list(_stars(residuals, neighbours))
    groups.sort(key=lambda members: -np.nansum(usage[members]))
    numbers = np.full(len(residuals), NO_GROUP)
    for number, members in enumerate(groups):
        numbers[members] = number
    return numbers


def _stars(residuals: np.ndarray, neighbours: np.ndarray) -> Iterator[np.ndarray]:
    free = np.flatnonzero(neighbours > 1)
    free = free[np.argsort(-neighbours[free], kind="stable")]
    while len(free) > 1:
        left = np.ones(len(free), bool)
        correlations = residuals[free[:BLOCK]] @ residuals[free].T
        for hub, close in enumerate(correlations >= GROUPING.min_correlation):
            if left[hub]:
                members = free[close & left]
                left &= ~close
                if len(members) > 1:
                    yield members
        free = free[left]


def cohesion(usage: np.ndarray, step_s: int, numbers: np.ndarray) -> np.ndarray:
    """Each row's mean correlation with the others of its number; NaN where there is none."""
    residuals, result = (
        _standardised_residuals(usage, step_s).astype(float),
        np.full(len(usage), np.nan),
    )
    numbers = np.where(residuals.any(axis=1), numbers, NO_GROUP)
    for number in np.unique(numbers[numbers != NO_GROUP]):
        members = residuals[numbers == number]
        if len(members) > 1:
            others = members.sum(axis=0) - members
            result[numbers == number] = (members * others).sum(axis=1) / (len(members) - 1)
    return result


def by_hour(fleet: Fleet, resource: str) -> tuple[Fleet, float]:
    """Hourly means of the workloads that last long enough to be grouped, and everyone's sum."""
    step_s = fleet.step_s if HOUR % fleet.step_s else HOUR
    first, stop = fleet.spans()
    lasting = (stop - first) * fleet.step_s >= DAY
    rows, parts = np.flatnonzero(lasting), [np.zeros((0, -(-fleet.steps * fleet.step_s // step_s)))]
    if len(rows):
        blocks = np.array_split(rows, -(-len(rows) // BLOCK))
        parts = [hourly(fleet.take(block)[resource], fleet.step_s)[0] for block in blocks]
    hours = Fleet.of({resource: np.concatenate(parts)}, start_s=fleet.start_s, step_s=step_s)
    hours = replace(hours, names=fleet.names[rows], changes=fleet.take(rows).changes)
    brief = total_use(fleet, resource, ~lasting).sum() * fleet.step_s / step_s
    return hours, float(brief + np.nansum(hours.values[resource], dtype=float))


def describe_groups(fleet: Fleet, resource: str, whole_load: float | None = None) -> pl.DataFrame:
    """The `groups` table. Shares are of `whole_load`, by default this fleet's."""
    usage = fleet[resource]
    numbers, load = find_groups(usage, fleet.step_s), np.nansum(usage, axis=1, dtype=float)
    frame = pl.DataFrame(
        {
            "workload": pl.Series(fleet.names.tolist(), dtype=pl.String),
            "resource": resource,
            "group_id": numbers + 1,
            "correlation": cohesion(usage, fleet.step_s, numbers),
            "load_share": load / (whole_load or load.sum() or 1),
        }
    )
    return frame.filter(numbers != NO_GROUP).sort("group_id", "workload")


def backtest_groups(fleet: Fleet, resource: str) -> pl.DataFrame:
    """Rows of `scores`: how groups found before the last week correlate in it.

    The same workloads are also grouped by tenant, and all together, as one would without this.
    """
    rows = []
    for fold in folds(fleet, WEEK, count=1):
        found = find_groups(fold.past[resource], fleet.step_s)
        tenants = fold.past.attributes["tenant"].rank("dense").cast(pl.Int64).fill_null(NO_GROUP)
        groupings = {"groups": found, "tenant": tenants.to_numpy(), "fleet": np.zeros_like(found)}
        for model, numbers in groupings.items():
            later = cohesion(fold.future[resource], fleet.step_s, numbers)[found != NO_GROUP]
            if len(later := later[~np.isnan(later)]):
                rows.append({"model": model, "value": later.mean(), "count": len(later)})
    shared = {"task": "groups", "target": resource, "slice": "all", "metric": "correlation"}
    return pl.DataFrame([shared | row for row in rows])
