"""The constants of rightsizing, and of the baselines that it is compared with."""

from dataclasses import dataclass
from typing import Annotated

from slackwater.core.parameters import Judged, T
from slackwater.core.units import DAY, MIB, MINUTE

Tuned = Annotated[T, "chosen on Bitbrains fastStorage and 177 VMs of Azure 2017"]
Krr = Annotated[T, "Robusta's KRR, simple strategy"]
Vpa = Annotated[T, "Kubernetes' VPA recommender"]


@dataclass(frozen=True)
class RightsizingParameters:
    # History
    recent_days: Krr[int] = 14
    min_readings: Judged[int] = 100
    min_days: Judged[int] = 3  # with a reading, of the recent ones
    folds: Judged[int] = 3

    # Amounts are rounded up to the first, and are at least the second.
    cpu_grain_and_floor: Krr[tuple[float, float]] = (0.001, 0.01)
    memory_grain_and_floor: Krr[tuple[float, float]] = (MIB, 100 * MIB)

    # CPU: half-lives in days, each with its share of the weight on the readings.
    half_lives: Tuned[tuple[tuple[float, float], ...]] = ((0.25, 0.25), (2.0, 0.75))
    min_replica_share: Judged[float] = 0.1  # of the readings of its unit's longest replica
    cushion: Tuned[float] = 0.04  # of its mean, and as much again shared out by the mean's root
    # However much of the total the floors take, the others get this quantile.
    min_cpu_quantile: Vpa[float] = 0.9

    # CPU's floors: levels kept up for so many hours of a day, and so far above the usual.
    spell_hours: Judged[tuple[int, int, int]] = (1, 4, 12)  # at a month's end; recurring; once
    stands_out: Judged[float] = 2.0
    recurring_days: Judged[tuple[int, ...]] = (7, 14, 28, 30, 31)
    month_end_days: Judged[int] = 3  # on either side
    share_of_p95: Judged[float] = 0.5

    # Growth: days to look back, each with the share of pairs of days that must show a rise.
    growth_windows: Judged[tuple[tuple[int, float], ...]] = ((14, 0.85), (7, 0.95), (4, 1.0))
    growth_days: Judged[int] = 30  # no request is cut below what it needs by then
    urgent_days: Judged[int] = 7  # and memory is raised to what it needs by then
    min_growth: Judged[float] = 0.15  # of its level, within growth_days

    # Memory: the margin of each method goes with a power.
    size_power: Tuned[float] = 0.4
    room_power: Tuned[float] = 0.25
    movement_power: Tuned[float] = 0.5
    movement_floor: Judged[float] = 0.02  # of the peak
    min_mean_margin: Tuned[float] = 0.06  # of the peaks, however much older peaks take
    size_days: Judged[int] = 3
    movement_days: Judged[int] = 8

    # The safety rules
    min_memory_margin: Judged[float] = 1.05
    margin_after_kill: Judged[float] = 1.25
    throttled: Judged[float] = 0.1  # share of periods, from which usage is only a lower bound
    cpu_limit_over_peak: Judged[float] = 2.0  # five-minute means hide bursts
    memory_limit_over_peak: Judged[float] = 1.25
    min_cpu_limit: Judged[float] = 0.5  # starting takes more than any mean shows
    idle_cores: Judged[float] = 0.001
    min_whole_steps: Judged[float] = 0.1  # share of its steps, under which its runs are brief
    # A controller seems autoscaled after so many moves each way that lasted so long.
    scalings: Judged[int] = 3
    scaled_for_s: Judged[int] = 30 * MINUTE
    # No smaller change is worth a restart.
    least_cpu_change: Judged[float] = 0.01
    least_memory_change: Judged[int] = 16 * MIB
    idle_gpu_share: Judged[float] = 0.05
    idle_gpu_s: Judged[int] = DAY

    # The baselines
    krr_cpu_quantile: Krr[float] = 0.95
    vpa_quantile: Vpa[float] = 0.9
    vpa_margin: Vpa[float] = 1.15
    vpa_days: Vpa[int] = 8
    vpa_bucket_growth: Vpa[float] = 0.05
    vpa_kill_factor: Vpa[float] = 1.2
    vpa_kill_bytes: Vpa[int] = 100 * MIB
    # The first bucket's width, the unit to which amounts are truncated, and a pod's minimum.
    vpa_cpu_scales: Vpa[tuple[float, float, float]] = (0.01, 0.001, 0.025)
    vpa_memory_scales: Vpa[tuple[float, float, float]] = (1e7, 1.0, 250.0 * MIB)
    vpa_normalised_scales: Judged[tuple[float, float, float]] = (1e-4, 1e-9, 0.0)


PARAMS = RightsizingParameters()
