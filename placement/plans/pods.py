"""Kubernetes places pods, while a trace has a row for each of their containers."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.kubernetes import parse_container, pod_of


def pod_rows(names: np.ndarray) -> dict[str, list[int]]:
    """The rows of each pod. A workload that is not a container is a pod by itself."""
    rows = defaultdict(list)
    for row, name in enumerate(names):
        rows[pod_of(name)].append(row)
    return dict(rows)


def summed(values: np.ndarray, pods: dict[str, list[int]]) -> np.ndarray:
    """Each pod's total; NaN where none of its containers has a value."""
    if len(pods) == len(values):
        return values
    totals = np.empty((len(pods), *values.shape[1:]), values.dtype)
    for pod, rows in enumerate(pods.values()):
        mine = values[rows]
        totals[pod] = np.where(np.isnan(mine).all(axis=0), np.nan, np.nansum(mine, axis=0))
    return totals


def as_pods(fleet: Fleet) -> Fleet:
    """A row for each pod, whose owner is its controller. Only the latest attributes are kept."""
    pods = pod_rows(fleet.names)
    if list(pods) == fleet.names.tolist():
        return fleet
    first = fleet.attributes[[rows[0] for rows in pods.values()]]
    owners = [
        str(container.controller) if (container := parse_container(name)) else owner
        for name, owner in first.select("workload", "owner").iter_rows()
    ]
    latest = first.with_columns(
        workload=pl.Series(list(pods)),
        time_s=pl.lit(fleet.start_s, pl.Int64),
        owner=pl.Series(owners, dtype=pl.String),
        cpu_request=pl.Series(summed(fleet.request("cpu"), pods), nan_to_null=True),
    )
    return replace(
        fleet,
        names=np.array(list(pods), object),
        series={name: summed(values, pods) for name, values in fleet.series.items()},
        changes=latest.select(fleet.changes.columns),
    )
