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
from slackwater.predictors.forecast.peers import Peers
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
# The first columns of `X` tell the lead; with the next, they are too coarse to tell series apart.
LEAD_FEATURES, COARSE_FEATURES = 2, 10
_LAGS = np.array([1, 2, 3, 6, 12, 24, 48])


@dataclass(frozen=True)
class ForecastFeatures:
    """A row for each lead of each window. Base forecasts, spread and scale have the series' units.

    `spread` is the last week's mean absolute deviation. `scale` is the whole history's, and only
    weighs losses.
    """

    base_forecasts: np.ndarray
    X: np.ndarray
    spread: np.ndarray
    scale: np.ndarray
    group_size: np.ndarray


def build_features(batch: Batch) -> ForecastFeatures:
    history, windows, peers = batch
    past = windows.past(history.trailing, PARAMS.lookback_hours)
    scale = windows.scale(history)[:, None]
    week = quantiles(past[:, -WEEK_H:], LEVELS)
    median = or_else(week[:, :1], 0)
    spread = or_else(mean_size(past[:, -WEEK_H:] - median), 0)
    spread = spread + PARAMS.spread_floor_of_median * median + PARAMS.spread_floor_of_scale * scale
    today = or_else(quantiles(past[:, -DAY_H:], [0.5]), median)
    ever = quantiles(past, [0, 0.1, 0.5, 0.75, 0.9, 0.95, 0.99, 1])

    parts = [
        _daily(past, windows, ever),
        _calendar(history, windows, past),
        _matched(history, windows),
        _group(peers, windows, past),
    ]
    base = [*_columns(week), *_columns(ever), *_recent(history, windows, past)]
    base += [*_trends(past, windows), *(column for forecasts, _ in parts for column in forecasts)]
    base = [or_else(forecast, median) for forecast in base]
    errors = [*(column for _, errors in parts for column in errors), *_changes(past, today, ever)]

    def relative(error: np.ndarray) -> np.ndarray:
        return np.log(or_else(error, spread) / spread + PARAMS.error_floor)

    X = [np.log1p(windows.leads), 1 / (1 + windows.leads)]
    X += [relative(_persistence_error(past, windows)), *_duty(past, windows)]
    X += [np.arcsinh((forecast - today) / spread) for forecast in base]
    X += [*map(relative, errors), *_bursts(past, ever)]
    X += [np.log(spread / scale), np.log(median / scale + 1e-3), ever[:, -1:] / scale]
    # These fill in the distribution, and tell the network nothing new.
    others = [*_columns(quantiles(past[:, -2 * WEEK_H :], np.arange(0.05, 1, 0.1)))]
    others += [np.fmax(history.request[windows.rows, None], ever[:, -1:])]
    others += [ever[:, -1:] * factor for factor in PARAMS.record_factors]
    others += [ever[:, :1] / PARAMS.record_factors[-1]]
    base += [or_else(forecast, median) for forecast in others]
    of_series = [history.scale[windows.rows, None], peers.size[windows.rows, None]]
    return ForecastFeatures(
        _table(base, windows),
        np.nan_to_num(_table(X, windows), copy=False),
        *_table([spread, *of_series], windows).T,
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
    """What each row's loss is multiplied by.

    One part counts errors in cores or bytes, so that the large workloads matter. The other counts
    them against each series' own spread, so that the small ones are learnt too.
    """
    share = features.spread / features.scale
    own = 1 / (features.scale * (share + PARAMS.weight_smoothing * share.mean()))
    own /= np.mean(own * features.spread)
    return (1 - PARAMS.absolute_share) * own + PARAMS.absolute_share / features.spread.mean()


def _columns(values: np.ndarray) -> Columns:
    """One array for each entry of the last axis."""
    return [column.reshape(len(values), -1) for column in np.moveaxis(values, -1, 0)]


def _table(columns: Columns, windows: Windows) -> np.ndarray:
    table = np.empty((len(columns), *windows.leads.shape), np.float32)
    for row, column in zip(table, columns, strict=True):
        row[:] = column
    return np.ascontiguousarray(table.reshape(len(columns), -1).T)


def _recent(history: History, windows: Windows, past: np.ndarray) -> Columns:
    """Persistence forecasts: the latest readings, and quantiles of the latest hours."""
    last_hour = windows.past_readings(history, 1)
    return [
        or_else(last_hour[:, -1:], past[:, -1:]),
        np.fmin.reduce(last_hour, axis=1, keepdims=True),
        past[:, -1:],
        *_columns(quantiles(past[:, -6:], [0, 0.5, 1])),
        *_columns(quantiles(past[:, -DAY_H:], [0.1, 0.5, 0.9, 1])),
        *_columns(quantiles(past[:, -3 * DAY_H :], [*LEVELS[:3], 1])),
    ]


def _daily(past: np.ndarray, windows: Windows, ever: np.ndarray) -> tuple[Columns, Columns]:
    """Seasonal quantiles by hour of day, and the recent errors of their median."""
    days = by_phase(past[:, -14 * DAY_H :], DAY_H)
    usual = or_else(quantiles(days, [0.25, 0.5, 0.75, 0.9, 1]), ever[:, None, [1, 2, 3, 4, 7]])
    around = np.concatenate([np.roll(days, hours, axis=1) for hours in (-1, 0, 1)], axis=-1)
    neighbours = quantiles(around, [0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95])
    misses = past[:, -WEEK_H:] - np.tile(usual[..., 1], 7)
    shifts = [(6, [0.5]), (DAY_H, [0.5, 0.9]), (WEEK_H, [0.9, 0.97])]
    shift = np.hstack([quantiles(misses[:, -hours:], levels) for hours, levels in shifts])
    shifted = np.maximum(usual[..., 1:2] + shift[:, None], 0)
    base = [usual, neighbours, shifted, quantiles(days[..., -5:], [0.5, 1]), days[..., -1:]]
    errors = [mean_size(misses), mean_size(misses[:, -DAY_H:])]
    return _columns(windows.at_leads(np.concatenate(base, axis=-1))), errors


def _calendar(history: History, windows: Windows, past: np.ndarray) -> tuple[Columns, Columns]:
    """The same hour of earlier weeks and of days of the same kind, also moved to today's level."""
    first = history.start_s // HOUR + windows.origins[:, None]
    recent, was_weekend = past[:, -3 * WEEK_H :], _weekend(first + np.arange(-3 * WEEK_H, 0))
    weekend, working = (
        quantiles(by_phase(np.where(kind, recent, np.nan), DAY_H), [0.5, 0.9])
        for kind in (was_weekend, ~was_weekend)
    )
    is_weekend = _weekend(first + windows.leads)[..., None]
    of_kind = np.where(is_weekend, windows.at_leads(weekend), windows.at_leads(working))
    weeks = windows.at_leads(by_phase(past, WEEK_H))
    ranked = quantiles(weeks, [0, 0.5, 1])
    base, errors = [*_columns(of_kind), weeks[..., -1], *_columns(ranked)], []
    # Each profile as it would have been for the last week, and as it is for the leads.
    typical = (np.tile(kind[..., 0], 7) for kind in (weekend, working))
    profiles = [
        (np.where(was_weekend[:, -WEEK_H:], *typical), of_kind[..., 0]),
        (quantiles(by_phase(past[:, :-WEEK_H], WEEK_H), [0.5])[..., 0], ranked[..., 1]),
        (past[:, -2 * WEEK_H : -WEEK_H], weeks[..., -1]),
    ]
    for before, ahead in profiles:
        misses = past[:, -WEEK_H:] - before
        shift = quantiles(misses[:, -DAY_H:], [0.5])
        drift = quantiles(np.abs(misses[:, DAY_H:] - misses[:, :-DAY_H]), [0.8])
        shifts = (misses[:, -1:], shift, shift + drift, shift - drift)
        base += [np.maximum(ahead + each, 0) for each in shifts]
        errors += [drift, mean_size(misses[:, -DAY_H:] - shift)]
    return base, errors


def _group(peers: Peers, windows: Windows, past: np.ndarray) -> tuple[Columns, Columns]:
    """Forecasts from the group's mean at this series' size, and how far the two lie apart."""
    own, group = past[:, -2 * WEEK_H :], windows.past(peers.mean, 2 * WEEK_H)
    size = mean_size(group)
    group = or_else(group * mean_size(own) / np.where(size > 0, size, np.nan), own)
    base = [
        group[:, -1:],
        *_columns(quantiles(group[:, -DAY_H:], [0.5, 1])),
        *_columns(windows.at_leads(quantiles(by_phase(group, DAY_H), [0.25, 0.5, 0.9]))),
    ]
    return base, [mean_size((group - own)[:, -WEEK_H:])]


def _weekend(epoch_hour: np.ndarray) -> np.ndarray:
    return (epoch_hour + 3 * DAY_H) % WEEK_H >= 5 * DAY_H  # 1970 began on a Thursday


def _trends(past: np.ndarray, windows: Windows) -> Columns:
    """Seasonal naive forecasts with drift, by day and by week."""
    base = []
    for period in (DAY_H, WEEK_H):
        growth = quantiles(past[:, -WEEK_H:] - past[:, -WEEK_H - period : -period], [0.5])
        cycle = windows.at_leads(past[:, -period:])
        base.append(np.maximum(cycle + growth * (windows.leads // period + 1), 0))
    return base


def _matched(history: History, windows: Windows) -> tuple[Columns, Columns]:
    """Analogue forecasts from matches of the last few hours, and the matches' distances."""
    base, errors = [], []
    for window, reach, count in PARAMS.analogues:
        followed, distance = analogues(
            history, windows, window_hours=window, reach_hours=reach, count=count
        )
        ranked = _columns(quantiles(followed, [0, 0.25, 0.5, 0.75, 1]))
        base += [followed[..., :2].mean(axis=-1), *ranked]
        errors += [distance[:, :1], distance[:, -1:], ranked[3] - ranked[1]]
    return base, errors


def _changes(past: np.ndarray, today: np.ndarray, ever: np.ndarray) -> Columns:
    """Mean absolute errors of the median, and of naive forecasts at several lags."""
    week = past[:, -WEEK_H:]
    return [
        mean_size(past - ever[:, 2:3]),
        mean_size(past[:, -DAY_H:] - today),
        mean_size(np.diff(past[:, -DAY_H - 1 :])),
        *(mean_size(week - past[:, -WEEK_H - lag : -lag]) for lag in (1, 6, DAY_H, WEEK_H)),
    ]


def _bursts(past: np.ndarray, ever: np.ndarray) -> Columns:
    """How fully the series is known, how long it has kept its level, and how it bursts."""
    back = past[:, ::-1]
    moved = np.abs(back - back[:, :1]) > PARAMS.level_shift * (ever[:, 6:7] - ever[:, :1])
    burst = back >= (ever[:, 2:3] + ever[:, -1:]) / 2
    counts = [
        np.count_nonzero(~np.isnan(past[:, -3 * DAY_H :]), axis=1),
        np.where(moved.any(axis=1), moved.argmax(axis=1), PARAMS.lookback_hours),
        burst.argmax(axis=1),
        burst.sum(axis=1),
        burst[:, : 3 * DAY_H].sum(axis=1),
    ]
    return [np.log1p(count)[:, None] for count in counts]


def _persistence_error(past: np.ndarray, windows: Windows) -> np.ndarray:
    """How far the series has lately moved in about as many hours as the lead."""
    recent = past[:, -2 * WEEK_H :]
    errors = np.hstack([mean_size(recent - past[:, -2 * WEEK_H - lag : -lag]) for lag in _LAGS])
    nearest = np.searchsorted(_LAGS, windows.leads + 1).clip(max=len(_LAGS) - 1)
    return np.take_along_axis(errors, nearest, axis=1)


def _duty(past: np.ndarray, windows: Windows) -> Columns:
    """How much of the time the series was on, and how often it was neither on nor off."""
    low, high = _columns(quantiles(past, [0.02, 0.98]))
    on = ((past - low) / np.where(high > low, high - low, np.inf)).clip(0, 1)
    by_hour = mean_size(by_phase(on, DAY_H))[..., 0]
    lately = [mean_size(on[:, -hours:]) for hours in (1, 6, DAY_H, WEEK_H, PARAMS.lookback_hours)]
    return [*lately, mean_size(np.minimum(on, 1 - on)), windows.at_leads(by_hour)]
