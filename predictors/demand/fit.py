"""From a fleet's past to the demand that a plan must place."""

import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.silence import Silence
from slackwater.predictors.demand import lifetimes
from slackwater.predictors.demand.demand import (
    PLACEHOLDER,
    RESIDENT,
    TRANSIENT,
    Demand,
    Newcomer,
    cpu_usage,
    reported,
)
from slackwater.predictors.demand.placeholders import placeholders
from slackwater.predictors.demand.scenarios import Models
from slackwater.predictors.demand.sizes import pod_sizes, split_over_hosts, workload_sizes
from slackwater.predictors.demand.spec import DemandSpec


def fit_demand(past: Fleet, spec: DemandSpec, models: Models | None = None) -> Demand:
    past = past.take(past.steps_read() > 0)
    silence = Silence.of(past)
    fleet, sizes = silence.filled, workload_sizes(silence, spec)
    pod = sizes["pod"].to_numpy()
    # A container that has ended takes nothing from its pod.
    counted = silence.known | (np.bincount(pod, silence.known) == 0)[pod]
    pods = pod_sizes(sizes.filter(counted), fleet.take(counted))
    stays = silence.known & ~(spec.arrivals and lifetimes.transient(silence))
    transient = silence.known & (np.bincount(pod, stays) == 0)[pod]
    known, group = np.unique(pod[silence.known], return_inverse=True)
    roles = np.where(np.bincount(pod, stays)[known] > 0, RESIDENT, TRANSIENT)
    rows, share, margin = pods[known].with_columns(role=roles), np.ones(fleet.steps), {}
    if spec.arrivals and len(fleet):
        room = placeholders(silence, sizes, pods, transient, spec)
        unnamed = room.sizes.with_columns(role=pl.lit(PLACEHOLDER, pl.Int64))
        rows, share, margin = pl.concat([rows, unnamed]), room.share, room.margin
    rows = split_over_hosts(rows, spec)

    level = rows["cpu_mean"].to_numpy().astype(np.float32)[:, None]
    if fleet.stated.all():
        usage, seen = level, np.ones(1, bool)
    else:
        resident, stated = rows["role"].to_numpy() == RESIDENT, rows["stated"].to_numpy()
        usage, seen = np.empty((len(rows), fleet.steps), np.float32), reported(past)
        usage[~resident] = level[~resident] * share
        usage[resident & stated] = level[resident & stated]
        read = silence.known & ~transient & ~fleet.stated
        groups = np.unique(group[read[silence.known]], return_inverse=True)[1]
        usage[resident & ~stated] = cpu_usage(fleet.take(read), groups)
    return Demand(rows, usage, seen, silence, spec, margin, _newcomer(silence, sizes), models)


def _newcomer(silence: Silence, sizes: pl.DataFrame) -> Newcomer:
    """What earlier newcomers were like, or else all workloads, by the time that they were there."""
    (first, stop), fleet = silence.lives, silence.filled
    weights = fleet.steps_read() * (silence.arrived if silence.arrived.any() else 1)
    use, request = sizes["cpu_mean"].to_numpy(), np.nan_to_num(fleet.request("cpu"))
    asked, whole = weights * (request > 0), max(weights.sum(), 1)
    used_share = (asked @ use) / (asked @ request) if asked.any() else 1.0
    return Newcomer(
        used_share, weights @ use / whole, weights @ (stop - first) / whole * fleet.step_s
    )
