"""Candidate periods from the FFT. Frequencies here are in cycles over the whole series."""

from functools import lru_cache

import numba
import numpy as np

from slackwater.features.periods.parameters import PARAMS

# These are compiled in, and were set as the tuned fields in `parameters.py` were.
# Power over the background at which a peak is a line. Noise passes it in one bin of 20,000.
LINE = 10.0
# A harmonic with this many times its neighbours' power is a period in its own right.
STANDS_OUT = 4.0
# What makes the sums of different numbers of harmonics comparable.
COMB_WEIGHTS = np.arange(1, 34) ** -0.5


class Spectrum:
    """A periodogram, and its `ratio` to a smooth background, so that any colour of noise is 1."""

    def __init__(self, series: np.ndarray, padding: int, taper: float) -> None:
        from scipy import fft

        size = fft.next_fast_len(padding * len(series), real=True)
        self.density = size / len(series)
        known = ~np.isnan(series)
        centred = np.where(known, series - series[known].mean(), 0) * _window(len(series), taper)
        self.power = np.abs(fft.rfft(centred.astype(np.float32), size)) ** 2 + np.float32(1e-12)
        self.ratio = _over_background(self.power, np.log(self.power), self.density)

    def fundamentals(self, lowest: float, highest: float, count: int) -> list[float]:
        """The frequencies that account for the strongest lines, strongest first."""
        peaks = _peaks(self.power, self.ratio, round(3 * self.density))
        peaks = peaks[peaks >= max(lowest, PARAMS.few_cycles) * self.density]
        peaks = peaks[np.argsort(-self.power[peaks])[: PARAMS.max_peaks]]
        peaks = peaks[self.power[peaks] > PARAMS.min_peak_power * self.power[peaks[:1]].sum()]
        scale = self.density
        found = _fundamentals(self.power, self.ratio, peaks, lowest * scale, scale)
        return [base / scale for base in found if base <= highest * scale][:count]

    def best_comb(self, lowest: float, highest: float, taken: list[float]) -> tuple[float, float]:
        """How far the best set of harmonics rises above the background, and its fundamental.

        The harmonics of the frequencies that are `taken` count for nothing.
        """
        ratio, scale = self.ratio.copy(), self.density
        for base in taken:
            if base > PARAMS.few_cycles:
                teeth = np.arange(base * scale, len(ratio), base * scale)
                near = np.add.outer(teeth, np.arange(-scale, scale + 1)).astype(int)
                ratio[np.minimum(near, len(ratio) - 1)] = 1
        best, score = _best_comb(ratio, lowest * scale, highest * scale)
        return score, best / scale

    def score(self, frequency: float) -> float:
        """A line's height in standard errors, marked down as the background is a guess."""
        return float(2 * self.ratio[round(frequency * self.density)]) ** 0.5 - PARAMS.line_discount

    def is_harmonic(self, frequency: float, base: float) -> bool:
        """Whether a line is just one of the overtones that give `base` its shape."""
        return _is_harmonic(self.power, frequency * self.density, base * self.density, self.density)


@lru_cache(maxsize=8)
def _window(steps: int, taper: float) -> np.ndarray:
    """Tukey's window: flat, with a cosine over `taper` of the series at each end."""
    edge = np.minimum(np.arange(steps) + 0.5, np.arange(steps)[::-1] + 0.5) / (taper * steps)
    return np.sin(np.pi / 2 * np.minimum(edge, 1)) ** 2


@numba.njit(cache=True)
def _over_background(power: np.ndarray, logs: np.ndarray, density: float) -> np.ndarray:
    """The background is a running geometric mean, which lines barely lift."""
    ratio, stride = np.empty(len(power)), int(2 * density)
    totals = np.zeros(len(power) + 1)
    for index in range(len(power)):
        totals[index + 1] = totals[index] + logs[index]
    for start in range(0, len(power), stride):
        reach = int(min(max(start / 2, 16 * density), 60 * density))
        first, stop = max(start - reach, 0), min(start + stride + reach, len(power))
        scale = np.exp(-(totals[stop] - totals[first]) / (stop - first) - np.euler_gamma)
        for index in range(start, min(start + stride, len(power))):
            ratio[index] = power[index] * scale
    return ratio


@numba.njit(cache=True)
def _peaks(power: np.ndarray, ratio: np.ndarray, reach: int) -> np.ndarray:
    """Where the lines are. One with a higher point within `reach` is taken for a side lobe."""
    peaks, count = np.empty(len(power), np.int64), 0
    for index in range(1, len(power) - 1):
        if ratio[index] > LINE:
            highest = True
            for near in range(max(index - reach, 0), min(index + reach + 1, len(power))):
                highest = highest and power[near] <= power[index]
            peaks[count] = index
            count += highest
    return peaks[:count]


@numba.njit(cache=True)
def _fundamentals(
    power: np.ndarray, ratio: np.ndarray, peaks: np.ndarray, lowest: float, density: float
) -> np.ndarray:
    found, count = np.empty(len(peaks)), 0
    for peak in peaks:
        line, new = _summit(power, peak), True
        for known in found[:count]:
            new = new and not _is_harmonic(power, line, known, density)
        if new:
            order = _order(power, ratio, line, int(line / lowest))
            found[count] = _sharpen(power, ratio, line, order, density)
            for known in found[:count]:
                new = new and abs(found[count] - known) > density
            count += new
    return found[:count]


@numba.njit(cache=True)
def _is_harmonic(power: np.ndarray, line: float, base: float, density: float) -> bool:
    order, last, rival = int(line / base + 0.5), len(power) - 1, 0.0
    if order < 1 or abs(line - order * base) > min(density / 2, base / 10):
        return False
    for other in range(max(order - 2, 1), order + 3):
        if other != order:
            rival = max(rival, power[min(int(other * base + 0.5), last)])
    return order == 1 or power[min(int(line + 0.5), last)] < STANDS_OUT * rival


@numba.njit(cache=True)
def _summit(power: np.ndarray, index: int) -> float:
    """The top of the peak on whose slope `index` lies, between bins."""
    while 1 < index < len(power) - 2 and max(power[index - 1], power[index + 1]) > power[index]:
        index += 1 if power[index + 1] > power[index - 1] else -1
    left, top, right = power[index - 1] ** 0.5, power[index] ** 0.5, power[index + 1] ** 0.5
    bend = 2 * top - left - right
    return index + ((right - left) / (2 * bend) if top > max(left, right) else 0.0)


@numba.njit(cache=True)
def _order(power: np.ndarray, ratio: np.ndarray, line: float, most: int) -> int:
    """Which harmonic a line is: the finest comb through it whose next teeth are lines like it."""
    for order in range(most, 1, -1):
        teeth = missing = 0
        for other in range(max(order - 3, 1), order + 4):
            index = int(line * other / order + 0.5)
            if other % order and index < len(power):
                teeth += 1
                trough = power[int(line * (other - 0.5) / order + 0.5)]
                least = max(power[int(line + 0.5)] / 6, 3 * trough)
                missing += ratio[index] < LINE / 2 or power[index] < least
        if teeth > 1 and missing <= teeth // 4:
            return order
    return 1


@numba.njit(cache=True)
def _sharpen(
    power: np.ndarray, ratio: np.ndarray, line: float, order: int, density: float
) -> float:
    """Least squares over the harmonics that lie where the estimate so far expects them."""
    base, weight = line / order, order**2 * min(ratio[int(line + 0.5)], 300.0)
    for other in range(1, min(int((len(power) - 2) / base), 64) + 1):
        index = min(max(int(other * base + 0.5), 1), len(power) - 2)
        if other != order and ratio[index] > LINE / 2:
            height, miss = min(ratio[index], 300.0), _summit(power, index) - other * base
            if abs(miss) < density * min(0.5, (1 / height + other**2 / weight) ** 0.5):
                weight += other**2 * height
                base += miss * other * height / weight
    return base


@numba.njit(cache=True)
def _best_comb(ratio: np.ndarray, lowest: float, highest: float) -> tuple[float, float]:
    best, best_score, base = lowest, -np.inf, lowest
    while base <= highest:
        total = 0.0
        for order in range(1, min(int((len(ratio) - 2) / base) + 1, len(COMB_WEIGHTS))):
            index = int(order * base)
            total += ratio[index] + (order * base - index) * (ratio[index + 1] - ratio[index]) - 1
            score = total * COMB_WEIGHTS[order]
            if score > best_score:
                best, best_score = base, score
        base += 0.2
    return best, best_score
