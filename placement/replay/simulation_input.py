"""Everything that a replay is given, the future included."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.readings import Readings
from slackwater.placement.cluster.view import Costs
from slackwater.placement.replay.speeds import Speeds

AUDITS = 25

# Columns of a scenario's jobs, with their defaults. Resources are for one component.
_DEFAULTS: dict[str, tuple[Any, type[pl.DataType]]] = {
    "submitted_s": (0, pl.Float64),
    "run_s": (None, pl.Float64),  # at speed 1
    "cpu": (1, pl.Float64),
    "memory": (0, pl.Float64),
    "gpu": (0, pl.Float64),
    "core": (1, pl.Int64),
    "elastic": (0, pl.Int64),
    "spread": (False, pl.Boolean),
    "service": (False, pl.Boolean),
    "tenant": ("", pl.String),
    "name": (None, pl.String),
    "category": (None, pl.String),
    "allowed": (None, pl.String),
    "time_limit_s": (None, pl.Float64),
    "target": (None, pl.Float64),
    "qos": (None, pl.String),
    "account": (None, pl.String),
    "cpu_use": (None, pl.Float64),  # where there are no readings; the request by default
    "recorded_s": (None, pl.Float64),  # see Readings
    "scored": (True, pl.Boolean),  # false in the warm-up
    "stretch": (None, pl.Int64),  # the part of the trace in which it is compared
}
_SHOWN = [
    "workload",
    "submitted_s",
    "core",
    "elastic",
    "spread",
    "service",
    "tenant",
    "name",
    "category",
    "time_limit_s",
    "target",
    "qos",
    "account",
]


@dataclass(frozen=True, eq=False)
class SimulationInput:
    """`jobs` is in order of arrival; a job's row number is its `Job.index`.

    `fleet` has the CPU readings of the jobs that it names. Hosts are scored during `window_s`,
    by default from the first arrival to the last end.
    """

    jobs: pl.DataFrame
    hosts: Hosts
    speeds: Speeds = field(default_factory=Speeds)
    fleet: Fleet | None = None
    window_s: tuple[float, float] | None = None
    costs: Costs = field(default_factory=Costs)

    @classmethod
    def of(
        cls, jobs: pl.DataFrame | Mapping[str, Any], hosts: Hosts, **rest: Any
    ) -> "SimulationInput":
        """From any of the columns, of which only `run_s` is needed. Others are kept."""
        frame = pl.DataFrame(jobs, strict=False)
        if "workload" not in frame:
            frame = frame.with_columns(workload=pl.format("job-{}", pl.int_range(pl.len())))
        filled = {
            name: pl.coalesce(name if name in frame else None, pl.lit(default, kind)).cast(kind)
            for name, (default, kind) in _DEFAULTS.items()
        }
        frame = frame.with_columns(**filled).sort("submitted_s", maintain_order=True)
        return cls(frame.with_columns(cpu_use=pl.coalesce("cpu_use", "cpu")), hosts, **rest)

    @cached_property
    def usage(self) -> Readings | None:
        return Readings(self.fleet, self.jobs) if self.fleet else None

    def replayed_readings(self) -> Fleet:
        """The readings from the first arrival on."""
        assert self.fleet is not None
        first = (self.jobs["submitted_s"][0] - self.fleet.start_s) // self.fleet.step_s
        return self.fleet.window(int(first), self.fleet.steps)

    def audit_times(self) -> list[float]:
        """Moments at which a policy's predicted peaks are noted, to be held against readings."""
        if not self.fleet or self.window_s is None:
            return []
        step_s = self.fleet.step_s
        steps = np.linspace(*self.window_s, AUDITS, endpoint=False) / step_s
        return [
            time_s for time_s in np.unique(np.ceil(steps)) * step_s if time_s < self.window_s[1]
        ]

    def demands(self) -> np.ndarray:
        """Jobs x resources, for one component."""
        return self.jobs.select("cpu", "memory", "gpu", slots=1.0).to_numpy(
            order="c", writable=True
        )

    def arrivals(self) -> Iterator[Job]:
        """Jobs are made as they are needed, so that only those in the system take memory."""
        masks = map(self.hosts.mask, self.jobs["allowed"])
        return map(Job, count(), self.demands(), masks, *self.jobs.select(_SHOWN))
