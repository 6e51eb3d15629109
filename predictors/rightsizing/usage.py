"""One resource's history, with replicas grouped so that they are sized singly and alike."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from slackwater.core.fleet import TOO_NEW_S, Fleet
from slackwater.core.silence import Silence
from slackwater.core.units import DAY
from slackwater.predictors.demand.sizing import usage_column
from slackwater.predictors.rightsizing.parameters import PARAMS

GRAIN_AND_FLOOR = {"cpu": PARAMS.cpu_grain_and_floor, "memory": PARAMS.memory_grain_and_floor}
_NORMALISED_GRAIN = 1e-6


def daily_peaks(values: np.ndarray, steps_per_day: int) -> np.ndarray:
    """Rows x days, oldest first. Days are counted back from the end, so the first may be short."""
    starts = np.arange(values.shape[1], 0, -steps_per_day)[::-1] - steps_per_day
    return np.fmax.reduceat(values, np.maximum(starts, 0), axis=1)


@dataclass(frozen=True, eq=False)
class FleetUsage:
    """A *unit* is an owner, or a workload that has none. Sizes are arrays over units."""

    fleet: Fleet
    resource: str
    normalised: bool = False
    judged: Silence | None = None  # where that was done on a larger fleet

    def without_ended(self) -> "FleetUsage":
        """Without the units of which every workload has ended."""
        rows = (self.summed(self.silence.known) > 0)[self.unit]
        return replace(self, fleet=self.fleet.take(rows), judged=self.silence.take(rows))

    @property
    def values(self) -> np.ndarray:
        return self.fleet[usage_column(self.resource, self.fleet.step_s)]

    @property
    def recent(self) -> np.ndarray:
        return self.values[:, -PARAMS.recent_days * self.fleet.steps_per_day :]

    @cached_property
    def days(self) -> np.ndarray:
        """Workloads x days: the highest reading."""
        return daily_peaks(self.values, self.fleet.steps_per_day)

    def by_day(self) -> Iterator[np.ndarray]:
        """The readings of each of `days`."""
        per_day = self.fleet.steps_per_day
        for stop in range(self.fleet.steps, 0, -per_day)[::-1]:
            yield self.values[:, max(stop - per_day, 0) : stop]

    @cached_property
    def current(self) -> np.ndarray:
        """Each unit's request today."""
        return self.largest(np.where(self.silence.known, self.fleet.request(self.resource), np.nan))

    @cached_property
    def unit(self) -> np.ndarray:
        """The unit of each workload."""
        key = pl.struct(pl.col("owner").is_null().alias("alone"), pl.coalesce("owner", "workload"))
        return self.fleet.attributes.select(key.rank("dense") - 1).to_series().to_numpy()

    @cached_property
    def silence(self) -> Silence:
        return self.judged or Silence.of(self.fleet)

    @property
    def alive(self) -> np.ndarray:
        return self.silence.alive

    @cached_property
    def readings(self) -> np.ndarray:
        """Each workload's count of recent readings."""
        return np.count_nonzero(~np.isnan(self.recent), axis=1)

    @cached_property
    def age_s(self) -> np.ndarray:
        """Time since each unit's first reading, whichever replica gave it."""
        return self.largest(self.fleet.age_s())

    @cached_property
    def known(self) -> np.ndarray:
        """Mask of the units with enough history to be sized."""
        least = min(PARAMS.min_readings, TOO_NEW_S // self.fleet.step_s)
        days = (~np.isnan(self.largest(self.days[:, -PARAMS.recent_days :]))).sum(axis=1)
        read = (self.summed(self.readings) >= least) & (days >= PARAMS.min_days)
        return read & (self.age_s >= TOO_NEW_S)

    @cached_property
    def replicas(self) -> np.ndarray:
        """How many times each unit's size is reserved at most; 0 for those that cannot be sized."""
        return self.summed(self.silence.known) * self.known

    def largest(self, by_workload: np.ndarray) -> np.ndarray:
        result = np.full((self.unit.max(initial=0) + 1, *by_workload.shape[1:]), np.nan)
        np.fmax.at(result, self.unit, by_workload)
        return result

    def largest_typical(self, by_workload: np.ndarray) -> np.ndarray:
        """A replica that ran only briefly is mostly its start-up, and speaks for no other."""
        longest = self.largest(self.readings)[self.unit]
        typical = self.readings >= np.minimum(
            PARAMS.min_replica_share * longest, self.fleet.steps_per_day
        )
        return self.largest(np.where(typical, by_workload.T, np.nan).T)

    def summed(self, by_workload: np.ndarray) -> np.ndarray:
        result = np.zeros((self.unit.max(initial=0) + 1, *by_workload.shape[1:]))
        np.add.at(result, self.unit, by_workload)
        return result

    def total(self, sizes: np.ndarray) -> float:
        """What the sizes reserve, over all replicas."""
        return float(np.nansum(sizes * self.replicas))

    def rounded(self, sizes: np.ndarray) -> np.ndarray:
        """Up to whole millicores or MiB, and never next to nothing."""
        grain, floor = GRAIN_AND_FLOOR[self.resource]
        if self.normalised:
            grain = floor = _NORMALISED_GRAIN
        # Readings are float32, whose error must not count as one grain more.
        grains = np.ceil(np.asarray(sizes, float) / grain * (1 - 1e-7))
        return np.maximum(np.round(grains * grain, 6), floor)

    def at_kills(self, attribute: str) -> np.ndarray:
        """Workloads x days: the highest request or limit under which it ran out of memory.

        0 for a kill under none, and NaN for a day without a kill.
        """
        found = np.full(self.days.shape, np.nan)
        if "oom" in self.fleet and (rows := (self.fleet["oom"] > 0).any(axis=1)).any():
            killed = self.fleet.take(np.flatnonzero(rows))
            amounts = np.where(killed["oom"] > 0, np.nan_to_num(killed.by_step(attribute)), np.nan)
            found[rows] = daily_peaks(amounts, DAY // killed.step_s)
        return found

    @cached_property
    def demand(self) -> np.ndarray:
        """Workloads x days: peak memory. One that was killed wanted at least its limit."""
        return np.fmax(self.days, self.at_kills("memory_limit"))
