"""Fallbacks for series with too little history, and the constraints on every forecast."""

import numpy as np

from slackwater.core.fleet import TOO_NEW_S
from slackwater.core.numerics import or_else
from slackwater.core.units import HOUR
from slackwater.predictors.forecast.base import FORECASTERS, Forecaster
from slackwater.predictors.forecast.clock import on_wall_clock, wall_leads
from slackwater.predictors.forecast.history import History, trailing
from slackwater.predictors.forecast.parameters import PARAMS
from slackwater.predictors.forecast.quantiles import quantiles, tidy

HISTORY, TOO_NEW, SPARSE, NO_READINGS = "history", "too new", "sparse", "no readings"


def basis(history: History) -> np.ndarray:
    """What each series' forecast rests on."""
    known = ~np.isnan(history.hourly)
    age_s = (history.hours - known.argmax(axis=1)) * HOUR
    too_new = age_s < max(TOO_NEW_S, 2 * history.target.period * HOUR)
    sparse = known[:, -PARAMS.recent_hours :].sum(axis=1) < PARAMS.min_recent_hours
    return np.select([~known.any(axis=1), too_new, sparse], [NO_READINGS, TOO_NEW, SPARSE], HISTORY)


def fitted(name: str, history: History, hours: int) -> Forecaster:
    return FORECASTERS.get(name)().fit(on_wall_clock(history), hours)


def forecast_with(model: Forecaster, history: History, hours: int) -> np.ndarray:
    leads = wall_leads(history, hours)
    forecast = model.predict(on_wall_clock(history), (leads[-1] + 1) * history.target.period)
    return complete(forecast[:, leads], history)


def complete(forecast: np.ndarray, history: History) -> np.ndarray:
    """A model's answer with its blanks filled, made cautious where history is thin.

    It stays NaN only for a series that has neither a reading nor a request.
    """
    rests_on = basis(history)
    if len(blank := np.flatnonzero(np.isnan(forecast).any(axis=(1, 2)))):
        forecast = forecast.copy()
        forecast[blank] = or_else(forecast[blank], _usual(history.take(blank))[:, None])
    forecast = tidy(np.minimum(forecast, _ceiling(history)[:, None, None]))
    unread = rests_on == NO_READINGS
    forecast[unread] = history.request[unread, None, None]
    # A few hours say little about rare peaks, so the top quantiles keep the whole reservation.
    thin = (rests_on == TOO_NEW) | (rests_on == SPARSE)
    reserved = or_else(history.request, PARAMS.unrequested_factor * history.highest)
    top = forecast[..., history.target.positions((PARAMS.reserved_level,))[0] :]
    top[thin] = np.maximum(top[thin], reserved[thin, None, None])
    return forecast


def _usual(history: History) -> np.ndarray:
    """Series x levels, of the recent periods; failing those, of what there is of one."""
    whole = quantiles(history.latest(PARAMS.recent_hours), history.levels)
    part = trailing(history.hourly, history.target)[:, -1:]
    return or_else(or_else(whole, part), history.highest[:, None])


def _ceiling(history: History) -> np.ndarray:
    """The request, in a fleet whose series reach it and stop there, as VMs do; else infinity."""
    share = history.highest / history.request
    low, high = PARAMS.at_request
    exceeds = share > high
    stops = (share > low) & ~exceeds
    capped = stops.sum() >= PARAMS.stops_per_excess * max(exceeds.sum(), 1)
    return np.where(capped & (share <= high), history.scale, np.inf).astype(np.float32)
