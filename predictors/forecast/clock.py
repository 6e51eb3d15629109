"""The local clock, which people and their schedules follow through its changes."""

from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from slackwater.core.units import HOUR
from slackwater.predictors.forecast.history import History


@lru_cache(maxsize=64)
def wall_hours(zone: str, start_s: int, hours: int) -> np.ndarray:
    """For each of so many hours, what the clock shows at its start, in whole hours since 1970."""
    times_s, local = range(start_s, start_s + hours * HOUR, HOUR), ZoneInfo(zone)
    offsets = (datetime.fromtimestamp(time_s, local).utcoffset() for time_s in times_s)
    offsets_s = [int(offset.total_seconds()) if offset else 0 for offset in offsets]
    return (np.array(times_s) + offsets_s) // HOUR


def on_wall_clock(history: History) -> History:
    """The history as if the local clock were UTC, so that 24 hours back is the same time of day.

    Of an hour that the clock repeated, the first is kept. One that it skipped copies the next.
    """
    if history.target.zone == "UTC":
        return history
    wall = wall_hours(history.target.zone, history.start_s, history.hours)
    readings, per_hour = history.readings, history.per_hour
    target = replace(history.target, zone="UTC")
    if history.tick > 1:  # such readings are too coarse to show an hour's shift
        return replace(history, target=target)
    if (np.diff(wall) != 1).any():
        hours = np.searchsorted(wall, np.arange(wall[0], wall[-1] + 1))
        hours[-1] = history.hours - 1
        steps = (hours[:, None] * per_hour + np.arange(per_hour)).ravel()
        readings = readings[:, steps[steps < readings.shape[1]]]
    return replace(history, readings=readings, start_s=int(wall[0]) * HOUR, target=target)


def wall_leads(history: History, hours: int) -> np.ndarray:
    """For each coming period, its place among those that follow `on_wall_clock(history)`."""
    if history.target.period > 1 or history.tick > 1:
        return np.arange(hours // history.target.period)
    wall = wall_hours(history.target.zone, history.end_s - HOUR, hours + 1)
    return np.maximum(wall[1:] - wall[0] - 1, 0)
