"""The global forecasters' inputs: base forecasts, and a scale-free feature matrix to weight them.

Base forecasts are seasonal quantiles, recent levels, trends and nearest-neighbour analogues. Only
readings before a window's origin are used. Arrays are windows x leads, or windows x 1 where the
lead makes no difference.
"""

from dataclasses import dataclass

import numpy as np

from slackwater.core import parallel
from slackwater.core.numerics import or_else
from slackwater.core.units import HOUR
from slackwater.predictors.forecast.analogues import analogues
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.parameters import PARAMS
from slackwater.predictors.forecast.quantiles import (
    DAY_H,
    LEVELS,
    WEEK_H,
    by_phase,
    mean_size,
    quantiles,
)
from slackwater.predictors.forecast.windows import Batch, Windows

Columns = list[np.ndarray]


@dataclass(frozen=True)
class ForecastFeatures:
    """A row for each lead of each window. All but `X` are in the series' units.

    The first base forecasts are the last week's quantiles, one for each level. `spread` is
    the last week's mean absolute deviation. `scale` is the whole history's, and only weighs losses.
    """

    base_forecasts: np.ndarray
    X: np.ndarray
    spread: np.ndarray
    scale: np.ndarray


def build_features(batch: Batch) -> ForecastFeatures:
    history, windows = batch
    peaks = windows.past_peaks(history, PARAMS.lookback_hours)
    scale = windows.scale(history)[:, None]
    week = quantiles(peaks[:, -WEEK_H:], history.levels)
    median = or_else(quantiles(peaks[:, -WEEK_H:], [0.5]), 0)
    spread = or_else(mean_size(peaks[:, -WEEK_H:] - median), 0)
    spread = spread + PARAMS.spread_floor_of_median * median + PARAMS.spread_floor_of_scale * scale
    today = or_else(quantiles(peaks[:, -DAY_H:], [0.5]), median)
    ever = quantiles(peaks, [0, 0.1, 0.5, 0.75, 0.9, 0.95, 0.99, 1])

    daily, daily_errors = _daily(peaks, windows, ever)
    matched, match_errors = _matched(history, windows)
    base = [*_columns(week), *_columns(ever), PARAMS.record_factor * ever[:, -1:], scale]
    base += [*_recent(history, windows, peaks), *daily, *_weekly(peaks, windows), *matched]
    base += [*_day_kind(history, windows, peaks), *_trends(peaks, windows)]
    base = [or_else(forecast, median) for forecast in base]
    errors = [*daily_errors, *match_errors, *_changes(peaks, today, ever)]
    X = [np.arcsinh((forecast - today) / spread) for forecast in base]
    X += [np.log(or_else(error, spread) / spread + PARAMS.error_floor) for error in errors]
    X += [np.log(spread / scale), np.log(median / scale + 1e-3), ever[:, -1:] / scale]
    X += [*_bursts(peaks, ever), *_clock(history, windows)]
    return ForecastFeatures(
        _table(base, windows),
        np.nan_to_num(_table(X, windows), copy=False),
        *_table([spread, history.scale[windows.rows, None]], windows).T,
    )


def training_set(
    history: History, hours: int, count: int
) -> tuple[ForecastFeatures, np.ndarray] | None:
    """Features of up to `count` past windows, and their targets; None if there are none."""
    windows = Windows.sample(history, hours, count)
    actual = windows.outcomes(history).ravel()
    known = ~np.isnan(actual)
    if not known.any():
        return None
    built = parallel.parallel_map(
        build_features, windows.batches(history), "Learning from the past", threads=True
    )
    parts = [vars(features).values() for features in built]
    fields = (np.concatenate(field)[known] for field in zip(*parts, strict=True))
    return ForecastFeatures(*fields), actual[known]


def training_weights(features: ForecastFeatures) -> np.ndarray:
    """Sample weights that normalise losses, so that a few volatile series do not dominate."""
    share = features.spread / features.scale
    weights = 1 / (features.scale * (share + PARAMS.weight_smoothing * share.mean()))
    return weights / np.mean(weights * features.spread)


def _columns(values: np.ndarray) -> Columns:
    """One array for each entry of the last axis."""
    return [column.reshape(len(values), -1) for column in np.moveaxis(values, -1, 0)]


def _table(columns: Columns, windows: Windows) -> np.ndarray:
    table = np.empty((len(columns), *windows.leads.shape), np.float32)
    for row, column in zip(table, columns, strict=True):
        row[:] = column
    return np.ascontiguousarray(table.reshape(len(columns), -1).T)


def _recent(history: History, windows: Windows, peaks: np.ndarray) -> Columns:
    """Persistence forecasts: the latest readings, and quantiles of the latest hours."""
    last_hour = windows.past_readings(history, 1)
    return [
        or_else(last_hour[:, -1:], peaks[:, -1:]),
        np.fmin.reduce(last_hour, axis=1, keepdims=True),
        peaks[:, -1:],
        *_columns(quantiles(peaks[:, -6:], [0, 0.5, 1])),
        *_columns(quantiles(peaks[:, -DAY_H:], [0.1, 0.5, 0.9, 1])),
        *_columns(quantiles(peaks[:, -3 * DAY_H :], [*LEVELS[:3], 1])),
    ]


def _daily(peaks: np.ndarray, windows: Windows, ever: np.ndarray) -> tuple[Columns, Columns]:
    """Seasonal quantiles by hour of day, and the recent errors of their median."""
    days = by_phase(peaks[:, -14 * DAY_H :], DAY_H)
    usual = or_else(quantiles(days, [0.25, 0.5, 0.75, 0.9, 1]), ever[:, None, [1, 2, 3, 4, 7]])
    neighbours = (np.roll(usual, 1, axis=1) + np.roll(usual, -1, axis=1))[..., [1, 3, 4]] / 2
    misses = peaks[:, -WEEK_H:] - np.tile(usual[..., 1], 7)
    shifts = [(6, [0.5]), (DAY_H, [0.5, 0.9]), (WEEK_H, [0.9, 0.97])]
    shift = np.hstack([quantiles(misses[:, -hours:], levels) for hours, levels in shifts])
    shifted = np.maximum(usual[..., 1:2] + shift[:, None], 0)
    base = [usual, neighbours, shifted, quantiles(days[..., -5:], [0.5, 1]), days[..., -1:]]
    errors = [mean_size(misses), mean_size(misses[:, -DAY_H:])]
    return _columns(windows.at_leads(np.concatenate(base, axis=-1))), errors


def _weekly(peaks: np.ndarray, windows: Windows) -> Columns:
    weeks = windows.at_leads(by_phase(peaks, WEEK_H))
    return [weeks[..., -1], *_columns(quantiles(weeks, [0, 0.5, 1]))]


def _day_kind(history: History, windows: Windows, peaks: np.ndarray) -> Columns:
    """The same hour of recent working days for a working day, and of weekends for a weekend."""
    first = history.start_s // HOUR + windows.origins[:, None]
    recent, was_weekend = peaks[:, -2 * WEEK_H :], _weekend(first + np.arange(-2 * WEEK_H, 0))
    weekend, working = (
        windows.at_leads(quantiles(by_phase(np.where(kind, recent, np.nan), DAY_H), [0.5, 0.9]))
        for kind in (was_weekend, ~was_weekend)
    )
    return _columns(np.where(_weekend(first + windows.leads)[..., None], weekend, working))


def _weekend(epoch_hour: np.ndarray) -> np.ndarray:
    return (epoch_hour + 3 * DAY_H) % WEEK_H >= 5 * DAY_H  # 1970 began on a Thursday


def _trends(peaks: np.ndarray, windows: Windows) -> Columns:
    """Seasonal naive forecasts with drift, by day and by week."""
    base = []
    for period in (DAY_H, WEEK_H):
        growth = quantiles(peaks[:, -WEEK_H:] - peaks[:, -WEEK_H - period : -period], [0.5])
        cycle = windows.at_leads(peaks[:, -period:])
        base.append(np.maximum(cycle + growth * (windows.leads // period + 1), 0))
    return base


def _matched(history: History, windows: Windows) -> tuple[Columns, Columns]:
    """Analogue forecasts from matches of the last 3 and 24 hours, and the matches' distances."""
    base, errors = [], []
    for window, reach, count in PARAMS.analogues:
        followed, distance = analogues(
            history, windows, window_hours=window, reach_hours=reach, count=count
        )
        ranked = _columns(quantiles(followed, [0, 0.25, 0.5, 0.75, 1]))
        base += [followed[..., :2].mean(axis=-1), *ranked]
        errors += [distance[:, :1], distance[:, -1:], ranked[3] - ranked[1]]
    return base, errors


def _changes(peaks: np.ndarray, today: np.ndarray, ever: np.ndarray) -> Columns:
    """Mean absolute errors of the median, and of naive forecasts at several lags."""
    week = peaks[:, -WEEK_H:]
    return [
        mean_size(peaks - ever[:, 2:3]),
        mean_size(peaks[:, -DAY_H:] - today),
        mean_size(np.diff(peaks[:, -DAY_H - 1 :])),
        *(mean_size(week - peaks[:, -WEEK_H - lag : -lag]) for lag in (1, 6, DAY_H, WEEK_H)),
    ]


def _bursts(peaks: np.ndarray, ever: np.ndarray) -> Columns:
    """How fully the series is known, how long it has kept its level, and how it bursts."""
    back = peaks[:, ::-1]
    moved = np.abs(back - back[:, :1]) > PARAMS.level_shift * (ever[:, 6:7] - ever[:, :1])
    burst = back >= (ever[:, 2:3] + ever[:, -1:]) / 2
    counts = [
        np.count_nonzero(~np.isnan(peaks[:, -3 * DAY_H :]), axis=1),
        np.where(moved.any(axis=1), moved.argmax(axis=1), PARAMS.lookback_hours),
        burst.argmax(axis=1),
        burst.sum(axis=1),
        burst[:, : 3 * DAY_H].sum(axis=1),
    ]
    return [np.log1p(count)[:, None] for count in counts]


def _clock(history: History, windows: Windows) -> Columns:
    hour = history.start_s // HOUR + windows.origins[:, None] + windows.leads
    angle = hour % DAY_H * (2 * np.pi / DAY_H)
    return [np.log1p(windows.leads), 1 / (1 + windows.leads), np.sin(angle), np.cos(angle)]
