"""Surges at the turn of the month, which are too rare for a model or a backtest to learn."""

import numpy as np

from slackwater.core.units import HOUR
from slackwater.predictors.forecast.clock import wall_hours
from slackwater.predictors.forecast.history import History, trailing
from slackwater.predictors.forecast.parameters import PARAMS
from slackwater.predictors.forecast.quantiles import DAY_H, quantiles


def with_month_ends(forecast: np.ndarray, history: History) -> np.ndarray:
    """The forecast, with the surges of the last two turns of the month added to the coming one.

    A surge is use well above that of all other days. One that came at both turns is expected
    again. One that came once may have been chance, and only raises the upper quantiles.
    """
    target, past = history.target, history.hours
    hours = forecast.shape[1] * target.period
    month, offset = _turns(wall_hours(target.zone, history.start_s, past + hours))
    near = np.abs(offset + 0.5) < PARAMS.month_end_days * DAY_H
    if not target.real_dates or not near[past:].any() or (~near[:past]).sum() < PARAMS.recent_hours:
        return forecast
    ordinary = np.where(near[:past], np.nan, history.hourly)
    usual, highest = np.hsplit(quantiles(ordinary, [0.5, 1]), 2)
    threshold = highest + PARAMS.surge_margin * np.maximum(highest - usual, highest / 2)
    hour_of = {key: hour for hour, key in enumerate(zip(month[:past], offset[:past], strict=True))}
    surges = np.zeros((2, len(history), hours), np.float32)
    for lead in np.flatnonzero(near[past:]):
        for back, surge in enumerate(surges, start=1):
            if (hour := hour_of.get((month[past + lead] - back, offset[past + lead]))) is not None:
                then = history.hourly[:, hour]
                surge[:, lead] = np.where(then > threshold[:, 0], then - usual[:, 0], 0)
    last, before = (trailing(surge, target)[:, target.leads(hours)] for surge in surges)
    twice = (surges.max(axis=2).min(axis=0) > 0)[:, None, None]
    once_level, twice_level = PARAMS.surge_levels
    lift = np.where(twice & (target.levels >= twice_level), np.minimum(last, before)[..., None], 0)
    either = np.where(twice, np.maximum(last, before)[..., None], last[..., None])
    lift = np.where(target.levels >= once_level, either, lift)
    # A model that has seen the surge already is not raised again.
    floor = usual[..., None] + lift
    return np.where(lift > 0, np.maximum(forecast, floor), forecast)


def _turns(wall: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each hour, the month whose start is nearest, and the hours since that start."""
    times = (wall * HOUR).astype("datetime64[s]")
    month = (times + np.timedelta64(15, "D")).astype("datetime64[M]")
    return month.astype(int), wall - month.astype("datetime64[h]").astype(int)
