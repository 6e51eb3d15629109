"""What shared models know of a case: many simple guesses at the peak, and clues to which to trust.

Everything here is computed from readings before the case's origin. Arrays are cases x leads, or
cases x 1 where the lead makes no difference.
"""

from dataclasses import dataclass

import numpy as np

from slackwater.core import parallel
from slackwater.core.numerics import or_else
from slackwater.core.units import HOUR
from slackwater.predictors.forecast.analogues import analogues
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.quantiles import (
    DAY_H,
    LEVELS,
    WEEK_H,
    by_phase,
    mean_size,
    quantiles,
)
from slackwater.predictors.forecast.windows import Batch, Windows

LOOKBACK_H = 4 * WEEK_H
Columns = list[np.ndarray]


@dataclass(frozen=True)
class ForecastFeatures:
    """A row for each lead of each case, in the series' units. Clues have no unit.

    The first guesses are the last week's quantiles, one for each of `LEVELS`. `spread` is the
    last week's typical deviation. `scale` is the whole history's, and only weighs the losses.
    """

    guesses: np.ndarray
    clues: np.ndarray
    spread: np.ndarray
    scale: np.ndarray


def build_features(batch: Batch) -> ForecastFeatures:
    history, cases = batch
    peaks = cases.past_peaks(history, LOOKBACK_H)
    scale = cases.scale(history)[:, None]
    week = quantiles(peaks[:, -WEEK_H:])
    median = or_else(week[:, :1], 0)
    spread = or_else(mean_size(peaks[:, -WEEK_H:] - median), 0) + 0.02 * median + 1e-4 * scale
    today = or_else(quantiles(peaks[:, -DAY_H:], [0.5]), median)
    ever = quantiles(peaks, [0, 0.1, 0.5, 0.75, 0.9, 0.95, 0.99, 1])

    daily, daily_errors = _daily(peaks, cases, ever)
    matched, match_errors = _matched(history, cases)
    guesses = [*_columns(week), *_columns(ever), 1.5 * ever[:, -1:], scale]
    guesses += [*_recent(history, cases, peaks), *daily, *_weekly(peaks, cases), *matched]
    guesses += [*_day_kind(history, cases, peaks), *_trends(peaks, cases)]
    guesses = [or_else(guess, median) for guess in guesses]
    errors = [*daily_errors, *match_errors, *_changes(peaks, today, ever)]
    clues = [np.arcsinh((guess - today) / spread) for guess in guesses]
    clues += [np.log(or_else(error, spread) / spread + 0.05) for error in errors]
    clues += [np.log(spread / scale), np.log(median / scale + 1e-3), ever[:, -1:] / scale]
    clues += [*_bursts(peaks, ever), *_clock(history, cases)]
    return ForecastFeatures(
        _table(guesses, cases),
        np.nan_to_num(_table(clues, cases), copy=False),
        *_table([spread, history.scale[cases.rows, None]], cases).T,
    )


def training_set(
    history: History, hours: int, count: int
) -> tuple[ForecastFeatures, np.ndarray] | None:
    """Evidence for up to `count` past cases, and the peaks that came; None if there are none."""
    cases = Windows.sample(history, hours, count)
    actual = cases.outcomes(history).ravel()
    known = ~np.isnan(actual)
    if not known.any():
        return None
    gathered = parallel.parallel_map(
        build_features, cases.batches(history), "Learning from the past", threads=True
    )
    parts = [vars(evidence).values() for evidence in gathered]
    fields = (np.concatenate(field)[known] for field in zip(*parts, strict=True))
    return ForecastFeatures(*fields), actual[known]


def training_weights(evidence: ForecastFeatures) -> np.ndarray:
    """What makes losses comparable, so that a few wild series do not teach the model alone."""
    share = evidence.spread / evidence.scale
    weights = 1 / (evidence.scale * (share + 0.3 * share.mean()))
    return weights / np.mean(weights * evidence.spread)


def _columns(values: np.ndarray) -> Columns:
    """One array for each entry of the last axis."""
    return [column.reshape(len(values), -1) for column in np.moveaxis(values, -1, 0)]


def _table(columns: Columns, cases: Windows) -> np.ndarray:
    table = np.empty((len(columns), *cases.leads.shape), np.float32)
    for row, column in zip(table, columns, strict=True):
        row[:] = column
    return np.ascontiguousarray(table.reshape(len(columns), -1).T)


def _recent(history: History, cases: Windows, peaks: np.ndarray) -> Columns:
    """Guesses that the series stays as it has lately been."""
    last_hour = cases.past_readings(history, 1)
    return [
        or_else(last_hour[:, -1:], peaks[:, -1:]),
        np.fmin.reduce(last_hour, axis=1, keepdims=True),
        peaks[:, -1:],
        *_columns(quantiles(peaks[:, -6:], [0, 0.5, 1])),
        *_columns(quantiles(peaks[:, -DAY_H:], [0.1, 0.5, 0.9, 1])),
        *_columns(quantiles(peaks[:, -3 * DAY_H :], [*LEVELS[:3], 1])),
    ]


def _daily(peaks: np.ndarray, cases: Windows, ever: np.ndarray) -> tuple[Columns, Columns]:
    """Guesses from the same hour of earlier days, and how far off their median has been."""
    days = by_phase(peaks[:, -14 * DAY_H :], DAY_H)
    usual = or_else(quantiles(days, [0.25, 0.5, 0.75, 0.9, 1]), ever[:, None, [1, 2, 3, 4, 7]])
    neighbours = (np.roll(usual, 1, axis=1) + np.roll(usual, -1, axis=1))[..., [1, 3, 4]] / 2
    misses = peaks[:, -WEEK_H:] - np.tile(usual[..., 1], 7)
    shifts = [(6, [0.5]), (DAY_H, [0.5, 0.9]), (WEEK_H, [0.9, 0.97])]
    shift = np.hstack([quantiles(misses[:, -hours:], levels) for hours, levels in shifts])
    shifted = np.maximum(usual[..., 1:2] + shift[:, None], 0)
    guesses = [usual, neighbours, shifted, quantiles(days[..., -5:], [0.5, 1]), days[..., -1:]]
    errors = [mean_size(misses), mean_size(misses[:, -DAY_H:])]
    return _columns(cases.at_leads(np.concatenate(guesses, axis=-1))), errors


def _weekly(peaks: np.ndarray, cases: Windows) -> Columns:
    weeks = cases.at_leads(by_phase(peaks, WEEK_H))
    return [weeks[..., -1], *_columns(quantiles(weeks, [0, 0.5, 1]))]


def _day_kind(history: History, cases: Windows, peaks: np.ndarray) -> Columns:
    """The same hour of recent working days for a working day, and of weekends for a weekend."""
    first = history.start_s // HOUR + cases.origins[:, None]
    recent, was_weekend = peaks[:, -2 * WEEK_H :], _weekend(first + np.arange(-2 * WEEK_H, 0))
    weekend, working = (
        cases.at_leads(quantiles(by_phase(np.where(kind, recent, np.nan), DAY_H), [0.5, 0.9]))
        for kind in (was_weekend, ~was_weekend)
    )
    return _columns(np.where(_weekend(first + cases.leads)[..., None], weekend, working))


def _weekend(epoch_hour: np.ndarray) -> np.ndarray:
    return (epoch_hour + 3 * DAY_H) % WEEK_H >= 5 * DAY_H  # 1970 began on a Thursday


def _trends(peaks: np.ndarray, cases: Windows) -> Columns:
    """The last day and the last week, repeated while they keep growing as they have."""
    guesses = []
    for period in (DAY_H, WEEK_H):
        growth = quantiles(peaks[:, -WEEK_H:] - peaks[:, -WEEK_H - period : -period], [0.5])
        cycle = cases.at_leads(peaks[:, -period:])
        guesses.append(np.maximum(cycle + growth * (cases.leads // period + 1), 0))
    return guesses


def _matched(history: History, cases: Windows) -> tuple[Columns, Columns]:
    """Guesses from what followed moments like the last 3 and 24 hours, and how alike those are."""
    guesses, errors = [], []
    for window, reach, count in ((3, 10 * DAY_H, 12), (DAY_H, 14 * DAY_H, 6)):
        followed, distance = analogues(
            history, cases, window_hours=window, reach_hours=reach, count=count
        )
        ranked = _columns(quantiles(followed, [0, 0.25, 0.5, 0.75, 1]))
        guesses += [followed[..., :2].mean(axis=-1), *ranked]
        errors += [distance[:, :1], distance[:, -1:], ranked[3] - ranked[1]]
    return guesses, errors


def _changes(peaks: np.ndarray, today: np.ndarray, ever: np.ndarray) -> Columns:
    """How wrong it has been to expect the usual level, or the peak of some hours before."""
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
    moved = np.abs(back - back[:, :1]) > 0.4 * (ever[:, 6:7] - ever[:, :1])
    burst = back >= (ever[:, 2:3] + ever[:, -1:]) / 2
    counts = [
        np.count_nonzero(~np.isnan(peaks[:, -3 * DAY_H :]), axis=1),
        np.where(moved.any(axis=1), moved.argmax(axis=1), LOOKBACK_H),
        burst.argmax(axis=1),
        burst.sum(axis=1),
        burst[:, : 3 * DAY_H].sum(axis=1),
    ]
    return [np.log1p(count)[:, None] for count in counts]


def _clock(history: History, cases: Windows) -> Columns:
    hour = history.start_s // HOUR + cases.origins[:, None] + cases.leads
    angle = hour % DAY_H * (2 * np.pi / DAY_H)
    return [np.log1p(cases.leads), 1 / (1 + cases.leads), np.sin(angle), np.cos(angle)]
