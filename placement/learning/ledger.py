"""The true cost of each placement. It knows the future, so it feeds rewards and never features."""

import math

import numpy as np

from slackwater.core.units import HOUR
from slackwater.placement.cluster.job import Job
from slackwater.placement.evaluation.timeline import Grid
from slackwater.placement.learning.penalties import added_penalties
from slackwater.placement.policies.learned.features import Observing
from slackwater.placement.replay.simulation_input import SimulationInput


class Ledger(Observing):
    """Charges a component's whole stay when it is placed. `charged` sums the three penalties.

    The charges add up to the same as charging step by step, but fall on the decisions to blame.
    """

    def __init__(self, scenario: SimulationInput) -> None:
        super().__init__()
        jobs = scenario.jobs
        self._usage, self._run_s, self._flat = scenario.usage, jobs["run_s"], jobs["cpu_use"]
        submitted_s = jobs["submitted_s"].to_numpy()
        in_series = submitted_s.min(), submitted_s.max() + jobs["run_s"].to_numpy().sum()
        self.grid = Grid.over(scenario, *(scenario.window_s or in_series))

    def begin(self) -> None:
        super().begin()
        self._load = np.zeros((len(self.cores), self.grid.steps), np.float32)
        self._present = np.zeros(self._load.shape, np.int32)
        self._units = self.grid.step_s / HOUR / self.cores[:, None] ** [2, 1, 1]
        self.charged = np.zeros(3)
        self._waited_s = 0.0  # less the present time for each job that still waits

    def submitted(self, job: Job) -> None:
        self._waited_s -= job.submitted_s

    def started(self, job: Job) -> None:
        self._waited_s += 0 if job.service else self.view.now_s

    def waited_h(self) -> float:
        """The length of the queue, summed over time so far."""
        return (self._waited_s + self.view.queued * self.view.now_s) / HOUR

    def _stay(self, job: Job) -> tuple[np.ndarray, int]:
        """One component's use if the job starts now, and the step at which that begins."""
        grid, now_s, usage = self.grid, self.view.now_s, self._usage
        first, stop = (
            min(max(math.ceil((time_s - grid.start_s) / grid.step_s), 0), grid.steps)
            for time_s in (now_s, now_s + self._run_s[job.index])
        )
        if usage is None or usage.rows[job.index] < 0:
            return np.full(stop - first, self._flat[job.index], np.float32), first
        lag = usage.lag_steps(np.array([job.index]), np.array([now_s]))[0]
        column = int((grid.start_s - usage.start_s) // grid.step_s) + first - lag
        use = np.zeros(stop - first, np.float32)
        readings = usage.cpu[usage.rows[job.index], max(column, 0) : max(column + len(use), 0)]
        np.fmax(readings / job.size, 0, out=use[max(-column, 0) :][: len(readings)])
        return use, first

    def quote(self, job: Job) -> np.ndarray:
        """Hosts x penalties: what one more component would be charged on each."""
        return (
            added_penalties(self._load, self._present, self.cores, *self._stay(job)) * self._units
        )

    def placed(self, job: Job, host: int) -> None:
        super().placed(job, host)
        use, first = self._stay(job)
        self.charged += self._charge(host, use, first)
        self._book(host, use, first, 1)

    def removed(self, job: Job, host: int) -> None:
        super().removed(job, host)
        if job.waiting:  # the rest of it did not fit
            use, first = self._stay(job)
            self._book(host, use, first, -1)
            self.charged -= self._charge(host, use, first)

    def _charge(self, host: int, use: np.ndarray, first: int) -> np.ndarray:
        one = slice(host, host + 1)
        added = added_penalties(self._load[one], self._present[one], self.cores[one], use, first)
        return added[0] * self._units[host]

    def _book(self, host: int, use: np.ndarray, first: int, sign: int) -> None:
        self._load[host, first : first + len(use)] += sign * use
        self._present[host, first : first + len(use)] += sign
