"""The constants of period detection and of the fitted shapes.

Those inside compiled loops stay in `spectrum.py`, because numba's cache would not notice a change
made here.
"""

from dataclasses import dataclass
from typing import Annotated

from slackwater.core.parameters import Judged, T

Tuned = Annotated[T, "set on synthetic waves added to Bitbrains, with Crane's series in view"]


@dataclass(frozen=True)
class PeriodParameters:
    # Candidates from the spectrum
    min_readings: Judged[int] = 12
    min_background: Tuned[int] = 60  # points that a spectrum needs for its background to be trusted
    few_cycles: Tuned[int] = 12  # with fewer, a line cannot be told from the slope of red noise
    max_peaks: Judged[int] = 200
    min_peak_power: Tuned[float] = 0.01  # of the strongest
    max_lines: Judged[int] = 6
    max_slow_cycles: Judged[int] = 2
    line_discount: Tuned[float] = 1.5  # off a line's z-score, as its background is an estimate

    # Refining a period. Drifts are in cycles over the whole series.
    clean_r2: Tuned[float] = 0.7  # above it, folding measures a period better than the spectrum
    polishing_drifts: Judged[tuple[float, ...]] = (0.1, 0.05, 0.02, 0.01, 0.005)
    negligible_drift: Tuned[float] = 0.03
    max_rounding_drift: Tuned[float] = 0.5
    rounded_variance: Tuned[float] = 0.97  # the share that a round period must keep

    # Confirming it
    min_strength: Tuned[float] = 0.02  # share of the variance; for a week, of what the day leaves
    min_left_by_day: Tuned[float] = 0.25
    side_band_ratio: Tuned[int] = 3  # a close neighbour this many times weaker is a side band
    # Bins to a cycle: few suit a smooth wave in noise, and many suit sharp edges.
    resolutions: Tuned[tuple[int, ...]] = (6, 24, 96, 384)
    max_normalized_bins: Tuned[int] = 24
    calendar_z: Tuned[float] = 3.8
    week_after_day_z: Tuned[float] = 2.8
    min_calendar_z: Tuned[float] = 0.9
    searched_z: Tuned[float] = 3.2
    searched_z_per_log_cycles: Tuned[float] = 0.65
    max_searched_z: Tuned[float] = 6.0
    z_per_r2: Tuned[float] = 2.5  # few cycles could not score high without leave-one-out R^2

    # Shapes
    periodic_strength: Judged[float] = 0.2  # what a workload's periods must explain together
    held_out_share: Judged[float] = 0.25
    fine_slots: Judged[int] = 64  # in a cycle that is not whole steps, so that edges stay sharp
    max_harmonics: Judged[int] = 24
    max_seasonal_slots: Judged[int] = 336
    flat_quantile: Judged[float] = 0.95
    good_error: Annotated[float, "the abstract of Ahead of the Curve, IC2E 2025"] = 0.3

    interactive_strength: Judged[float] = 0.1  # of the daily cycle, in hourly means


PARAMS = PeriodParameters()
