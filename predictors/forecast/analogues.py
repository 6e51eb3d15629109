"""Nearest-neighbour analogues: past stretches like the latest, and the peaks that followed them.

Lags are whole readings, not whole hours. A job that runs every 62 minutes gives hourly peaks
that rise and fall over many hours, and only its phase within the hour tells what comes next.
"""

import numba
import numpy as np

from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.windows import Windows


def analogues(
    history: History, windows: Windows, *, window_hours: int, reach_hours: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """What followed the `count` closest matches of the hours before each origin, and how close.

    The peaks are windows x leads x count and the distances windows x count, closest first. Both are
    NaN where the past holds too few matches. `window_hours` is a multiple of three.
    """
    peaks = np.full((*windows.leads.shape, count), np.nan, np.float32)
    distances = np.full((len(windows), count), np.nan, np.float32)
    pasts, per_hour = windows.past_readings(history, reach_hours), history.per_hour
    period, mean = history.target.period, history.target.of == "mean"
    starts = np.ascontiguousarray((windows.leads + 1 - period) * per_hour + history.unseen_steps)
    _follow(
        pasts, starts, per_hour, window_hours * per_hour, period * per_hour, mean, peaks, distances
    )
    return peaks, distances


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _distances(past: np.ndarray, window: int, distance: np.ndarray) -> None:
    """Mean absolute difference between the last `window` readings and those that start at i.

    Later readings count more. Three go at a time, which saves passes over `distance`.
    """
    distance[:] = 0
    total = np.float32(0)
    for step in range(0, window, 3):
        weight = np.float32(step + window // 4 + 1)
        now = len(past) - window + step
        a, b, c = past[now], past[now + 1], past[now + 2]
        first, second, third = past[step:], past[step + 1 :], past[step + 2 :]
        total += np.float32(3) * weight
        for i in range(len(distance)):
            distance[i] += weight * (abs(first[i] - a) + abs(second[i] - b) + abs(third[i] - c))
    for i in range(len(distance)):
        distance[i] /= total


@numba.njit(cache=True, nogil=True)
def _closest(distance: np.ndarray) -> int:
    """The latest of the smallest. Positive floats sort as their bits do, and integers vectorise."""
    bits = distance.view(np.int32)
    least = bits[0]
    for i in range(len(bits)):
        least = min(least, bits[i])
    best = len(bits) - 1
    while bits[best] != least:
        best -= 1
    return best


@numba.njit(cache=True, nogil=True)
def _fill_gaps(readings: np.ndarray) -> np.ndarray:
    """The readings from the first one on, each gap holding the reading before it."""
    first = 0
    while first < len(readings) and np.isnan(readings[first]):
        first += 1
    for step in range(first + 1, len(readings)):
        if np.isnan(readings[step]):
            readings[step] = readings[step - 1]
    return readings[first:]


@numba.njit(cache=True, nogil=True)
def _follow(
    pasts: np.ndarray,
    starts: np.ndarray,
    per_hour: int,
    window: int,
    length: int,
    mean: bool,
    peaks: np.ndarray,
    distances: np.ndarray,
) -> None:
    """`starts` counts steps from the present. A match that runs into the present repeats."""
    scratch = np.empty(pasts.shape[1], np.float32)
    for row in range(len(pasts)):
        past = _fill_gaps(pasts[row])
        size = len(past)
        distance = scratch[: max(size - window - 2 * per_hour, 0)]
        if len(distance) == 0:
            continue
        _distances(past, window, distance)
        for rank in range(peaks.shape[2]):
            best = _closest(distance)
            if distance[best] == np.inf:
                break
            distances[row, rank] = distance[best]
            # Its neighbours are the same moment again.
            distance[max(best - per_hour // 2, 0) : best + per_hour // 2 + 1] = np.inf
            lag = size - window - best
            for lead in range(starts.shape[1]):
                step, peak = size - lag + starts[row, lead] % lag, np.float32(0)
                for _ in range(length):
                    peak = peak + past[step] if mean else max(peak, past[step])
                    step = step + 1 if step + 1 < size else size - lag
                peaks[row, lead, rank] = peak / length if mean else peak
