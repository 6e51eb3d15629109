"""What the policies that place by predicted CPU use have in common."""

from typing import Any, Literal

import numpy as np

from slackwater.placement.cluster.job import CPU, SLOTS, Job
from slackwater.placement.cluster.outlook import Rule
from slackwater.placement.policies.base import Placement, Subject

Fit = Literal["best", "worst"]
Size = np.ndarray | float
SIZE_ROUNDING = 1 + 1e-5  # sizes are float32


class Predicted(Placement):
    """A component has a size: a curve, or one number. A host's level must stay within its cores.

    The level is a summary, by default the maximum, of the sum of the sizes on the host. Single
    numbers are summed apart from curves, which makes short jobs cheap to place beside services.
    """

    uses: tuple[Subject, ...] = ("usage",)
    cpu_ratio = np.inf

    def __init__(self, fit: Fit = "worst") -> None:
        self.fit = fit

    def size(self, job: Job) -> Size:
        return self.view.predictions.scenarios(job)

    def summarise(self, curves: np.ndarray) -> np.ndarray:
        """Each row's level. Adding a constant to a row must add the same to its level."""
        return curves.max(axis=-1)

    def sized_by(self, job: Job, rule: Rule, *options: Any) -> Size:
        """One component's part of its row of `Outlook.sizes`, if the job has a history."""
        predictions = self.view.predictions
        row = predictions.row(job)
        if predictions.outlook is None or row is None:
            return predictions.cpu(job)
        return predictions.outlook.sizes(rule, *options)[row] / job.size

    def begin(self) -> None:
        self.cores = self.view.cluster.capacity[:, CPU].copy()
        self.flat = np.zeros(len(self.cores))
        self.curves = np.zeros((len(self.cores), 1), np.float32)
        self.curve_levels = np.zeros(len(self.cores))
        self._sizes: dict[Job, Size] = {}

    def size_of(self, job: Job) -> Size:
        if job not in self._sizes:
            self._keep(job, self.size(job))
        return self._sizes[job]

    def _keep(self, job: Job, size: Size) -> None:
        self._sizes[job] = size
        if isinstance(size, np.ndarray) and len(size) != self.curves.shape[1]:
            self.curves = np.zeros((len(self.cores), len(size)), np.float32)  # the first curve

    def placed(self, job: Job, host: int) -> None:
        self._add(host, self.size_of(job))

    def removed(self, job: Job, host: int) -> None:
        self._add(host, -self.size_of(job))

    def ended(self, job: Job) -> None:
        self._sizes.pop(job, None)

    def resize(self, sizes: dict[Job, Size]) -> None:
        """Take new sizes for some running jobs."""
        changed = set()
        for job, size in sizes.items():
            old = self.size_of(job)
            self._keep(job, size)
            for host in job.hosts:
                self._sum(host, -old)
                self._sum(host, size)
                changed.add(host)
        for host in changed:
            self.curves_changed(host)

    def _add(self, host: int, size: Size) -> None:
        self._sum(host, size)
        if isinstance(size, np.ndarray):
            self.curves_changed(host)

    def _sum(self, host: int, size: Size) -> None:
        if isinstance(size, np.ndarray):
            self.curves[host] += size
        else:
            self.flat[host] += size

    def curves_changed(self, host: int) -> None:
        self.curve_levels[host] = self.summarise(self.curves[host])

    def predicted_peak(self, hosts: np.ndarray) -> np.ndarray:
        return self.curve_levels[hosts] + self.flat[hosts]

    def load(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        size = self.size_of(job)
        if isinstance(size, np.ndarray):
            level = self.summarise(self.curves[hosts] + size) + self.flat[hosts]
        else:
            level = self.predicted_peak(hosts) + size
        return level / self.cores[hosts]

    def accepts(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        return self._within_limit(job, hosts, self.load(job, hosts))

    def _within_limit(self, job: Job, hosts: np.ndarray, load: np.ndarray) -> np.ndarray:
        within = load <= SIZE_ROUNDING
        if job.service or within.any():
            return within
        # A job that is expected to outgrow even an empty host would otherwise wait for ever.
        empty = self.view.cluster.used[hosts, SLOTS] == 0
        return empty & (job.demand[CPU] <= self.cores[hosts])

    def rank(self, job: Job, hosts: np.ndarray, load: np.ndarray) -> np.ndarray:
        """The score, given each host's load with the job on it."""
        return load if self.fit == "worst" else -load

    def choose(self, job: Job, hosts: np.ndarray) -> int | None:
        load = self.load(job, hosts)
        within = self._within_limit(job, hosts, load)
        hosts, load = hosts[within], load[within]
        return hosts[self.rank(job, hosts, load).argmin()] if len(hosts) else None


class OnScenarios(Predicted):
    """Its curves are the scenarios of history, which have `weights`. Without any there is one."""

    def begin(self) -> None:
        super().begin()
        outlook = self.view.predictions.outlook
        self.weights = outlook.weights if outlook else np.ones(1, np.float32)
        self.curves = np.zeros((len(self.cores), len(self.weights)), np.float32)
