"""The three families of wave, each fitted to one period of several workloads at once."""

from collections.abc import Callable

import numba
import numpy as np

from slackwater.features.periods.folding import detrend, fold, slot_count, slots_of
from slackwater.features.periods.parameters import PARAMS


class Cycles:
    """One period on one grid. Each fit takes workloads x steps and gives each one's parameters."""

    def __init__(self, period_s: float, start_s: int, step_s: int, steps: int) -> None:
        self.period, self.offset = period_s / step_s, start_s % period_s / step_s
        self.slots = slot_count(self.period, steps)
        self.where = slots_of(steps, self.period, self.slots, self.offset)

    def _fold(self, series: np.ndarray) -> np.ndarray:
        return fold(detrend(series, round(self.period)), self.where, self.slots)

    def pulses(self, values: np.ndarray) -> list[np.ndarray]:
        return [_best_pulse(*self._fold(series)[:2]) for series in values]

    def harmonics(self, values: np.ndarray) -> list[np.ndarray]:
        return [self._harmonics(*self._fold(series)) for series in values]

    def _harmonics(self, count: np.ndarray, total: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """As many harmonics as Mallows' Cp allows."""
        profile = total / np.maximum(count, 1)
        most = min(PARAMS.max_harmonics, (int(self.period) - 1) // 2)
        to_middle = np.exp(-1j * np.pi * np.arange(1, most + 1) / self.slots)
        amplitudes = 2 / self.slots * np.fft.rfft(profile)[1 : most + 1] * to_middle
        noise = (squares.sum() - total @ profile) / max(count.sum() - self.slots, 1)
        gains = np.abs(amplitudes) ** 2 / 2 * count.sum() - 4 * noise
        kept = amplitudes[: gains.cumsum().argmax() + 1]
        return np.column_stack([kept.real, -kept.imag]).ravel()

    def seasons(self, values: np.ndarray) -> list[np.ndarray]:
        """statsmodels' classical decomposition, which needs whole slots and no gaps."""
        from statsmodels.tsa.seasonal import seasonal_decompose

        slots = min(int(self.period + 1e-9), PARAMS.max_seasonal_slots)
        middles = np.arange(values.shape[1]) + self.offset + 0.5
        cells = (middles * (slots / self.period) + 1e-6).astype(np.int32)
        count = max(int(cells[-1]) // slots + 1, 2) * slots
        table = np.column_stack([_gapless(fold(row, cells, count), slots) for row in values])
        seasons = seasonal_decompose(table, period=slots).seasonal[:slots]
        return list(seasons.reshape(slots, -1).T.copy())


FITS: dict[str, Callable[[Cycles, np.ndarray], list[np.ndarray]]] = {
    "pulse": Cycles.pulses,
    "harmonics": Cycles.harmonics,
    "seasonal": Cycles.seasons,
}


def _gapless(sums: np.ndarray, slots: int) -> np.ndarray:
    """Each cell's mean; an empty cell takes that of its slot in the other cycles."""
    count, total = sums[0].reshape(-1, slots), sums[1].reshape(-1, slots)
    overall = total.sum() / max(count.sum(), 1)
    seen = count.sum(axis=0)
    usual = np.where(seen > 0, total.sum(axis=0) / np.maximum(seen, 1), overall)
    return np.where(count > 0, total / np.maximum(count, 1), usual).ravel()


@numba.njit(cache=True)
def _best_pulse(count: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Least squares low, high, start and width.

    For given levels, the best pulse is the run of slots with most mass above their midpoint.
    Trying a range of midpoints finds it in linear time.
    """
    slots, readings, mass, lowest, highest = len(count), 0.0, 0.0, 0.0, 0.0
    for slot in range(slots):
        readings, mass = readings + count[slot], mass + total[slot]
        mean = total[slot] / max(count[slot], 1.0)
        lowest, highest = min(lowest, mean), max(highest, mean)
    best, best_gain = np.zeros(4), 0.0
    for trial in range(1, 24):
        midpoint = lowest + (highest - lowest) * trial / 24
        for sign in (1.0, -1.0):  # a pulse that wraps round the cycle's end is a dip that does not
            start, stop, inside, inside_mass = _heaviest_run(count, total, midpoint, sign)
            if 0 < inside < readings:
                level, other = inside_mass / inside, (mass - inside_mass) / (readings - inside)
                gain = (level - other) ** 2 * inside * (readings - inside)
                if gain > best_gain:
                    best_gain, best[0], best[1] = gain, min(level, other), max(level, other)
                    best[2] = (start if level > other else stop % slots) / slots
                    best[3] = (stop - start if level > other else slots - stop + start) / slots
    return best


@numba.njit(cache=True)
def _heaviest_run(
    count: np.ndarray, total: np.ndarray, midpoint: float, sign: float
) -> tuple[int, int, float, float]:
    """Kadane's scan: the run's start, stop, number of readings and their sum."""
    best, most, start, readings, mass = (0, 0, 0.0, 0.0), 0.0, 0, 0.0, 0.0
    for slot in range(len(count)):
        readings, mass = readings + count[slot], mass + total[slot]
        excess = sign * (mass - midpoint * readings)
        if excess <= 0:
            start, readings, mass = slot + 1, 0.0, 0.0
        elif excess > most:
            best, most = (start, slot + 1, readings, mass), excess
    return best
