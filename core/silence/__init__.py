"""Why a workload has no reading, and what it is taken to have used meanwhile.

No reading is not no demand. Everything here is judged from the fleet that it is given, so a
backtest's past is judged as it would have been then. Doubt counts a workload in.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.segments import Segments, ranges
from slackwater.core.silence.outages import just_silent, outages, short_lived
from slackwater.core.silence.parameters import SILENCE, grace_s
from slackwater.core.silence.runs import Runs, cadences, cron_jobs

STATES = RUNNING, SAMPLED_SLOWLY, LOST, BETWEEN_RUNS, SCALED_IN, ENDED = (
    "running",
    "sampled slowly",
    "lost",
    "between runs",
    "scaled in",
    "ended",
)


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
        read = Runs.of(fleet.segments, fleet.steps)
        cadence, bridged = cadences(read, fleet)
        runs = read.merged(bridged & ~read.is_last)
        states = np.full(len(fleet), ENDED, object)
        passing = short_lived(runs, fleet)
        lost = outages(runs, passing, fleet) & ~fleet.stated[runs.row]
        lost &= ~cron_jobs(fleet, runs.row[lost])[runs.row]
        states[_returning(runs, lost, fleet)] = BETWEEN_RUNS
        lost |= just_silent(runs, fleet) & ~passing & (states[runs.row] == ENDED)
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


def _returning(runs: Runs, lost: np.ndarray, fleet: Fleet) -> np.ndarray:
    """The rows that have come back from about as long a silence before, or that cron restarts."""
    pauses, longest = runs[~runs.is_last & ~lost], np.zeros(len(fleet), int)
    np.maximum.at(longest, pauses.row, pauses.gap)
    last = runs[runs.is_last]
    pause = longest[last.row]
    expected = (pause > 0) & (last.gap <= pause + np.maximum(pause, fleet.steps_per_day))
    lately = last.gap * fleet.step_s <= SILENCE.cron_job_patience_s
    return last.row[expected | cron_jobs(fleet, last.row[lately])[last.row]]


def _scaled_in(runs: Runs, states: np.ndarray, fleet: Fleet) -> np.ndarray:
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


def _filled(fleet: Fleet, bridged: Runs, lost: Runs) -> Fleet:
    day = fleet.steps_per_day
    long = (lost.gap * fleet.step_s > grace_s(fleet.step_s)) & (lost.stop >= day)
    held = [
        Segments.holding(each.row, each.stop, each.resume, each.last_offset)
        for each in (bridged, lost[~long])
    ]
    if not (long.any() or any(map(len, held))):
        return fleet
    segments, gaps = Segments.joined(fleet.segments, *held), lost[long]
    which, days = ranges(-(-gaps.gap // day))
    gaps, lag = gaps[which], (days + 1) * day
    source = segments.of_rows(gaps.row)
    stop = np.minimum(gaps.stop, gaps.resume - lag)
    source = source.clipped(gaps.stop[source.row] - day, stop[source.row])
    copies = replace(source, row=gaps.row[source.row], start=source.start + lag[source.row])
    return replace(fleet, segments=Segments.joined(segments, copies))
