"""For how much of a step a container was there, where raw samples show it."""

import numpy as np

from slackwater.warehouse.ingest.coverage import FINE, longest_silence_s
from slackwater.warehouse.prometheus.cells import Cells, key_of, run_starts, thing_of
from slackwater.warehouse.prometheus.spool import Samples


def presence(
    samples: Samples, keys: np.ndarray, step_s: int, *, counted: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each container and step, the seconds before it was there, and those for which it was.

    They are NaN unless it is sampled well within a step. A gauge's sample speaks for the interval
    before it, while a `counted` one only opens the next.
    """
    unknown = np.full(len(keys), np.nan)
    order = np.lexsort((samples.time_ms, samples.series))
    container, series, time_s = (
        c[order] for c in (samples.container, samples.series, samples.time_ms / 1000)
    )
    gaps = np.diff(time_s)
    within = (np.diff(series) == 0) & (gaps > 0)
    if not within.any() or (interval_s := float(np.median(gaps[within]))) > FINE * step_s:
        return unknown, unknown
    order = np.lexsort((time_s, container))
    container, time_s = container[order], time_s[order]
    silent = np.diff(time_s, prepend=-np.inf) > longest_silence_s(np.array(interval_s))
    silent[run_starts(container)] = True
    firsts = np.flatnonzero(silent)
    lasts = np.append(firsts[1:], len(time_s)) - 1
    since_s, until_s = time_s[firsts] - interval_s * (not counted), time_s[lasts]

    def offsets(moments_s: np.ndarray, times_s: np.ndarray) -> np.ndarray:
        """At each key that has one of the moments, how far into its step the time is."""
        steps = np.ceil(moments_s / step_s).astype(np.int64) - 1
        found = Cells(key_of(container[firsts], steps), times_s - steps * step_s)
        return found.merged(np.minimum).at(keys)

    began, ended = offsets(time_s[firsts], since_s), offsets(until_s, until_s)
    before = np.nan_to_num(began).clip(min=0)
    # Where one run ends and the next begins later in the step, both parts count.
    seconds = np.nan_to_num(ended, nan=step_s) - before
    twice = seconds < 0
    seconds = np.where(twice, seconds + step_s, seconds).clip(min=0)
    seconds = np.where(
        seconds > step_s - interval_s, step_s, np.where(seconds > 0, seconds, interval_s)
    )
    before = np.where(twice, 0, before).clip(max=step_s - seconds)
    sampled = np.isin(thing_of(keys), container)
    return np.where(sampled, before, np.nan), np.where(sampled, seconds, np.nan)
