"""One resource's readings, laid out by whole hours: all that a forecaster sees."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slackwater.core.fleet import Fleet
from slackwater.core.units import HOUR, MINUTE

FINEST_STEP_S = 5 * MINUTE


@dataclass(frozen=True, eq=False)
class History:
    """Series that start on a whole hour. A forecast's first hour is the one after `peaks` ends.

    `readings` is series x steps, with `per_hour` steps to an hour and NaN in the gaps. Its last
    hour may be incomplete. `request` is NaN where there is none. `tick` is the number of hours
    that one reading of the source covers, which is 1 unless the source is coarse.
    """

    readings: np.ndarray
    per_hour: int
    start_s: int
    request: np.ndarray
    tick: int = 1

    @classmethod
    def of(cls, fleet: Fleet, resource: str) -> "History":
        readings, step_s = fleet[f"{resource}_max"], max(fleet.step_s, FINEST_STEP_S)
        step_s = HOUR if HOUR % step_s else step_s
        start_s = fleet.start_s // HOUR * HOUR
        if (start_s, step_s) != (fleet.start_s, fleet.step_s):
            readings = _regrid(readings, fleet.start_s - start_s, fleet.step_s, step_s)
        request = fleet.request(resource)
        request = np.where(request > 0, request, np.nan).astype(np.float32)
        return cls(readings, HOUR // step_s, start_s, request, -(-fleet.step_s // HOUR))

    def __len__(self) -> int:
        return len(self.readings)

    @property
    def hours(self) -> int:
        return -(-self.readings.shape[1] // self.per_hour)

    @property
    def end_s(self) -> int:
        """The start of the first hour to forecast."""
        return self.start_s + self.hours * HOUR

    @property
    def unseen_steps(self) -> int:
        """Steps between the last reading and the first hour to forecast."""
        return -self.readings.shape[1] % self.per_hour

    @cached_property
    def peaks(self) -> np.ndarray:
        """Series x hours. An incomplete last hour has the peak of the last 60 minutes."""
        peaks = np.full((len(self), self.hours), np.nan, np.float32)
        for offset in range(self.per_hour):
            part = self.readings[:, offset :: self.per_hour]
            np.fmax(peaks[:, : part.shape[1]], part, out=peaks[:, : part.shape[1]])
        if self.unseen_steps:
            peaks[:, -1] = np.fmax.reduce(self.readings[:, -self.per_hour :], axis=1)
        return peaks

    @cached_property
    def highest(self) -> np.ndarray:
        """Each series' highest reading; NaN if it has none."""
        return np.fmax.reduce(self.peaks, axis=1)

    @cached_property
    def scale(self) -> np.ndarray:
        """What errors are a share of: the request, or the highest reading if that is more."""
        size = np.fmax(self.request, self.highest)
        return np.where(size > 0, size, 1)

    def take(self, rows: np.ndarray | slice | list[int]) -> "History":
        return replace(self, readings=self.readings[rows], request=self.request[rows])

    def hourly(self) -> "History":
        """The same history without the readings within each hour, which take most of the memory."""
        return replace(self, readings=self.peaks, per_hour=1)

    def latest(self, hours: int) -> np.ndarray:
        """The last `hours` peaks of every series, NaN before the start."""
        missing = max(hours - self.hours, 0)
        return np.pad(self.peaks[:, -hours:], ((0, 0), (missing, 0)), constant_values=np.nan)


def _regrid(readings: np.ndarray, offset_s: int, step_s: int, new_step_s: int) -> np.ndarray:
    """The highest reading that overlaps each step of a grid that starts `offset_s` earlier."""
    steps = readings.shape[1]
    edges = np.arange(0, offset_s + steps * step_s, new_step_s) - offset_s
    first, last = edges // step_s, (edges + new_step_s - 1) // step_s
    result = np.full((len(readings), len(edges)), np.nan, np.float32)
    for offset in range((last - first).max() + 1):
        np.fmax(
            result, readings[:, np.minimum(first + offset, last).clip(0, steps - 1)], out=result
        )
    result[:, last < 0] = np.nan
    return result
