"""The constants that steer forecasts of demand, and where each came from."""

from dataclasses import dataclass
from typing import Annotated

from slackwater.core.parameters import Judged, T
from slackwater.core.units import DAY, HOUR, MINUTE

Fleets = Annotated[T, "chosen on Bitbrains fastStorage and 177 VMs of Azure 2017"]
JobLogs = Annotated[T, "chosen on the Helios, Alibaba 2025, KTH, CTC and Mira logs"]


@dataclass(frozen=True)
class ScenarioParameters:
    half_life_s: Fleets[int] = 7 * DAY
    # A workload that has just changed level tends to stay there.
    recent_half_life_s: Fleets[int] = 12 * HOUR
    min_trend_days: Fleets[int] = 6
    trend_agreement: Fleets[float] = 0.85  # of the pairs of days, which must show a rise
    draws: Fleets[int] = 1024  # of each half of a sample; a small fleet can afford twice as many
    small_fleet: Judged[int] = 400  # workloads; up to here a more thorough search costs little
    drift_s: Fleets[int] = 10 * MINUTE  # short cycles slip against each other
    # The correlation of hourly means, above which workloads are drawn together.
    related: Fleets[float] = 0.5
    max_groups: Judged[int] = 512


@dataclass(frozen=True)
class ArrivalParameters:
    margin: JobLogs[float] = 0.07  # of the fleet's demand, for a week
    # A few weeks show few peaks, so a risk r is read off the history at r to this power.
    tail_power: JobLogs[float] = 1.5
    # The level is held for this many times the risk, which is more than one host may be overloaded.
    peak_share: JobLogs[float] = 3.5
    busy_share_of_day: Judged[float] = 0.05
    # Added at every age, so that a few short lives settle nothing.
    prior_survivors: Judged[int] = 2


SCENARIOS, ARRIVALS = ScenarioParameters(), ArrivalParameters()
