"""The thresholds by which silence is judged. Each is a judgement, tried on made-up fleets and on
the Bitbrains and SURF Lisa traces."""

from dataclasses import dataclass

from slackwater.core.units import DAY, HOUR, MINUTE, WEEK


@dataclass(frozen=True)
class SilenceParameters:
    history_s: int = 5 * WEEK  # what must be seen for every caller to get the same answer
    slowest_cadence_s: int = 6 * HOUR  # single readings further apart are separate runs
    max_missed_samples: int = 2
    max_missed_scrapes_s: int = 30 * MINUTE
    min_scraped_share: float = 0.7  # with more short gaps than that, it is really switched off
    steady_share: float = 0.75  # of the day before a silence
    max_outage_s: int = 3 * DAY
    max_lone_outage_s: int = DAY
    min_outage_workloads: int = 3
    large_outage_share: float = 0.25  # of the fleet
    min_ends: int = 5  # after so many, ending is usual for workloads of that age
    turnover: float = 0.1  # separate ends in a week, as a share of the older workloads
    cron_job_patience_s: int = 2 * WEEK
    stray_share: float = 0.001  # of all readings
    stragglers: float = 0.1  # share of the fleet whose later readings do not move the trace's end


SILENCE = SilenceParameters()


def grace_s(step_s: int) -> int:
    """A silence that is shorter than this proves nothing."""
    return max(HOUR, 2 * step_s)
