"""What the workloads are expected to need, learned from their past alone."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from slackwater.core.aggregates import total_size
from slackwater.core.fleet import Fleet
from slackwater.core.numerics import or_else
from slackwater.core.resources import DIVISIBLE
from slackwater.core.silence import Silence
from slackwater.core.units import DAY, HOUR
from slackwater.predictors.demand import sizing
from slackwater.predictors.demand.scenarios import (
    DemandScenarios,
    Models,
    follow_trends,
    scenario_weights,
    scenarios,
)
from slackwater.predictors.demand.sizes import (
    cpu_column,
    memory_to_reserve,
)
from slackwater.predictors.demand.spec import DemandSpec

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


class Newcomer(NamedTuple):
    """The usual one: the share of its request that it uses, its cores, and how long it stays."""

    used_share: float
    cpu: float
    life_s: float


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
    spec: DemandSpec
    margin: dict[str, float]
    newcomer: Newcomer
    models: Models | None = None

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
        return {name: self.sizes[f"{name}_request"].to_numpy() for name in DIVISIBLE}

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
        return memory_to_reserve(self.sizes, self.spec.memory_held and not by_request)

    @cached_property
    def scenarios(self) -> np.ndarray:
        """Workloads x steps: each past step as it would be if it recurred within the horizon."""
        usage = scenarios(self.usage, self.step_s)
        # The forecast of arrivals has its growth in it already.
        ceiling = np.where(self.learned, self.cpu_ceiling, 0)
        follow_trends(usage, self.step_s, self.spec.horizon_s, ceiling)
        usage[self.unknown] = self.cpu_reserve[self.unknown, None]
        return usage

    @cached_property
    def weights(self) -> np.ndarray:
        """How likely each scenario is."""
        weights = scenario_weights(self.usage.shape[1], self.step_s) * self.reported
        return weights / weights.sum()

    @cached_property
    def as_scenarios(self) -> DemandScenarios:
        """As policies see it. Placeholders and the parts of a job get names of their own."""
        own = self.named & (self.sizes["share"].to_numpy() == 1)
        names = [name if own[row] else f"{name} ({row})" for row, name in enumerate(self.names)]
        grid = self.end_s, self.step_s, self.spec.horizon_s
        arrays = self.usage, self.scenarios, self.weights, self.cpu_request
        return DemandScenarios(np.array(names, object), *arrays, *grid, self.models)
