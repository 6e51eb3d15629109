"""The thresholds by which silence is judged. Each is a judgement, tried on made-up fleets and on
the Bitbrains and SURF Lisa traces."""

from dataclasses import dataclass

from slackwater.core.parameters import Judged
from slackwater.core.units import DAY, HOUR, MINUTE, WEEK


@dataclass(frozen=True)
class SilenceParameters:
    history_s: Judged[int] = 5 * WEEK  # what every caller must see, to get the same answer
    slowest_cadence_s: Judged[int] = 6 * HOUR  # single readings further apart are separate runs
    max_missed_samples: Judged[int] = 2
    max_missed_scrapes_s: Judged[int] = 30 * MINUTE
    min_scraped_share: Judged[float] = 0.7  # with more short gaps, it is really switched off
    steady_share: Judged[float] = 0.75  # of the day before a silence
    max_outage_s: Judged[int] = 3 * DAY
    max_lone_outage_s: Judged[int] = DAY
    min_outage_workloads: Judged[int] = 3
    large_outage_share: Judged[float] = 0.25  # of the fleet
    min_ends: Judged[int] = 5  # after so many, ending is usual for workloads of that age
    turnover: Judged[float] = 0.1  # separate ends in a week, as a share of the older workloads
    cron_job_patience_s: Judged[int] = 2 * WEEK
    stray_share: Judged[float] = 0.001  # of all readings
    stragglers: Judged[float] = 0.1  # share of the fleet that cannot move the trace's end


SILENCE = SilenceParameters()


def grace_s(step_s: int) -> int:
    """A silence that is shorter than this proves nothing."""
    return max(HOUR, 2 * step_s)
