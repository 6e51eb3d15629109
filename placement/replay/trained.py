"""Our predictions: a predictor trained before the replay, and told of what happens in it."""

from typing import Any

import numpy as np

from slackwater.bundle.predictor import Predictor
from slackwater.placement.cluster.job import CPU, Job
from slackwater.placement.cluster.predictions import Predictions, RunTime
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.predictors.arrivals.answer import Answer
from slackwater.predictors.arrivals.estimate import Lifetime

AT_SUBMISSION = (
    *("workload", "tenant", "owner", "name", "category", "deployment", "nodes"),
    *("cpu_request", "memory_request", "gpu_request", "time_limit_s"),
)
AT_END = ("cpu_mean", "cpu_p95")
LEVELS = (np.arange(10) + 0.5) / 10


class TrainedPredictions(Predictions):
    """Where the predictor has no answer, what users declare stands."""

    def __init__(self, scenario: SimulationInput, predictor: Predictor) -> None:
        self._predictor = predictor
        known = [name for name in (*AT_SUBMISSION, *AT_END, "age_s") if name in scenario.jobs]
        self._rows = scenario.jobs.select(known).iter_rows(named=True)
        self._answers: dict[Job, tuple[Answer, Lifetime | None, dict[str, Any]]] = {}
        self._run_time: dict[Job, RunTime] = {}
        self._run_times: dict[Job, np.ndarray] = {}

    def submitted(self, job: Job) -> None:
        facts = next(self._rows)  # jobs are submitted in the order of their rows
        labels = {name: facts.pop(name, None) for name in AT_END}
        already_running = facts.pop("age_s", None)
        answer = self._predictor.predict(submitted=job.submitted_s, **facts)
        left = self._predictor.remaining(job.workload, job.submitted_s) if already_running else None
        self._answers[job] = answer, left, labels
        self._predictor.submitted(submitted=job.submitted_s, **facts)

    def started(self, job: Job) -> None:
        if self._answers[job][1] is None:
            self._predictor.started(job.workload, job.changed_s)

    def ended(self, job: Job, now_s: float) -> None:
        self._predictor.ended(job.workload, now_s, **self._answers.pop(job)[2])
        self._run_time.pop(job, None)
        self._run_times.pop(job, None)

    def _lifetime(self, job: Job) -> Lifetime | None:
        answer, left, _ = self._answers[job]
        return left or answer.lifetime

    def run_time(self, job: Job) -> RunTime:
        if job not in self._run_time:
            life = self._lifetime(job)
            self._run_time[job] = RunTime(life.q50, life.q90) if life else super().run_time(job)
        return self._run_time[job]

    def run_times(self, job: Job) -> np.ndarray:
        if job not in self._run_times:
            life = self._lifetime(job)
            quantiles = np.array([life.quantile(level) for level in LEVELS]) if life else None
            self._run_times[job] = super().run_times(job) if quantiles is None else quantiles
        return self._run_times[job]

    def cpu(self, job: Job) -> float:
        """The top of its P95 bucket. A service without history counts at its full request."""
        estimate = None if job.service else self._answers[job][0].cpu_p95
        return job.demand[CPU] * (estimate.upper_edge if estimate and estimate.reliable else 1)
