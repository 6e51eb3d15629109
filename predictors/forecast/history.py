"""One resource's readings, laid out by whole hours: all that a forecaster sees."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slackwater.core.fleet import Fleet
from slackwater.core.units import HOUR, MINUTE
from slackwater.predictors.forecast.target import STANDARD, Target

FINEST_STEP_S = 5 * MINUTE


@dataclass(frozen=True, eq=False)
class History:
    """Series that start on a whole hour. A forecast's first hour is the one after `hourly` ends.

    `readings` is series x steps, with `per_hour` steps to an hour and NaN in the gaps. Its last
    hour may be incomplete. `request` is NaN where there is none. `tick` is the number of hours
    that one reading of the source covers, which is 1 unless the source is coarse.
    """

    readings: np.ndarray
    per_hour: int
    start_s: int
    request: np.ndarray
    tick: int = 1
    target: Target = STANDARD

    @classmethod
    def of(cls, fleet: Fleet, resource: str, target: Target = STANDARD) -> "History":
        readings, step_s = fleet[target.column(resource)], max(fleet.step_s, FINEST_STEP_S)
        step_s = HOUR if HOUR % step_s else step_s
        start_s = fleet.start_s // HOUR * HOUR
        if (start_s, step_s) != (fleet.start_s, fleet.step_s):
            readings = _regrid(readings, fleet.start_s - start_s, fleet.step_s, step_s, target.of)
        request = fleet.request(resource)
        request = np.where(request > 0, request, np.nan).astype(np.float32)
        return cls(readings, HOUR // step_s, start_s, request, -(-fleet.step_s // HOUR), target)

    def __len__(self) -> int:
        return len(self.readings)

    @property
    def levels(self) -> np.ndarray:
        return self.target.levels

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
    def hourly(self) -> np.ndarray:
        """Series x hours: peaks or means. An incomplete last hour is the last 60 minutes."""
        if self.per_hour == 1:
            return self.readings
        steps = self.readings.shape[1]
        firsts = np.minimum(np.arange(0, steps, self.per_hour), steps - self.per_hour)
        return _reduce(self.readings, firsts, firsts + self.per_hour - 1, self.target.of)

    @cached_property
    def trailing(self) -> np.ndarray:
        """Series x hours: the peak or mean of the period that ends with each hour.

        This is what models forecast, so a day's peak is learnt from days' peaks. It is NaN until
        a series has been there for a whole period.
        """
        if self.target.period == 1:
            return self.hourly
        age = np.logical_or.accumulate(~np.isnan(self.hourly), axis=1).cumsum(axis=1)
        return np.where(age < self.target.period, np.nan, trailing(self.hourly, self.target))

    @property
    def periods(self) -> np.ndarray:
        """Series x whole periods from the start: what a forecast of these hours is scored on."""
        return trailing(self.hourly, self.target)[:, self.target.leads(self.hours)]

    @cached_property
    def highest(self) -> np.ndarray:
        """Each series' highest hour; NaN if it has none."""
        return np.fmax.reduce(self.hourly, axis=1)

    @cached_property
    def scale(self) -> np.ndarray:
        """What errors are a share of: the request, or the highest hour if that is more."""
        size = np.fmax(self.request, self.highest)
        return np.where(size > 0, size, 1)

    def take(self, rows: np.ndarray | slice | list[int]) -> "History":
        return replace(self, readings=self.readings[rows], request=self.request[rows])

    def compact(self) -> "History":
        """The same history without the readings within each hour, which take most of the memory."""
        return replace(self, readings=self.hourly, per_hour=1)

    def latest(self, hours: int) -> np.ndarray:
        """The last `hours` of `trailing`, NaN before the start."""
        missing = max(hours - self.hours, 0)
        return np.pad(self.trailing[:, -hours:], ((0, 0), (missing, 0)), constant_values=np.nan)


def trailing(hourly: np.ndarray, target: Target) -> np.ndarray:
    """The peak or mean of the known hours in the period that ends with each hour."""
    period, known = target.period, ~np.isnan(hourly)
    if period == 1:
        return hourly
    if target.of == "peak":
        peaks, span = hourly.copy(), 1
        while span < period:
            shift = min(span, period - span)
            peaks[:, shift:] = np.fmax(peaks[:, shift:], peaks[:, :-shift])
            span += shift
        return peaks
    sums, counts = np.nancumsum(hourly, axis=1, dtype=float), known.cumsum(axis=1)
    for running in (sums, counts):
        running[:, period:] -= running[:, :-period].copy()
    return (sums / np.where(counts, counts, np.nan)).astype(np.float32)


def _reduce(readings: np.ndarray, first: np.ndarray, last: np.ndarray, of: str) -> np.ndarray:
    """The peak or mean of the readings in each range of steps, both ends included."""
    result = np.full((len(readings), len(first)), np.nan if of == "peak" else 0, np.float32)
    counts = np.zeros(result.shape, np.float32)
    for offset in range((last - first).max() + 1):
        steps = first + offset
        part = readings.take(steps, axis=1, mode="clip")
        part[:, (steps < 0) | (steps > np.minimum(last, readings.shape[1] - 1))] = np.nan
        if of == "peak":
            np.fmax(result, part, out=result)
        else:
            counts += ~np.isnan(part)
            result += np.fmax(part, 0)
    return result if of == "peak" else result / np.where(counts, counts, np.nan)


def _regrid(
    readings: np.ndarray, offset_s: int, step_s: int, new_step_s: int, of: str
) -> np.ndarray:
    """The readings that overlap each step of a grid that starts `offset_s` earlier, as one."""
    edges = np.arange(0, offset_s + readings.shape[1] * step_s, new_step_s) - offset_s
    return _reduce(readings, edges // step_s, (edges + new_step_s - 1) // step_s, of)
