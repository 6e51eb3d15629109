"""Fallbacks for series with too little history, and the constraints on every forecast."""

import numpy as np

from slackwater.core.fleet import TOO_NEW_S
from slackwater.core.numerics import or_else
from slackwater.core.units import HOUR
from slackwater.predictors.forecast.base import Forecaster
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.parameters import PARAMS
from slackwater.predictors.forecast.quantiles import quantiles, tidy

HISTORY, TOO_NEW, SPARSE, NO_READINGS = "history", "too new", "sparse", "no readings"


def basis(history: History) -> np.ndarray:
    """What each series' forecast rests on."""
    known = ~np.isnan(history.peaks)
    age_s = (history.hours - known.argmax(axis=1)) * HOUR
    sparse = known[:, -PARAMS.recent_hours :].sum(axis=1) < PARAMS.min_recent_hours
    return np.select(
        [~known.any(axis=1), age_s < TOO_NEW_S, sparse], [NO_READINGS, TOO_NEW, SPARSE], HISTORY
    )


def forecast_with(model: Forecaster, history: History, hours: int) -> np.ndarray:
    return complete(model.predict(history, hours), history)


def complete(forecast: np.ndarray, history: History) -> np.ndarray:
    """A model's answer with its blanks filled, made cautious where history is thin.

    It stays NaN only for a series that has neither a reading nor a request.
    """
    rests_on = basis(history)
    usual = or_else(quantiles(history.latest(PARAMS.recent_hours)), history.highest[:, None])
    forecast = or_else(forecast, usual[:, None])
    unread = rests_on == NO_READINGS
    forecast[unread] = history.request[unread, None, None]
    forecast = tidy(np.minimum(forecast, _ceiling(history)[:, None, None]))
    # A few hours say little about rare peaks, so the top quantile keeps the whole reservation.
    thin = (rests_on == TOO_NEW) | (rests_on == SPARSE)
    reserved = or_else(history.request, PARAMS.unrequested_factor * history.highest)
    forecast[thin, :, -1] = np.maximum(forecast[thin, :, -1], reserved[thin, None])
    return forecast


def _ceiling(history: History) -> np.ndarray:
    """The request, in a fleet whose series reach it and stop there, as VMs do; else infinity."""
    share = history.highest / history.request
    low, high = PARAMS.at_request
    exceeds = share > high
    stops = (share > low) & ~exceeds
    capped = stops.sum() >= PARAMS.stops_per_excess * max(exceeds.sum(), 1)
    return np.where(capped & (share <= high), history.scale, np.inf).astype(np.float32)
