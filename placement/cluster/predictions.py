"""What a policy is told about the future."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from slackwater.core.units import DAY
from slackwater.placement.cluster.job import CPU, Job
from slackwater.placement.cluster.performance import Performance
from slackwater.predictors.demand.scenarios import DemandScenarios


class RunTime(NamedTuple):
    """Quantiles of a job's whole run time at speed 1, in seconds."""

    q50: float
    q90: float


class Predictions:
    """No predictions: only what users declare. Answers are fixed when a job is submitted."""

    demand: DemandScenarios | None = None
    performance: Performance | None = None
    policy_weights: Mapping[str, np.ndarray] | None = None

    def run_time(self, job: Job) -> RunTime:
        limit_s = job.time_limit_s or DAY
        return RunTime(limit_s, limit_s)

    def run_times(self, job: Job) -> np.ndarray:
        """Equally likely run times."""
        return np.array([self.run_time(job).q50])

    def cpu(self, job: Job) -> float:
        """Cores that one component stays under, for a job that has no scenarios."""
        return job.demand[CPU]

    def speed(self, job: Job, components: int) -> float:
        """Its speed with that many components, where all of them give 1."""
        curve = self.performance.curve(job) if self.performance else None
        return curve.speedup(components, job.size) if curve else components / job.size

    def row(self, job: Job) -> int | None:
        """A job's row in the scenarios of demand."""
        return self.demand.row_of.get(job.workload) if self.demand else None

    def submitted(self, job: Job) -> None: ...

    def started(self, job: Job) -> None: ...

    def ended(self, job: Job, now_s: float) -> None: ...
