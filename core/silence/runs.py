"""The stretches in which workloads were there, once slow and missed samples are bridged."""

from dataclasses import dataclass, replace

import numpy as np

from slackwater.core.fleet import Fleet
from slackwater.core.kubernetes import is_cron_job
from slackwater.core.segments import Segments
from slackwater.core.silence.parameters import SILENCE


@dataclass(frozen=True, eq=False)
class Runs:
    """Stretches in which a workload was there, in order. Each is followed by a gap until `resume`,
    which for a workload's last is the end of the fleet."""

    row: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    resume: np.ndarray
    is_last: np.ndarray
    last_offset: np.ndarray

    @classmethod
    def of(cls, segments: Segments, steps: int) -> "Runs":
        is_last = np.diff(segments.row, append=-1) != 0
        resume = np.where(is_last, steps, np.roll(segments.start, -1))
        runs = cls(
            segments.row, segments.start, segments.stop, resume, is_last, segments.last_offset
        )
        return runs.merged((runs.gap == 0) & ~is_last)

    def __getitem__(self, which: np.ndarray) -> "Runs":
        return Runs(*(values[which] for values in vars(self).values()))

    @property
    def gap(self) -> np.ndarray:
        return self.resume - self.stop

    def merged(self, with_next: np.ndarray) -> "Runs":
        return replace(self[~with_next], start=self.start[~np.roll(with_next, 1)])

    def heads(self, steps: int) -> np.ndarray:
        return covering(self.start, self.stop, steps)

    def by_row(self, values: np.ndarray, count: int) -> np.ndarray:
        return np.bincount(self.row, values, count)


def covering(start: np.ndarray, stop: np.ndarray, steps: int) -> np.ndarray:
    """How many of the intervals cover each step."""
    change = np.bincount(start, minlength=steps + 1) - np.bincount(stop, minlength=steps + 1)
    return change.cumsum()[:steps]


def cron_jobs(fleet: Fleet, rows: np.ndarray) -> np.ndarray:
    """Mask of the CronJobs among these rows. Parsing every name would take too long."""
    found = np.zeros(len(fleet), bool)
    found[rows] = True
    found &= ~fleet.stated
    found[found] = [is_cron_job(name) for name in fleet.names[found]]
    return found


def cadences(runs: Runs, fleet: Fleet) -> tuple[np.ndarray, np.ndarray]:
    """Each workload's steps between readings, and a mask of the gaps that lie within a run."""
    count, spacing, inner = len(fleet), runs.resume - runs.start, ~runs.is_last
    sampled = ~cron_jobs(fleet, runs.row[inner])[runs.row]
    if fleet.cover is not None:  # a reading of part of its step says that the workload stopped
        sampled &= fleet.cover[runs.last_offset] == 1
    single = sampled & (runs.stop - runs.start == 1)
    spaced = single & inner & (spacing * fleet.step_s <= SILENCE.slowest_cadence_s)
    like_next = spaced & np.roll(spaced, -1) & (abs(spacing - np.roll(spacing, -1)) <= 1)
    regular = like_next | np.roll(like_next, 1)
    cadence = np.ones(count, int)
    slow = 2 * runs.by_row(regular, count) >= runs.by_row(inner, count)
    latest = regular & slow[runs.row]
    cadence[runs.row[latest]] = spacing[latest]  # of repeated rows, the last is kept
    patience = np.where(inner, 1 + SILENCE.max_missed_samples, 1) * cadence[runs.row] + 1
    slowly = regular | single & (cadence[runs.row] > 1) & (spacing <= patience)

    brief = sampled & inner & ~slowly & (runs.gap * fleet.step_s <= SILENCE.max_missed_scrapes_s)
    read = runs.by_row(runs.stop - runs.start + runs.gap * slowly, count)
    scraped = read >= SILENCE.min_scraped_share * (read + runs.by_row(runs.gap * brief, count))
    return cadence, slowly | brief & scraped[runs.row]
