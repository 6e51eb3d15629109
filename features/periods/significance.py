"""Time-domain tests of a period: leave-one-out R^2 and a z-score. Periods are in steps."""

import math
from typing import NamedTuple

import numba
import numpy as np

from slackwater.features.periods.folding import (
    detrend,
    fold,
    running_totals,
    slot_count,
    slots_of,
)
from slackwater.features.periods.parameters import PARAMS


class Repetition(NamedTuple):
    """How well the other cycles predict each cycle, once the trend is removed."""

    variance: float  # of the part that cycles share
    loo_r2: float  # leave-one-out R^2: the share of a cycle's variance that the others explain
    autocorrelation: float
    profile: np.ndarray
    where: np.ndarray  # each step's slot in the profile

    def peak(self) -> float:
        """Where in the cycle it is highest, as a share, with the noise filtered out."""
        slots, harmonics = len(self.profile), np.fft.rfft(self.profile)
        noise = slots * max(self.profile.var() - self.variance, 0)
        kept = (np.abs(harmonics[1:]) ** 2 - 3 * noise).cumsum().argmax() + 2
        return (np.fft.irfft(harmonics[:kept], slots).argmax() + 0.5) / slots


def repetition(series: np.ndarray, period: float) -> Repetition:
    rest, slots = detrend(series, round(period)), slot_count(period, len(series))
    where = slots_of(len(series), period, slots, 0.0)
    variance, loo_r2, profile = _leave_one_out(fold(rest, where, slots))
    return Repetition(variance, loo_r2, _autocorrelation(rest, period), profile, where)


@numba.njit(cache=True)
def _leave_one_out(sums: np.ndarray) -> tuple[float, float, np.ndarray]:
    """Predicting each reading by the mean of the others in its slot has a closed form."""
    shared = predicted = actual = readings = 0.0
    profile = np.empty(sums.shape[1])
    for slot in range(len(profile)):
        count, total, squares = sums[0, slot], sums[1, slot], sums[2, slot]
        profile[slot] = total / max(count, 1.0)
        if count > 1:
            shared += (total**2 - squares) / (count - 1)
            predicted += ((count - 2) * total**2 + squares) / (count - 1) ** 2
            actual, readings = actual + squares, readings + count
    if shared <= 1e-12:
        return 0.0, 0.0, profile
    return shared / readings, shared**2 / (predicted * actual), profile


@numba.njit(cache=True)
def _autocorrelation(series: np.ndarray, lag: float) -> float:
    whole, part = int(lag), lag - int(lag)
    product = early = late = 0.0
    for step in range(len(series) - whole - 1):
        later = (1 - part) * series[step + whole] + part * series[step + whole + 1]
        if not np.isnan(series[step] + later):
            product += series[step] * later
            early += series[step] ** 2
            late += later**2
    return product / math.sqrt(early * late) if early * late > 0 else 0.0


def significance(series: np.ndarray, period: float, enough: float, parts: int = 1) -> float:
    """The z-score of the correlation between cycles, against a null hypothesis of none.

    First differences are compared, because those of a random walk or of red noise are nearly
    independent. What a cycle's `parts` have in common, as do the days of a week, is no evidence.
    The search over resolutions stops at one that is `enough`.
    """
    totals, best = running_totals(series), 0.0
    most = int(period / parts)
    for bins in sorted({parts * min(math.ceil(bins / parts), most) for bins in PARAMS.resolutions}):
        changes = _changes(totals, period / bins)
        best = max(best, _agreement(changes, bins, parts))
        # In finer bins, normalising would bring out faint short cycles that happen to fit.
        if best < enough and (bins <= PARAMS.max_normalized_bins or parts > 1):
            best = max(best, _agreement(normalize_variance(changes), bins, parts))
        if best >= enough:
            break
    return best


@numba.njit(cache=True, error_model="numpy")
def _changes(totals: np.ndarray, width: float) -> np.ndarray:
    """Differences between the means of successive bins, each `width` steps long."""
    changes = np.empty(int((len(totals) - 1) / width))
    first, before = 0, np.nan
    for index in range(len(changes)):
        stop = int((index + 1) * width + 0.5)
        mean = (totals[stop, 0] - totals[first, 0]) / (totals[stop, 1] - totals[first, 1])
        changes[index] = mean - before
        first, before = stop, mean
    return changes


@numba.njit(cache=True)
def normalize_variance(changes: np.ndarray) -> np.ndarray:
    """Changes over their local variance, so that bursts and level shifts count little."""
    total = count = 0.0
    for change in changes[:: 1 + len(changes) // 256]:
        if abs(change) > 1e-9:
            total += math.log(abs(change))
            count += 1
    usual = math.exp(2 * total / max(count, 1.0))
    weighted = np.empty(len(changes))
    for index in range(len(changes)):
        local_variance = usual
        for near in range(max(index - 1, 0), min(index + 2, len(changes))):
            if not np.isnan(changes[near]):
                local_variance += changes[near] ** 2 / 3
        weighted[index] = changes[index] / local_variance
    return weighted


@numba.njit(cache=True)
def _agreement(changes: np.ndarray, bins: int, parts: int) -> float:
    """The sum of products of changes in the same bin of different cycles, as a normal score.

    Its variance is taken from the products themselves, so a coincidence of two events scores
    about 1 however large they are.
    """
    changes, lost = detrend(changes, bins), 0.0
    if parts > 1:
        where = slots_of(len(changes), float(bins // parts), bins // parts, 0.0)
        common = fold(changes, where, bins // parts)
        for index in range(len(changes)):
            changes[index] -= common[1, where[index]] / max(common[0, where[index]], 1.0)
        # Taking out a mean leaves what remains negatively correlated, by a known amount.
        cycles = common[0].sum() / bins
        lost = max(cycles - 1, 0.0) / max(cycles * parts - 1, 1.0)
    sums = np.zeros((bins, 5))
    before, slot = 0.0, 0
    for change in changes:
        change = 0.0 if np.isnan(change) else change
        sums[slot, 0] += change
        sums[slot, 1] += change**2
        sums[slot, 2] += change**4
        sums[slot, 3] += change * before
        sums[slot, 4] += (change * before) ** 2
        before, slot = change, slot + 1 if slot + 1 < bins else 0
    products = variance = energy = 0.0
    for slot in range(bins):
        products += sums[slot, 0] ** 2 - sums[slot, 1]
        energy += sums[slot, 1]
        variance += 2 * (sums[slot, 1] ** 2 - sums[slot, 2])
        variance += 4 * max(sums[slot, 3] ** 2 - sums[slot, 4], 0.0)  # neighbours are correlated
    products += lost * energy
    if products <= 0 or variance <= 1e-12 * energy**2:
        return 0.0
    # The sum is skewed like a chi-square; Wilson and Hilferty's cube root makes it normal.
    spread = math.sqrt(variance) / energy
    return ((1 + products / energy) ** (1 / 3) - 1) * 3 / spread + spread / 3
