"""The N-sigma peak predictor of "Take it to the limit" (Bashir et al., EuroSys 2021).

Unlike `n-sigma`, it needs no history: it watches the hosts while they run.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from slackwater.core.units import HOUR
from slackwater.placement.cluster.job import CPU, Job
from slackwater.placement.policies.placements._predicted import Fit, Predicted, Size
from slackwater.predictors.demand.sizing import SIGMAS, n_sigma

HISTORY_S = 10 * HOUR
WARM_UP_S = 2 * HOUR


class NSigmaLive(Predicted):
    """The mean plus `n` deviations of a host's last ten hours stays within its cores.

    That level never exceeds the summed requests. A workload counts at its request until it has
    two hours of readings. Histories are read again once an hour.
    """

    uses = ()

    def __init__(
        self, n: Annotated[float, Field(ge=0, le=100)] = SIGMAS, fit: Fit = "worst"
    ) -> None:
        super().__init__(fit)
        self.n = n

    def begin(self) -> None:
        super().begin()
        self._read_s = -np.inf

    def levels(self, curves: np.ndarray) -> np.ndarray:
        return n_sigma(curves, self.n)

    def size(self, job: Job) -> Size:
        return self._observed([job])[0] if self.view.has_readings(job) else job.demand[CPU]

    def _observed(self, jobs: list[Job]) -> list[Size]:
        usage = self.view.recent_cpu(jobs, HISTORY_S, self._read_s)
        warm = np.count_nonzero(~np.isnan(usage), axis=1) * HISTORY_S >= WARM_UP_S * usage.shape[1]
        usage = np.nan_to_num(usage)
        return [
            row / job.size if is_warm else job.demand[CPU]
            for job, row, is_warm in zip(jobs, usage, warm, strict=True)
        ]

    def _catch_up(self) -> None:
        view = self.view
        if view.now_s < self._read_s + HOUR:
            return
        self._read_s = view.now_s // HOUR * HOUR
        jobs = [job for job in view.running.values() if view.has_readings(job)]
        for job, size in zip(jobs, self._observed(jobs) if jobs else (), strict=True):
            self.add(job.hosts, -self.size_of(job))
            self.keep(job, size)
            self.add(job.hosts, size)

    def keep(self, job: Job, size: Size) -> None:
        super().keep(job, size)
        if isinstance(size, np.ndarray) and len(size) != self.curves.shape[1]:
            self.curves = np.zeros((len(self.cores), len(size)), np.float32)  # the first curve

    def predicted_peak(self, hosts: np.ndarray) -> np.ndarray:
        self._catch_up()
        return np.minimum(super().predicted_peak(hosts), self.view.cluster.used[hosts, CPU])

    def load(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        self._catch_up()
        requested = self.view.cluster.used[hosts, CPU] + job.demand[CPU]
        return np.minimum(super().load(job, hosts), requested / self.cores[hosts])


POLICY = NSigmaLive
