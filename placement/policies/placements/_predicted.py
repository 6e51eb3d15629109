"""Placing arrivals one at a time by a footprint, as the packer places a whole fleet by it."""

from typing import Literal

import numpy as np

from slackwater.placement.cluster.job import CPU, SLOTS, Job
from slackwater.placement.policies import footprint
from slackwater.placement.policies.base import Placement, Subject
from slackwater.placement.policies.footprint import Footprint, host_costs, preference
from slackwater.predictors.demand.scenarios import DemandScenarios

Fit = Literal["best", "worst"]
Size = np.ndarray | float
SIZE_ROUNDING = 1 + 1e-5  # sizes are float32
_NO_HISTORY = Footprint(np.zeros((0, 1)), np.ones(1))


class Predicted(Placement):
    """A component's size is its row of the footprint, or one number if it has no history.

    A host's level, which follows from the summed sizes, must stay within its cores. Single numbers
    are summed apart from rows, which makes short jobs cheap to place beside services.
    """

    uses: tuple[Subject, ...] = ("usage",)
    cpu_ratio = np.inf

    def __init__(self, fit: Fit = "worst") -> None:
        self.choice = footprint.BEST_FIT if fit == "best" else footprint.WORST_FIT

    def footprint(self, demand: DemandScenarios) -> Footprint:
        return Footprint(demand.scenarios, demand.weights)

    def begin(self) -> None:
        key = repr([type(self), *(option for option in vars(self).items() if option[0] != "view")])
        self.model = _NO_HISTORY.cost_model()
        if demand := self.view.predictions.demand:
            self.model = demand.once(key, lambda: self.footprint(demand).cost_model())
        self.cores = self.view.cluster.capacity[:, CPU].copy()
        self.flat = np.zeros(len(self.cores))
        self.curves = np.zeros((len(self.cores), len(self.model.zeros)), np.float32)
        self.curve_levels = np.zeros(len(self.cores))
        self._sizes: dict[Job, Size] = {}

    def size(self, job: Job) -> Size:
        if (row := self.view.predictions.row(job)) is None:
            return self.view.predictions.cpu(job)
        size = self.model.columns[row] / np.float32(job.size)
        return size if len(size) > 1 else size.item()

    def levels(self, curves: np.ndarray) -> np.ndarray:
        """The cores that hosts with these summed rows need."""
        if not self.model.sizes:
            return curves.max(axis=1)
        return host_costs(self.model, curves, np.ones(len(curves), np.float32))

    def size_of(self, job: Job) -> Size:
        if job not in self._sizes:
            self.keep(job, self.size(job))
        return self._sizes[job]

    def keep(self, job: Job, size: Size) -> None:
        self._sizes[job] = size

    def placed(self, job: Job, host: int) -> None:
        self.add([host], self.size_of(job))

    def removed(self, job: Job, host: int) -> None:
        self.add([host], -self.size_of(job))

    def ended(self, job: Job) -> None:
        self._sizes.pop(job, None)

    def add(self, hosts: list[int], size: Size) -> None:
        for host in hosts:
            if isinstance(size, np.ndarray):
                self.curves[host] += size
                self.curve_levels[host] = self.levels(self.curves[host : host + 1])[0]
            else:
                self.flat[host] += size

    def predicted_peak(self, hosts: np.ndarray) -> np.ndarray:
        return self.curve_levels[hosts] + self.flat[hosts]

    def load(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        size = self.size_of(job)
        if isinstance(size, np.ndarray):
            level = self.levels(self.curves[hosts] + size) + self.flat[hosts]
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

    def choose(self, job: Job, hosts: np.ndarray) -> int | None:
        load = self.load(job, hosts)
        within = self._within_limit(job, hosts, load)
        hosts, load = hosts[within], load[within]
        before = self.predicted_peak(hosts) / self.cores[hosts]
        return hosts[preference(self.choice, before, load).argmin()] if len(hosts) else None
