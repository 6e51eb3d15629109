"""Find every period of a series, from three samples to a week.

The FFT proposes; a period is kept if its cycles agree beyond chance, predict each other and
autocorrelate. Each one kept is subtracted before the next is tried.
"""

import math
from typing import NamedTuple

import numpy as np

from slackwater.core.progress import track
from slackwater.core.units import DAY, HOUR, WEEK
from slackwater.features.periods.folding import block_means, detrend, mean_square
from slackwater.features.periods.parameters import PARAMS
from slackwater.features.periods.significance import (
    Repetition,
    normalize_variance,
    repetition,
    significance,
)
from slackwater.features.periods.spectrum import Spectrum


class Period(NamedTuple):
    period_s: float
    strength: float
    phase: float  # where it peaks, as a share of a cycle that starts at the Unix epoch
    autocorrelation: float
    skill: float  # leave-one-out R^2
    cycles: float


def find_periods(values: np.ndarray, start_s: int, step_s: int) -> list[list[Period]]:
    """The periods, shortest first, of each row of `values` (workloads x steps, NaN in gaps)."""
    return [periods_of(series, start_s, step_s) for series in track(values, "Finding periods")]


def periods_of(series: np.ndarray, start_s: int, step_s: int) -> list[Period]:
    known = np.flatnonzero(~np.isnan(series))
    if len(known) < PARAMS.min_readings:
        return []
    readings = series[known].astype(float)
    level, spread = readings.mean(), readings.std()
    if spread <= 1e-6 * abs(level):
        return []
    scaled = (series[known[0] : known[-1] + 1].astype(float) - level) / spread
    return _Search(scaled, start_s + int(known[0]) * step_s, step_s).run()


class _Search:
    """The state of one series' search. Periods are in steps."""

    def __init__(self, series: np.ndarray, start_s: int, step_s: int) -> None:
        self.series = self.rest = series
        self.start_s, self.step_s, self.steps = start_s, step_s, len(series)
        self.day, self.week = DAY / step_s, WEEK / step_s
        # A little over a week, so that an estimate of one is not cut off.
        self.lowest = max(2.0, self.steps / (1.03 * self.week))
        self.found: dict[float, Repetition] = {}
        self.variances: dict[int, float] = {}
        self.fits: dict[float, Repetition] = {}  # of `rest`, until it changes

    def run(self) -> list[Period]:
        spectrum = Spectrum(self.series, padding=2, taper=0.1)
        lines = spectrum.fundamentals(self.lowest, self.steps / 2.99, PARAMS.max_lines)
        for frequency in _overtones_first(lines):
            if spectrum.is_harmonic(frequency, self.steps / self.day):
                self._try(self.day)  # before its overtones take it apart
            self._try(self._rounded(self.steps / frequency))
        # Over a few days, a cycle of 22 hours would pass for a day, so the search goes first.
        if self.steps >= PARAMS.few_cycles * self.day:
            self._try(self.day)
        self._search_slow_cycles()
        self._try(self.day)
        self._try(self.week)
        self._merge_harmonics(spectrum)
        return [self._describe(period) for period in sorted(self.found)]

    def _search_slow_cycles(self) -> None:
        """Look among the changes, where a level shift is one outlier and not a mass of power."""
        size = max(min(self.steps // 500, HOUR // self.step_s), self.steps // 2000, 1)
        span = (self.steps // size - 1) * size
        highest = min(4 * PARAMS.few_cycles, span / size / 3)
        for _ in range(PARAMS.max_slow_cycles):
            changes = np.diff(block_means(self.rest, size))
            if highest <= self.lowest or np.isnan(changes).all():
                return
            taken = [span / period for period in self.found]
            # Edges show in the raw changes, and smooth waves in the normalised ones.
            edges, waves = (
                Spectrum(view, 8, taper=0.02) for view in (changes, normalize_variance(changes))
            )
            combs = [view.best_comb(self.lowest, highest, taken) for view in (edges, waves)]
            for _, frequency in sorted(combs, reverse=True):
                score = waves.score(frequency) if len(changes) >= PARAMS.min_background else 0
                if self._try(self._rounded(self._polished(span / frequency)), score):
                    break
            else:
                return

    def _polished(self, period: float) -> float:
        if self._fit(period).loo_r2 < PARAMS.clean_r2:
            return period
        for drift in PARAMS.polishing_drifts:
            near = [self.steps / (self.steps / period + side) for side in (-drift, drift)]
            period = max(period, *near, key=lambda other: self._fit(other).loo_r2)
        return period

    def _rounded(self, period: float) -> float:
        """A whole week, day, hour or number of steps instead, if it repeats about as well."""
        period, cycles = max(period, 3.0), self.steps / period
        rounds = [self.week, self.day]
        if cycles > 2 * PARAMS.few_cycles:
            hours = max(round(period * self.step_s / HOUR), 1)
            rounds += [hours * HOUR / self.step_s, float(round(period))]
        for other in rounds:
            drift = abs(self.steps / other - cycles)
            if drift < PARAMS.negligible_drift or (
                drift < PARAMS.max_rounding_drift
                and self._fit(other).variance > PARAMS.rounded_variance * self._fit(period).variance
            ):
                return other
        return period

    def _fit(self, period: float) -> Repetition:
        if period not in self.fits:
            self.fits[period] = repetition(self.rest, period)
        return self.fits[period]

    def _try(self, period: float, line_score: float = 0.0) -> bool:
        """Keep and subtract the period if it is confirmed, in time or by `line_score`."""
        cycles = self.steps / period
        if period < 3 or cycles < 2:
            return False
        if any(abs(self.steps / other - cycles) < max(1, cycles / 50) for other in self.found):
            return False
        rest, fit, shortest = self.rest, self._fit(period), min(self.found, default=np.inf)
        calendar = period in (self.day, self.week)
        if self._is_strong(period, fit) and not calendar and period > 4 * shortest:
            # A short cycle that drifts is never wholly subtracted, and beats with longer ones.
            rest = rest - detrend(rest, round(shortest))
            fit = repetition(rest, period)
        if not self._is_strong(period, fit):
            return False
        needed = self._score_needed(period, fit.loo_r2)
        parts = WEEK // DAY if period == self.week else 1
        if line_score < needed and significance(rest, period, needed, parts) < needed:
            return False
        self._keep(period)
        return True

    def _score_needed(self, period: float, loo_r2: float) -> float:
        """The z-score to reach: higher after a wider search, and lower for a day or a week."""
        if period not in (self.day, self.week):
            log_cycles = math.log(self.steps / period)
            needed = PARAMS.searched_z + PARAMS.searched_z_per_log_cycles * log_cycles
            return min(needed, PARAMS.max_searched_z) - PARAMS.z_per_r2 * loo_r2
        # Without a search, a near-perfect repeat is no accident, even if there is only one.
        after_day = period == self.week and self.day in self.found
        needed = PARAMS.week_after_day_z if after_day else PARAMS.calendar_z
        return max(needed - PARAMS.z_per_r2 * math.atanh(min(loo_r2, 0.99)), PARAMS.min_calendar_z)

    def _is_strong(self, period: float, fit: Repetition) -> bool:
        if fit.autocorrelation <= 0 or fit.variance <= 0:
            return False
        strength, cycles = self._strength(period, fit), self.steps / period
        if period == self.week and self.day in self.found:
            left = 1 - self._strength(self.day, self.found[self.day])
            return strength >= PARAMS.min_strength * max(left, PARAMS.min_left_by_day)
        # A cycle that swells or fades has weak side bands, which are not periods.
        near = [
            other for other in self.found if abs(self.steps / other - cycles) < min(3, cycles / 5)
        ]
        strongest = max((self._strength(p, self.found[p]) for p in near), default=0)
        return strength >= max(PARAMS.min_strength, strongest / PARAMS.side_band_ratio)

    def _keep(self, period: float) -> None:
        fit = self.found[period] = self._fit(period)
        self.rest, self.fits = self.rest - fit.profile.take(fit.where), {}

    def _strength(self, period: float, fit: Repetition) -> float:
        """The cycle's share of the variance about the trend, which is nothing faster than a day."""
        window = round(max(period, self.day))
        if window not in self.variances:
            self.variances[window] = mean_square(detrend(self.series, window))
        return min(fit.variance / max(self.variances[window], 1e-9), 1.0)

    def _merge_harmonics(self, spectrum: Spectrum) -> None:
        """Hand back to a longer period the overtones that were found before it."""
        own = [
            period
            for period in sorted(self.found)
            if period == self.day
            or not any(
                spectrum.is_harmonic(self.steps / period, self.steps / longer)
                for longer in self.found
                if longer > period
            )
        ]
        if len(own) < len(self.found):
            self.found, self.rest, self.fits = {}, self.series, {}
            for period in own:
                self._keep(period)

    def _describe(self, period: float) -> Period:
        fit, period_s = self.found[period], round(period * self.step_s, 6)
        return Period(
            period_s,
            float(self._strength(period, fit)),
            float((self.start_s / period_s + fit.peak()) % 1),
            fit.autocorrelation,
            fit.loo_r2,
            self.steps / period,
        )


def _overtones_first(frequencies: list[float]) -> list[float]:
    """The same order, but an hour goes before the day whose cycle would swallow it."""
    ordered: list[float] = []
    for base in frequencies:
        # The base is not exact enough to say which high frequencies are its multiples.
        multiples = [f for f in frequencies if f > 20 * base or abs(math.remainder(f, base)) < 0.5]
        ordered += [f for f in sorted(multiples, reverse=True) if f not in ordered]
    return ordered
