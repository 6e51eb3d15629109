"""From readings to the services of a scenario: workloads that come and go at recorded times."""

import numpy as np
import polars as pl

from slackwater.core.aggregates import highest
from slackwater.core.fleet import Fleet
from slackwater.core.numerics import or_else
from slackwater.core.silence import Silence
from slackwater.core.trace import TraceInfo
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.evaluation.jobs import that_fit
from slackwater.predictors.demand.sizing import memory_size


def services_from(fleet: Fleet, origin: int, info: TraceInfo) -> pl.DataFrame:
    """A row for each workload that is running at step `origin`, or has a reading after it.

    It stays until its last reading. Sizes are what was known when it arrived: its request, or
    else its peak before the replay, or else the median of the others' peaks.
    """
    past = fleet.window(0, origin)
    alive = Silence.of(past).alive
    first, stop = fleet.window(origin, fleet.steps).spans()
    replayed, first = alive | (stop > 0), np.where(alive, 0, first)
    stop = np.maximum(stop, first + 1)
    arrivals = pl.DataFrame(
        {
            "workload": pl.Series(fleet.names.tolist(), dtype=pl.String),
            "submitted_s": (past.end_s + first * fleet.step_s).astype(float),
            "run_s": ((stop - first) * fleet.step_s).astype(float),
        }
    )
    known = _known_on_arrival(arrivals, fleet)
    cpu_request, memory_request = (known[f"{r}_request"].to_numpy() for r in ("cpu", "memory"))
    cpu = or_else(cpu_request, _peaks(past, "cpu"))
    memory = memory_size(_peaks(past, "memory"), memory_request, info.memory_kind == "held")
    return known.with_columns(
        cpu=_or_median(cpu, first == 0),
        memory=_or_median(memory, first == 0),
        service=True,
        carried_over=first == 0,
    ).filter(pl.Series(replayed))


def _known_on_arrival(arrivals: pl.DataFrame, fleet: Fleet) -> pl.DataFrame:
    changes = fleet.changes.join(arrivals, on="workload", maintain_order="left")
    latest = (
        changes.filter(pl.col("time_s") <= pl.col("submitted_s"))
        .group_by("workload")
        .agg(pl.col("cpu_request", "memory_request", "tenant", "owner").drop_nulls().last())
    )
    return arrivals.join(latest, on="workload", how="left", maintain_order="left")


def _peaks(past: Fleet, resource: str) -> np.ndarray:
    return highest(past, f"{resource}_max" if f"{resource}_max" in past else resource)


def _or_median(sizes: np.ndarray, running: np.ndarray) -> np.ndarray:
    known = sizes[running & ~np.isnan(sizes)]
    return or_else(sizes, np.median(known) if len(known) else 0.0)


def services_that_fit(services: pl.DataFrame, hosts: Hosts) -> pl.DataFrame:
    """Without those for which no host has the memory or the label. CPU never keeps one out."""
    as_jobs = services.with_columns(cpu=0.0, gpu=0.0, core=1, elastic=0, spread=False)
    fitting = that_fit(as_jobs.with_columns(time_limit_s=0.0), hosts)
    return services.join(fitting, on="workload", how="semi", maintain_order="left")
