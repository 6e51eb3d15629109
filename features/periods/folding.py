"""Epoch folding: a series' cycles laid over each other. Periods here are in steps."""

import numba
import numpy as np

from slackwater.core.units import HOUR
from slackwater.features.periods.parameters import PARAMS


def block_means(values: np.ndarray, size: int) -> np.ndarray:
    """Means of each `size` steps on the last axis, NaN where all are. A short tail is dropped."""
    count = values.shape[-1] // size
    blocks = values[..., : count * size].reshape(*values.shape[:-1], count, size)
    known, ones = ~np.isnan(blocks), np.ones(size, values.dtype)
    with np.errstate(invalid="ignore"):
        return (np.where(known, blocks, 0) @ ones) / (known @ ones)


def hourly(values: np.ndarray, step_s: int) -> tuple[np.ndarray, int]:
    """Hourly means and their step; the values as they are if their step does not divide an hour."""
    return (values, step_s) if HOUR % step_s else (block_means(values, HOUR // step_s), HOUR)


def slot_count(period: float, steps: int) -> int:
    """A slot for each step of a cycle; more if the samples drift through it and can fill them."""
    if abs(period - round(period)) < 1e-9:
        return round(period)
    return max(int(period), min(PARAMS.fine_slots, steps // 16))


@numba.njit(cache=True)
def running_totals(series: np.ndarray) -> np.ndarray:
    """The sum and the number of the readings before each step."""
    totals = np.empty((len(series) + 1, 2))
    total = count = totals[0, 0] = totals[0, 1] = 0.0
    for step, value in enumerate(series):
        if not np.isnan(value):
            total += value
            count += 1
        totals[step + 1, 0], totals[step + 1, 1] = total, count
    return totals


@numba.njit(cache=True, error_model="numpy")
def detrend(series: np.ndarray, window: int) -> np.ndarray:
    """The series less its centred moving average, which keeps its full window at the ends."""
    totals, steps = running_totals(series), len(series)
    window = min(window, steps)
    rest = np.empty(steps)
    for step in range(steps):
        first = min(max(step - window // 2, 0), steps - window)
        count = totals[first + window, 1] - totals[first, 1]
        rest[step] = series[step] - (totals[first + window, 0] - totals[first, 0]) / count
    return rest


@numba.njit(cache=True)
def slots_of(steps: int, period: float, slots: int, offset: float) -> np.ndarray:
    """The slot of the cycle that holds the middle of each step, `offset` steps into a cycle."""
    where = np.empty(steps, np.int32)
    for step in range(steps):
        cycles = (step + offset + 0.5) * (1 / period)
        where[step] = min(int((cycles - np.floor(cycles)) * slots + 1e-6), slots - 1)
    return where


@numba.njit(cache=True)
def fold(series: np.ndarray, where: np.ndarray, slots: int) -> np.ndarray:
    """Each slot's number of readings, their sum and their sum of squares."""
    sums = np.zeros((3, slots))
    for step, value in enumerate(series):
        if not np.isnan(value):
            sums[0, where[step]] += 1
            sums[1, where[step]] += value
            sums[2, where[step]] += value * value
    return sums


def mean_square(series: np.ndarray) -> float:
    known = series[~np.isnan(series)]
    return float(known @ known) / max(len(known), 1)
