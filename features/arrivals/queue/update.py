"""Writes to the queue: how each event changes it."""

import numpy as np

from slackwater.core.units import DAY, MINUTE
from slackwater.features.arrivals.jobs import TICKET
from slackwater.features.arrivals.queue.features import describe
from slackwater.features.arrivals.queue.table import (
    BEFORE_LAST,
    BEGAN,
    BUSY,
    CORES,
    FAST_MEAN,
    FULL_AT,
    GPUS,
    HOLDER,
    IN_FLIGHT,
    KEYS,
    LAST,
    LAST_START,
    LATEST,
    LOG_WAIT,
    PEAK,
    PROMPT,
    ROW,
    SINCE,
    SLOW_MEAN,
    START_GAP,
    STARTS,
    USED,
    fill,
)
from slackwater.features.arrivals.store.table import claim, compiled, find, key_of, log1p
from slackwater.features.arrivals.store.update import END, START, SUBMIT, blend

FAST, SLOW = 0.3, 0.05  # weight of the newest value in the running averages
PEAK_MEMORY_S = 120 * DAY  # capacity is taken to be the most that ran at once, fading over this
PROMPT_S = 2 * MINUTE


@compiled
def _learn(group: np.ndarray, now: float, wait: float) -> None:
    group[BEFORE_LAST], group[LAST] = group[LAST], wait
    blend(group, FAST_MEAN, np.log(wait + MINUTE), FAST)
    blend(group, SLOW_MEAN, np.log(wait + MINUTE), SLOW)
    blend(group, PROMPT, 1.0 if wait <= PROMPT_S else 0.0, FAST / 2)
    blend(group, START_GAP, log1p(now - group[LAST_START]), FAST)


@compiled
def _occupy(group: np.ndarray, row: np.ndarray, now: float, waited: bool) -> None:
    fading = 1 / (1 + (now - group[LAST_START]) / PEAK_MEMORY_S) if now > group[LAST_START] else 1.0
    for unit, amount in enumerate((1.0, row[CORES], row[GPUS])):
        group[BUSY + unit] += amount
        group[PEAK + unit] = max(group[PEAK + unit] * fading, group[BUSY + unit])
        if waited:  # it got in as soon as there was room, so this is about all that may run
            blend(group, FULL_AT + unit, group[BUSY + unit], FAST)
    group[LAST_START] = now


@compiled
def record(
    index: np.ndarray,
    groups: np.ndarray,
    flight: np.ndarray,
    places: np.ndarray,
    latest: np.ndarray,
    counts: np.ndarray,
    job: np.ndarray,
    event: int,
    now: float,
    known: bool,
) -> None:
    """Take note of an event. A start teaches a wait only if that is `known`."""
    if event == SUBMIT:
        row = flight[counts[IN_FLIGHT]]
        fill(row, job)
        job[TICKET] = row[HOLDER]
        counts[IN_FLIGHT] += 1
        return
    place = places[int(job[TICKET])]
    row = flight[place]
    if event == START:
        wait = max(now - row[SINCE], 0.0)
        learned = known and row[SINCE] < np.inf
        row[BEGAN] = now
        for fields in KEYS:
            key = key_of(job, fields)
            group = groups[find(index, key) or claim(index, groups, key)]
            group[USED] = now
            if learned:
                _learn(group, now, wait)
            _occupy(group, row, now, learned and wait > PROMPT_S)
        if learned:
            row[LOG_WAIT] = np.log(wait + MINUTE)
            for column in range(ROW):
                latest[counts[STARTS] % LATEST, column] = row[column]
            counts[STARTS] += 1
    elif event == END:
        for fields in KEYS:
            found = find(index, key_of(job, fields))
            if found and not np.isnan(row[BEGAN]):
                for unit, amount in enumerate((1.0, row[CORES], row[GPUS])):
                    groups[found, BUSY + unit] = max(groups[found, BUSY + unit] - amount, 0.0)
        counts[IN_FLIGHT] -= 1
        last = flight[counts[IN_FLIGHT]]
        for column in range(ROW):
            row[column], last[column] = last[column], row[column]
        places[int(row[HOLDER])], places[int(last[HOLDER])] = place, counts[IN_FLIGHT]


@compiled
def replay(
    index: np.ndarray,
    groups: np.ndarray,
    flight: np.ndarray,
    places: np.ndarray,
    latest: np.ndarray,
    counts: np.ndarray,
    edges: np.ndarray,
    jobs: np.ndarray,
    order: np.ndarray,
    times: np.ndarray,
    known: np.ndarray,
    wanted: np.ndarray,
    out: np.ndarray,
) -> None:
    """Feed events in `order`, which numbers the cells of `times` (events x jobs).

    A job whose entry of `wanted` is not negative has its features written to that row of `out`.
    """
    for cell in order:
        event, row = cell // len(jobs), cell % len(jobs)
        job, now = jobs[row], times[event, row]
        if event == SUBMIT and wanted[row] >= 0:
            describe(index, groups, flight, latest, counts, edges, job, now, out[wanted[row]])
        record(index, groups, flight, places, latest, counts, job, event, now, known[row])
