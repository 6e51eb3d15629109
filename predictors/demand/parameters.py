"""The constants that steer forecasts of demand, and where each came from."""

from dataclasses import dataclass

from slackwater.core.units import DAY, HOUR, MINUTE


@dataclass(frozen=True)
class ScenarioParameters:
    """All were chosen on the Bitbrains and Azure fleets."""

    half_life_s: int = 7 * DAY
    recent_half_life_s: int = (
        12 * HOUR
    )  # a workload that has just changed level tends to stay there
    min_trend_days: int = 6
    trend_agreement: float = 0.85  # of the pairs of days, which must show a rise
    draws: int = 1024  # of each half of a sample; a small fleet can afford twice as many
    small_fleet: int = 400  # workloads; up to here a more thorough search costs little
    drift_s: int = 10 * MINUTE  # short cycles slip against each other
    related: float = 0.5  # correlation of hourly means, above which workloads are drawn together
    max_groups: int = 512


@dataclass(frozen=True)
class ArrivalParameters:
    # Of the fleet's demand, for a week. Chosen on the Helios, Alibaba 2025, KTH, CTC and Mira logs.
    margin: float = 0.07
    # A few weeks show few peaks, so a risk r is read off the history at r to this power. Likewise.
    tail_power: float = 1.5
    # The level is held for this many times the risk, which is more than one host may be overloaded.
    peak_share: float = 3.5
    busy_share_of_day: float = 0.05  # a judgement
    prior_survivors: int = 2  # added at every age, so that a few short lives settle nothing


SCENARIOS, ARRIVALS = ScenarioParameters(), ArrivalParameters()
