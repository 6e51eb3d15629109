"""What a policy is told about the future."""

from typing import NamedTuple

from slackwater.core.units import DAY
from slackwater.placement.replay.job import Job
from slackwater.placement.replay.scenario import Scenario


class RunTime(NamedTuple):
    """Quantiles of a job's whole run time at speed 1, in seconds."""

    q50: float
    q90: float


class Predictions:
    """No predictions: only what users declare."""

    def run_time(self, job: Job) -> RunTime:
        """Fixed when the job is submitted."""
        limit_s = job.time_limit_s or DAY
        return RunTime(limit_s, limit_s)

    def submitted(self, job: Job) -> None: ...

    def started(self, job: Job) -> None: ...

    def ended(self, job: Job) -> None: ...


class PerfectPredictions(Predictions):
    """The future itself: the limit of what predictions can be worth."""

    def __init__(self, scenario: Scenario) -> None:
        self._run_s = scenario.jobs["run_s"].to_list()

    def run_time(self, job: Job) -> RunTime:
        return RunTime(self._run_s[job.index], self._run_s[job.index])
