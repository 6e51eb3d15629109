"""Why a workload has no reading, and what it is taken to have used meanwhile.

No reading is not no demand. Everything here is judged from the fleet that it is given, so a
backtest's past is judged as it would have been then. Doubt counts a workload in.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from slackwater.core.fleet import TOO_NEW_S, Fleet
from slackwater.core.kubernetes import is_cron_job
from slackwater.core.segments import Segments, ranges
from slackwater.core.units import DAY, HOUR, MINUTE, WEEK

STATES = RUNNING, SAMPLED_SLOWLY, LOST, BETWEEN_RUNS, SCALED_IN, ENDED = (
    "running",
    "sampled slowly",
    "lost",
    "between runs",
    "scaled in",
    "ended",
)
HISTORY_S = 5 * WEEK  # what must be seen for every caller to get the same answer
SLOWEST_CADENCE_S = 6 * HOUR  # single readings further apart than this are separate runs
MAX_MISSED_SAMPLES = 2
MAX_MISSED_SCRAPES_S = 30 * MINUTE
MIN_SCRAPED_SHARE = 0.7  # a workload with more short gaps than this leaves is really switched off
STEADY_SHARE = 0.75  # of the day before a silence
MAX_OUTAGE_S, MAX_LONE_OUTAGE_S = 3 * DAY, DAY
MIN_OUTAGE_WORKLOADS = 3
MIN_ENDS = 5  # after so many, ending is usual for workloads of that age
TURNOVER = 0.1  # separate ends in a week, as a share of the older workloads
LARGE_OUTAGE_SHARE = 0.25
CRON_JOB_PATIENCE_S = 2 * WEEK
STRAY_SHARE = 0.001  # of all readings
STRAGGLERS = 0.1  # share of the fleet whose later readings do not move the end of the trace


def grace_s(step_s: int) -> int:
    """A silence that is shorter than this proves nothing."""
    return max(HOUR, 2 * step_s)


@dataclass(frozen=True, eq=False)
class Silence:
    """Each workload's state at the end of a fleet, and the time between its readings.

    `filled` is the fleet in which a slow sample covers the time until the next, and readings that
    the collector lost are replaced: by the last one, or in a long outage by the day before.
    """

    states: np.ndarray
    cadence_s: np.ndarray
    filled: Fleet

    @classmethod
    def of(cls, fleet: Fleet) -> "Silence":
        read = _Runs.of(fleet.segments, fleet.steps)
        cadence, bridged = _cadences(read, fleet)
        runs = read.merged(bridged & ~read.is_last)
        states = np.full(len(fleet), ENDED, object)
        passing = _passing(runs, fleet)
        lost = _outages(runs, passing, fleet) & ~fleet.stated[runs.row]
        lost &= ~_cron_jobs(fleet, runs.row[lost])[runs.row]
        states[_returning(runs, lost, fleet)] = BETWEEN_RUNS
        lost |= _just_silent(runs, fleet) & ~passing & (states[runs.row] == ENDED)
        states[runs.row[lost & runs.is_last]] = LOST
        states[read.row[bridged & read.is_last]] = SAMPLED_SLOWLY
        states[read.row[read.stop == fleet.steps]] = RUNNING
        states[_scaled_in(runs, states, fleet)] = SCALED_IN
        lost &= ~runs.is_last | (states[runs.row] == LOST)
        return cls(states, cadence * fleet.step_s, _filled(fleet, read[bridged], runs[lost]))

    @cached_property
    def known(self) -> np.ndarray:
        """Mask of the workloads that have not ended."""
        return self.states != ENDED

    @cached_property
    def alive(self) -> np.ndarray:
        """Mask of the workloads that are running, whether or not a reading shows it."""
        return self.known & (self.states != BETWEEN_RUNS) & (self.states != SCALED_IN)

    @cached_property
    def lives(self) -> tuple[np.ndarray, np.ndarray]:
        """Each workload's first step, and the step after its last: the end, if it is known."""
        first, stop = self.filled.spans()
        return first, np.where(self.known, self.filled.steps, stop)

    @cached_property
    def arrived(self) -> np.ndarray:
        """Mask of the workloads that began within the history, and so have a known age."""
        step_s = self.filled.step_s
        return self.lives[0] * step_s >= np.maximum(grace_s(step_s), self.cadence_s)

    def take(self, rows: np.ndarray) -> "Silence":
        return Silence(self.states[rows], self.cadence_s[rows], self.filled.take(rows))

    def counts(self) -> dict[str, int]:
        """How many workloads are in each state."""
        found = Counter(self.states[self.filled.steps_read() > 0].tolist())
        return {state: found[state] for state in STATES}


def fill_around(fleet: Fleet, origin: int) -> Fleet:
    """The filled fleet, whose steps before `origin` are filled as they would have been then."""
    before = Silence.of(fleet.window(0, origin)).filled.segments
    after = Silence.of(fleet).filled.segments.clipped(origin, fleet.steps)
    return replace(fleet, segments=Segments.joined(before, after))


def end_of_trace(fleet: Fleet) -> int:
    """The number of steps that belong to the trace, without stray rows and late exports."""
    runs = _Runs.of(fleet.segments, fleet.steps)
    heads = runs.merged(_cadences(runs, fleet)[1] & ~runs.is_last).heads(fleet.steps)
    last_stops = runs.stop[runs.is_last]

    def few_after(end: int, usual: float) -> bool:
        return int(np.count_nonzero(last_stops > end)) <= max(STRAGGLERS * usual, 1)

    read = np.flatnonzero(heads)
    pauses, later = np.diff(read) - 1, np.cumsum(heads[::-1])[::-1]
    usual_pause = np.maximum.accumulate(np.r_[grace_s(fleet.step_s) / fleet.step_s / 2, pauses])
    for end in read[:-1][pauses > 2 * usual_pause[:-1]] + 1:
        if later[end] <= max(STRAY_SHARE * later[0], 1) < end and few_after(end, heads.max()):
            heads = heads[:end]
            break
    most_later = np.maximum.accumulate(heads[::-1])[::-1]
    for end in (np.flatnonzero(most_later[1:] <= STRAGGLERS * heads.max(initial=0)) + 1).tolist():
        if heads[end] < heads[end - 1] and len(heads) - end <= min(
            MAX_OUTAGE_S / fleet.step_s, end
        ):
            # A fleet that shrinks this far every night or weekend has not stopped reporting.
            usual = np.quantile(heads[max(end - WEEK // fleet.step_s, 0) : end], 0.05)
            if most_later[end] <= STRAGGLERS * usual and few_after(end, usual):
                return end
    return len(heads)


@dataclass(frozen=True, eq=False)
class _Runs:
    """Stretches in which a workload was there, in order. Each is followed by a gap until `resume`,
    which for a workload's last is the end of the fleet."""

    row: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    resume: np.ndarray
    is_last: np.ndarray
    last_offset: np.ndarray

    @classmethod
    def of(cls, segments: Segments, steps: int) -> "_Runs":
        is_last = np.diff(segments.row, append=-1) != 0
        resume = np.where(is_last, steps, np.roll(segments.start, -1))
        runs = cls(
            segments.row, segments.start, segments.stop, resume, is_last, segments.last_offset
        )
        return runs.merged((runs.gap == 0) & ~is_last)

    def __getitem__(self, which: np.ndarray) -> "_Runs":
        return _Runs(*(values[which] for values in vars(self).values()))

    @property
    def gap(self) -> np.ndarray:
        return self.resume - self.stop

    def merged(self, with_next: np.ndarray) -> "_Runs":
        return replace(self[~with_next], start=self.start[~np.roll(with_next, 1)])

    def heads(self, steps: int) -> np.ndarray:
        return _covering(self.start, self.stop, steps)

    def by_row(self, values: np.ndarray, count: int) -> np.ndarray:
        return np.bincount(self.row, values, count)


def _covering(start: np.ndarray, stop: np.ndarray, steps: int) -> np.ndarray:
    """How many of the intervals cover each step."""
    change = np.bincount(start, minlength=steps + 1) - np.bincount(stop, minlength=steps + 1)
    return change.cumsum()[:steps]


def _cron_jobs(fleet: Fleet, rows: np.ndarray) -> np.ndarray:
    """Mask of the CronJobs among these rows. Parsing every name would take too long."""
    found = np.zeros(len(fleet), bool)
    found[rows] = True
    found &= ~fleet.stated
    found[found] = [is_cron_job(name) for name in fleet.names[found]]
    return found


def _cadences(runs: _Runs, fleet: Fleet) -> tuple[np.ndarray, np.ndarray]:
    """Each workload's steps between readings, and a mask of the gaps that lie within a run."""
    count, spacing, inner = len(fleet), runs.resume - runs.start, ~runs.is_last
    sampled = ~_cron_jobs(fleet, runs.row[inner])[runs.row]
    if fleet.cover is not None:  # a reading of part of its step says that the workload stopped
        sampled &= fleet.cover[runs.last_offset] == 1
    single = sampled & (runs.stop - runs.start == 1)
    spaced = single & inner & (spacing * fleet.step_s <= SLOWEST_CADENCE_S)
    like_next = spaced & np.roll(spaced, -1) & (abs(spacing - np.roll(spacing, -1)) <= 1)
    regular = like_next | np.roll(like_next, 1)
    cadence = np.ones(count, int)
    slow = 2 * runs.by_row(regular, count) >= runs.by_row(inner, count)
    latest = regular & slow[runs.row]
    cadence[runs.row[latest]] = spacing[latest]  # of repeated rows, the last is kept
    patience = np.where(inner, 1 + MAX_MISSED_SAMPLES, 1) * cadence[runs.row] + 1
    slowly = regular | single & (cadence[runs.row] > 1) & (spacing <= patience)

    brief = sampled & inner & ~slowly & (runs.gap * fleet.step_s <= MAX_MISSED_SCRAPES_S)
    read = runs.by_row(runs.stop - runs.start + runs.gap * slowly, count)
    scraped = read >= MIN_SCRAPED_SHARE * (read + runs.by_row(runs.gap * brief, count))
    return cadence, slowly | brief & scraped[runs.row]


def _young(runs: _Runs, fleet: Fleet) -> np.ndarray:
    """Mask of the runs that end within three days of a birth. One at the start may be any age."""
    born = fleet.spans()[0][runs.row]
    return (born > 0) & ((runs.stop - born) * fleet.step_s < TOO_NEW_S)


def _separate_ends(runs: _Runs, among: np.ndarray, fleet: Fleet) -> int:
    """In how many hours some of these last runs ended. Those of one hour may be one outage."""
    gone = among & (runs.gap * fleet.step_s >= grace_s(fleet.step_s)) & ~fleet.stated[runs.row]
    return len(np.unique(runs.stop[gone] * fleet.step_s // HOUR))


def _passing(runs: _Runs, fleet: Fleet) -> np.ndarray:
    """Mask of the last runs of young workloads, in a fleet in which short lives are usual."""
    young = runs.is_last & _young(runs, fleet)
    return young & (_separate_ends(runs, young, fleet) >= MIN_ENDS)


def _turns_over(runs: _Runs, fleet: Fleet) -> bool:
    """Whether even the older workloads end so often that only a large outage stands out."""
    older = runs.is_last & ~_young(runs, fleet) & ~fleet.stated[runs.row]
    lately = older & (runs.gap * fleet.step_s <= WEEK)
    ends = _separate_ends(runs, lately & (runs.gap * fleet.step_s > MAX_LONE_OUTAGE_S), fleet)
    return ends >= max(MIN_ENDS, TURNOVER * np.count_nonzero(lately))


def _outages(runs: _Runs, passing: np.ndarray, fleet: Fleet) -> np.ndarray:
    """Mask of the gaps in which the collector lost a workload.

    It had been there all day, it does not pause at that hour as a habit, and nothing took its
    place. Several fell silent together, or else it is not yet known whether this one comes back.
    """
    gap_s, day, steps = runs.gap * fleet.step_s, fleet.steps_per_day, fleet.steps
    if not len(gap_s):
        return np.zeros(0, bool)
    start, stop = (runs.row * (steps + 1) + step for step in (runs.start, runs.stop))
    there = np.cumsum(stop - start)
    edges = np.column_stack([start, stop]).ravel()
    so_far = np.column_stack([there - (stop - start), there]).ravel()
    looked_back = np.minimum(max(day, 3), runs.stop)
    steady = there - np.interp(stop - looked_back, edges, so_far) >= STEADY_SHARE * looked_back
    steady &= (gap_s > 0) & ((looked_back >= day) | (runs.gap <= looked_back))
    hour = (runs.stop % day * fleet.step_s + HOUR // 2) // HOUR % 24
    _, habit, times = np.unique((runs.row * 24 + hour)[steady], False, True, True)
    steady[steady] = times[habit] == 1
    steady &= (gap_s <= MAX_OUTAGE_S) & ~passing

    heads, near = runs.heads(steps), max(15 * MINUTE // fleet.step_s, 1)
    stops = np.sort(runs.stop[steady])
    together = np.searchsorted(stops, runs.stop + near, "right")
    together -= np.searchsorted(stops, runs.stop - near)
    if _turns_over(runs, fleet):
        suspect = steady & (together >= LARGE_OUTAGE_SHARE * heads[runs.stop - 1])
    else:
        several = together >= np.minimum(MIN_OUTAGE_WORKLOADS, heads[runs.stop - 1])
        suspect = steady & (several | runs.is_last & (gap_s <= MAX_LONE_OUTAGE_S))
    probe = np.where(runs.is_last, steps - 1, (runs.stop + runs.resume) // 2).clip(0, steps - 1)
    before = probe - ((probe - runs.stop) // day + 1) * day
    fallen = heads[np.where(before < 0, runs.stop - 1, before)] - heads[probe]
    return suspect & (
        2 * fallen >= _covering(runs.stop[suspect], runs.resume[suspect], steps)[probe]
    )


def _just_silent(runs: _Runs, fleet: Fleet) -> np.ndarray:
    """Mask of the last runs whose silence is too short to tell from a late scrape.

    That does not hold for a large part of the fleet that falls silent as others take its place.
    """
    recent = runs.is_last & (runs.gap > 0) & ~fleet.stated[runs.row]
    recent &= runs.gap * fleet.step_s < grace_s(fleet.step_s)
    heads, count = runs.heads(fleet.steps), np.count_nonzero(recent)
    before = heads[-fleet.steps_per_day :][:1].sum()
    replaced = count >= max(MIN_OUTAGE_WORKLOADS, STRAGGLERS * before) and heads[-1] >= before
    return recent & (not replaced or fleet.steps < fleet.steps_per_day)


def _returning(runs: _Runs, lost: np.ndarray, fleet: Fleet) -> np.ndarray:
    """The rows that have come back from about as long a silence before, or that cron restarts."""
    pauses, longest = runs[~runs.is_last & ~lost], np.zeros(len(fleet), int)
    np.maximum.at(longest, pauses.row, pauses.gap)
    last = runs[runs.is_last]
    pause = longest[last.row]
    expected = (pause > 0) & (last.gap <= pause + np.maximum(pause, fleet.steps_per_day))
    lately = last.gap * fleet.step_s <= CRON_JOB_PATIENCE_S
    return last.row[expected | _cron_jobs(fleet, last.row[lately])[last.row]]


def _scaled_in(runs: _Runs, states: np.ndarray, fleet: Fleet) -> np.ndarray:
    """The rows that bring each autoscaled owner up to its peak count, the latest seen first."""
    if fleet.changes["autoscaled"].null_count() == len(fleet.changes):
        return np.zeros(0, int)
    replicas = fleet.attributes.select(
        "owner",
        scaled=(pl.col("autoscaled") != "").any().over("owner") & (pl.col("owner") != ""),
        row=pl.int_range(pl.len()),
        stop=fleet.spans()[1],
        known=states != ENDED,
        idle=(states == ENDED) | (states == BETWEEN_RUNS),
    ).filter("scaled", pl.col("stop") > 0, pl.col("known").any().over("owner"))
    events = pl.DataFrame(
        {
            "row": np.tile(runs.row, 2),
            "step": np.r_[runs.start, runs.stop],
            "change": np.repeat([1, -1], len(runs.row)),
        }
    ).join(replicas, "row")
    peaks = (
        events.sort("step", "change").group_by("owner").agg(peak=pl.col("change").cum_sum().max())
    )
    ranked = replicas.join(peaks, "owner").sort("idle", -pl.col("stop"), "row")
    within = pl.int_range(pl.len()).over("owner") < pl.col("peak")
    return ranked.filter(within & pl.col("idle"))["row"].to_numpy()


def _filled(fleet: Fleet, bridged: _Runs, lost: _Runs) -> Fleet:
    day = fleet.steps_per_day
    long = (lost.gap * fleet.step_s > grace_s(fleet.step_s)) & (lost.stop >= day)
    held = [
        Segments.holding(gaps.row, gaps.stop, gaps.resume, gaps.last_offset)
        for gaps in (bridged, lost[~long])
    ]
    if not (long.any() or any(map(len, held))):
        return fleet
    segments, outages = Segments.joined(fleet.segments, *held), lost[long]
    which, days = ranges(-(-outages.gap // day))
    outages, lag = outages[which], (days + 1) * day
    source = segments.of_rows(outages.row)
    stop = np.minimum(outages.stop, outages.resume - lag)
    source = source.clipped(outages.stop[source.row] - day, stop[source.row])
    copies = replace(source, row=outages.row[source.row], start=source.start + lag[source.row])
    return replace(fleet, segments=Segments.joined(segments, copies))
