"""The whole fleet's use and requests, hour by hour."""

import numpy as np
import polars as pl

from slackwater.core.aggregates import total_use
from slackwater.core.fleet import Fleet
from slackwater.core.resources import RESOURCE_ORDER, RESOURCES
from slackwater.core.silence import Silence
from slackwater.core.units import HOUR


def step_totals(fleet: Fleet) -> pl.DataFrame:
    """Each step's totals over the workloads, which can be added up across shards."""
    fleet = Silence.of(fleet).filled
    seconds = fleet.start_s + fleet.step_s * np.arange(fleet.steps)
    frames = []
    for resource in sorted(RESOURCES.keys() & set(fleet.values)):
        there = np.where(np.isnan(fleet[resource]), 0, fleet.covered())
        requests = fleet.by_step(f"{resource}_request")
        totals = {
            "use": total_use(fleet, resource)[0],
            "requested": np.nansum(there * requests, axis=0, dtype=np.float64),
            "workloads": there.sum(axis=0, dtype=np.float64),
        }
        frames.append(pl.DataFrame({"time_s": seconds, "resource": resource, **totals}))
    return pl.concat(frames)


def hourly_load(totals: pl.DataFrame) -> pl.DataFrame:
    """The `fleet_load` table, from the step totals of every shard."""
    steps = totals.group_by("time_s", "resource").sum().filter(pl.col("workloads") > 0)
    hour = pl.from_epoch(pl.col("time_s") // HOUR * HOUR).dt.replace_time_zone("UTC")
    hours = steps.group_by(hour.alias("time"), "resource").agg(
        pl.col("requested", "workloads").mean(), mean=pl.mean("use"), peak=pl.max("use")
    )
    return hours.sort(RESOURCE_ORDER, "time")
