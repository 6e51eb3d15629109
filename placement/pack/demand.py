"""What the workloads are expected to need, learned from their past alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from slackwater.core.aggregates import total_size
from slackwater.core.fleet import Fleet
from slackwater.core.numerics import or_else
from slackwater.core.silence import Silence
from slackwater.core.units import DAY, HOUR
from slackwater.placement.pack.placeholders import placeholders
from slackwater.placement.pack.sizes import (
    cpu_column,
    memory_to_reserve,
    pod_sizes,
    split_over_hosts,
    workload_sizes,
)
from slackwater.placement.pack.spec import PlanSpec
from slackwater.predictors.demand import lifetimes, sizing
from slackwater.predictors.demand.scenarios import follow_trends, scenario_weights, scenarios

# A resident stays, a transient workload will soon make way, and a placeholder is yet to come.
RESIDENT, TRANSIENT, PLACEHOLDER = range(3)


def cpu_usage(fleet: Fleet, groups: np.ndarray | None = None) -> np.ndarray:
    """Workloads x steps, or the sums of numbered groups of them; NaN where none has a reading."""
    column = cpu_column(fleet)
    groups = np.arange(len(fleet)) if groups is None else groups
    if column in fleet and np.array_equal(groups, np.arange(len(fleet))):
        return fleet[column]
    sums = np.full((groups.max(initial=-1) + 1, fleet.steps), np.nan, np.float32)
    if column in fleet:
        for group, usage in zip(groups, fleet[column], strict=True):
            sums[group] = np.where(np.isnan(usage), sums[group], np.fmax(sums[group], 0) + usage)
    return sums


def reported(fleet: Fleet) -> np.ndarray:
    """Mask of the steps outside any outage of the monitoring; all, if there is no reading."""
    found = total_size(fleet, ~fleet.stated) > 0
    return found if found.any() else ~found


@dataclass(frozen=True, eq=False)
class Demand:
    """What to place: known workloads, or in Kubernetes their pods, and placeholders for arrivals.

    `sizes` and `usage` have a row for each. `usage` is CPU by step, with NaN in the gaps; where a
    table states every size, one step stands for all. `margin` is the part of each resource
    that the placeholders hold beyond the forecast. `silence` is of the whole past.
    """

    sizes: pl.DataFrame
    usage: np.ndarray
    reported: np.ndarray
    silence: Silence
    horizon_s: int
    memory_held: bool
    margin: dict[str, float]

    @classmethod
    def of(cls, past: Fleet, spec: PlanSpec) -> "Demand":
        past = past.take(past.steps_read() > 0)
        silence = Silence.of(past)
        fleet, sizes = silence.filled, workload_sizes(silence, spec)
        pod = sizes["pod"].to_numpy()
        # A container that has ended takes nothing from its pod.
        counted = silence.known | (np.bincount(pod, silence.known) == 0)[pod]
        pods = pod_sizes(sizes.filter(counted), fleet.take(counted))
        stays = silence.known & ~(spec.arrivals and lifetimes.transient(silence))
        transient = silence.known & (np.bincount(pod, stays) == 0)[pod]
        known, group = np.unique(pod[silence.known], return_inverse=True)
        roles = np.where(np.bincount(pod, stays)[known] > 0, RESIDENT, TRANSIENT)
        rows, share, margin = pods[known].with_columns(role=roles), np.ones(fleet.steps), {}
        if spec.arrivals and len(fleet):
            room = placeholders(silence, sizes, pods, transient, spec)
            unnamed = room.sizes.with_columns(role=pl.lit(PLACEHOLDER, pl.Int64))
            rows, share, margin = pl.concat([rows, unnamed]), room.share, room.margin
        rows = split_over_hosts(rows, spec)

        level = rows["cpu_mean"].to_numpy().astype(np.float32)[:, None]
        if fleet.stated.all():
            usage, seen = level, np.ones(1, bool)
        else:
            resident, stated = rows["role"].to_numpy() == RESIDENT, rows["stated"].to_numpy()
            usage, seen = np.empty((len(rows), fleet.steps), np.float32), reported(past)
            usage[~resident] = level[~resident] * share
            usage[resident & stated] = level[resident & stated]
            read = silence.known & ~transient & ~fleet.stated
            groups = np.unique(group[read[silence.known]], return_inverse=True)[1]
            usage[resident & ~stated] = cpu_usage(fleet.take(read), groups)
        return cls(rows, usage, seen, silence, spec.horizon_s, spec.memory_held, margin)

    def __len__(self) -> int:
        return len(self.sizes)

    def take(self, rows: np.ndarray) -> "Demand":
        return replace(self, sizes=self.sizes[rows], usage=self.usage[rows])

    @property
    def step_s(self) -> int:
        return self.silence.filled.step_s

    @property
    def end_s(self) -> int:
        return self.silence.filled.end_s

    @property
    def start_s(self) -> int:
        """Of the first step of `usage`."""
        return self.end_s - self.usage.shape[1] * self.step_s

    @cached_property
    def hours(self) -> np.ndarray:
        """The hour of the day of each step of `usage`."""
        return (self.start_s + self.step_s * np.arange(self.usage.shape[1])) % DAY // HOUR

    @property
    def exact(self) -> bool:
        """Whether a table states every size, so that none can turn out larger."""
        return bool(self.silence.filled.stated.all())

    @cached_property
    def names(self) -> np.ndarray:
        """A placeholder has the name of the workload that it is like."""
        return np.array(self.sizes["name"].to_list(), object)

    @cached_property
    def roles(self) -> np.ndarray:
        return self.sizes["role"].to_numpy()

    @property
    def named(self) -> np.ndarray:
        """Mask of the workloads that exist."""
        return self.roles != PLACEHOLDER

    @cached_property
    def learned(self) -> np.ndarray:
        """Mask of the workloads that count by their own readings."""
        return (self.roles == RESIDENT) & ~self.sizes["stated"].to_numpy()

    @cached_property
    def requests(self) -> dict[str, np.ndarray]:
        """NaN where a workload has none."""
        return {name: self.sizes[f"{name}_request"].to_numpy() for name in ("cpu", "memory")}

    @cached_property
    def cpu_peak(self) -> np.ndarray:
        return sizing.peak(self.usage)

    @property
    def memory_peak(self) -> np.ndarray:
        return self.sizes["memory_peak"].to_numpy()

    @cached_property
    def too_new(self) -> np.ndarray:
        return self.learned & self.sizes["too_new"].to_numpy()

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
        request = self.sizes["own_cpu_request"].to_numpy()
        within = (np.nan_to_num(self.cpu_peak) <= request) & (request > 0)
        return np.where(self.sizes["stated"], self.cpu_peak, np.where(within, request, np.inf))

    def memory(self, by_request: bool) -> np.ndarray:
        """The memory to set aside for each workload."""
        return memory_to_reserve(self.sizes, self.memory_held and not by_request)

    @cached_property
    def scenarios(self) -> np.ndarray:
        """Workloads x steps: each past step as it would be if it recurred within the horizon."""
        usage = scenarios(self.usage, self.step_s)
        # The forecast of arrivals has its growth in it already.
        ceiling = np.where(self.learned, self.cpu_ceiling, 0)
        follow_trends(usage, self.step_s, self.horizon_s, ceiling)
        usage[self.unknown] = self.cpu_reserve[self.unknown, None]
        return usage

    @cached_property
    def weights(self) -> np.ndarray:
        """How likely each scenario is."""
        weights = scenario_weights(self.usage.shape[1], self.step_s) * self.reported
        return weights / weights.sum()
