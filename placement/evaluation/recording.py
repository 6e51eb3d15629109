"""The parts of a trace that a replay draws on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.tables.inputs import HOSTS, MEASUREMENTS, WORKLOADS
from slackwater.core.times import seconds
from slackwater.core.trace import TraceInfo


@dataclass(frozen=True, eq=False)
class Recording:
    """The input tables, and the readings as a fleet. Any of them may be empty."""

    workloads: pl.DataFrame = field(default_factory=WORKLOADS.empty)
    fleet: Fleet | None = None
    hosts: pl.DataFrame = field(default_factory=HOSTS.empty)
    measurements: pl.DataFrame = field(default_factory=MEASUREMENTS.empty)
    info: TraceInfo = field(default_factory=TraceInfo)
    policy_weights: Mapping[str, np.ndarray] | None = None  # trained on readings up to `until_s`

    @property
    def jobs(self) -> pl.DataFrame:
        """The workloads that the source lists, not those known only from readings."""
        return self.workloads.filter(~pl.col("derived").fill_null(False))

    @property
    def end_s(self) -> float:
        latest = self.jobs.select(seconds(name).max() for name in ("submitted", "started", "ended"))
        ends = [*latest.row(0), self.fleet.end_s if self.fleet else None]
        return max(end_s for end_s in ends if end_s is not None)
