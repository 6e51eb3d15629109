"""What the workloads are expected to need, learned from their past alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slackwater.core.fleet import Fleet
from slackwater.core.numerics import or_else
from slackwater.placement.plans.pods import as_pods, pod_rows, summed
from slackwater.placement.plans.question import Question
from slackwater.predictors.demand import sizing
from slackwater.predictors.demand.scenarios import follow_trends, scenario_weights, scenarios


def cpu_usage(fleet: Fleet) -> np.ndarray:
    """Workloads x steps; all gaps if the fleet has no CPU readings."""
    gaps = np.broadcast_to(np.float32("nan"), (len(fleet), fleet.steps))
    return fleet.series.get(sizing.usage_column("cpu", fleet.step_s), gaps)


def reported(usage: np.ndarray) -> np.ndarray:
    """Mask of the steps outside any outage of the monitoring; all, if there is no reading."""
    found = ~np.isnan(sizing.peak(usage.T))
    return found if found.any() else ~found


def with_kills_as_demand(fleet: Fleet) -> Fleet:
    """Without its `oom` column: a workload killed for lack of memory wanted at least its limit."""
    series = dict(fleet.series)
    kills = series.pop("oom", None)
    if kills is not None and "memory_max" in series and (kills > 0).any():
        rows = np.flatnonzero((kills > 0).any(axis=1))
        wanted = np.where(kills[rows] > 0, fleet.take(rows).by_step("memory_limit"), np.nan)
        series["memory_max"] = series["memory_max"].copy()
        series["memory_max"][rows] = np.fmax(series["memory_max"][rows], wanted)
    return replace(fleet, series=series)


def _memory_peak(fleet: Fleet) -> np.ndarray:
    if "memory_max" not in fleet.series:
        return np.full(len(fleet), np.nan)
    return sizing.peak(fleet["memory_max"]).astype(float)


@dataclass(frozen=True, eq=False)
class Demand:
    """The workloads to place; in Kubernetes, the pods. `requests` has NaN where one has none."""

    fleet: Fleet
    horizon_s: int
    memory_held: bool
    requests: dict[str, np.ndarray]
    memory_peak: np.ndarray

    @classmethod
    def of(cls, fleet: Fleet, question: Question) -> "Demand":
        given, pods = question.requests(fleet) if question.requests else {}, pod_rows(fleet.names)
        requests = {}
        for resource in ("cpu", "memory"):
            request = given.get(resource, fleet.request(resource))
            requests[resource] = summed(np.where(request > 0, request, np.nan), pods)
        memory_peak = summed(_memory_peak(fleet), pods)
        return cls(as_pods(fleet), question.horizon_s, question.memory_held, requests, memory_peak)

    def __len__(self) -> int:
        return len(self.fleet)

    def take(self, rows: np.ndarray) -> "Demand":
        requests = {resource: request[rows] for resource, request in self.requests.items()}
        peaks = self.memory_peak[rows]
        return replace(self, fleet=self.fleet.take(rows), requests=requests, memory_peak=peaks)

    @property
    def step_s(self) -> int:
        return self.fleet.step_s

    @property
    def usage(self) -> np.ndarray:
        """CPU readings, workloads x steps, with NaN in the gaps."""
        return cpu_usage(self.fleet)

    @cached_property
    def cpu_peak(self) -> np.ndarray:
        return sizing.peak(self.usage)

    @cached_property
    def too_new(self) -> np.ndarray:
        return self.fleet.too_new()

    @property
    def unknown(self) -> np.ndarray:
        """Mask of the workloads whose CPU use cannot be learned; they count at `cpu_reserve`."""
        return self.too_new | np.isnan(self.cpu_peak)

    @property
    def cpu_request(self) -> np.ndarray:
        """The peak stands in for a missing request."""
        return or_else(or_else(self.requests["cpu"], self.cpu_peak), 0).astype(float)

    @property
    def cpu_reserve(self) -> np.ndarray:
        """The full request, or the P95 of a workload that already uses more than it asked for."""
        reserve = self.cpu_request
        rows = np.flatnonzero(self.unknown)
        reserve[rows] = np.fmax(reserve[rows], sizing.percentile(self.usage[rows]))
        return reserve

    @property
    def cpu_ceiling(self) -> np.ndarray:
        """The most that each is expected ever to use: its request, if it has kept within it."""
        request = self.fleet.request("cpu")
        within = (np.nan_to_num(self.cpu_peak) <= request) & (request > 0)
        return np.where(within, request, np.inf)

    def memory(self, by_request: bool) -> np.ndarray:
        """The memory to set aside for each workload."""
        request = self.requests["memory"]
        size = sizing.memory_size(self.memory_peak, request, self.memory_held and not by_request)
        return np.nan_to_num(np.where(self.too_new, np.fmax(size, request), size))

    @cached_property
    def scenarios(self) -> np.ndarray:
        """Workloads x steps: each past step as it would be if it recurred within the horizon."""
        usage = scenarios(self.usage, self.step_s)
        follow_trends(usage, self.step_s, self.horizon_s, self.cpu_ceiling)
        usage[self.unknown] = self.cpu_reserve[self.unknown, None]
        return usage

    @cached_property
    def weights(self) -> np.ndarray:
        """How likely each scenario is."""
        weights = scenario_weights(self.fleet.steps, self.step_s)
        weights *= reported(self.usage)
        return weights / weights.sum()
