"""Fit each periodic workload in every family, and keep the best on held-out cycles."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from slackwater.core.backtest.metrics.shapes import error_over_usage
from slackwater.core.fleet import TOO_NEW_S
from slackwater.core.progress import track
from slackwater.core.quantiles import nan_quantiles
from slackwater.features.periods.detect import Period, find_periods
from slackwater.features.periods.families import FITS, Cycles
from slackwater.features.periods.parameters import PARAMS
from slackwater.features.periods.shapes import LEVELS, Shapes, Wave

BATCH_READINGS = 2_000_000


def total_strength(periods: Sequence[Period]) -> float:
    return min(sum(period.strength for period in periods), 1.0)


def fit_shapes(
    values: np.ndarray, start_s: int, step_s: int, periods: Sequence[list[Period]] | None = None
) -> Shapes:
    """A shape for each row of `values` (workloads x steps, NaN in gaps).

    It is flat if the periods are weak, or if no family beats a constant on held-out cycles.
    """
    periods = find_periods(values, start_s, step_s) if periods is None else periods
    count = len(values)
    shapes = Shapes(
        step_s,
        level=np.full(count, np.nan),
        waves=[()] * count,
        residuals=np.full((count, len(LEVELS)), np.nan),
        error=np.full(count, np.nan),
        flat_error=np.full(count, np.nan),
    )
    strong = [
        row for row in range(count) if total_strength(periods[row]) >= PARAMS.periodic_strength
    ]
    size = BATCH_READINGS // max(values.shape[1], 1) + 1
    for first in track(range(0, len(strong), size), "Fitting shapes"):
        rows = strong[first : first + size]
        periods_s = [[period.period_s for period in periods[row]] for row in rows]
        _fit_batch(shapes, rows, _Batch(values[rows].astype(float), periods_s, start_s, step_s))
    for row in np.flatnonzero(~shapes.periodic):
        readings = values[row][~np.isnan(values[row])]
        if len(readings):
            shapes.level[row] = readings.mean(dtype=float)
            shapes.residuals[row] = nan_quantiles(readings, LEVELS) - shapes.level[row]
    return shapes


class _Batch:
    """Periodic workloads that are fitted together."""

    def __init__(
        self, values: np.ndarray, periods_s: list[list[float]], start_s: int, step_s: int
    ) -> None:
        self.values, self.periods_s, self.start_s, self.step_s = values, periods_s, start_s, step_s
        self.middles_s = start_s + (np.arange(values.shape[1]) + 0.5) * step_s
        self.longest = [round(max(periods) / step_s) for periods in periods_s]

    def training(self) -> np.ndarray:
        """The values without each workload's last quarter, in whole cycles and at least one."""
        training = self.values.copy()
        for series, cycle in zip(training, self.longest, strict=True):
            known = np.flatnonzero(~np.isnan(series))
            cycles = max(int(len(known) * PARAMS.held_out_share) // cycle, 1)
            held = min(cycles * cycle, len(known) // 2)
            series[known[-held] :] = np.nan
        return training

    def fit(
        self, family: str, values: np.ndarray, rows: Sequence[int]
    ) -> tuple[dict[int, list[Wave]], np.ndarray]:
        """The rows' waves, fitted shortest first to what the others leave, and their sums."""
        sharing = defaultdict(list)
        for row in rows:
            for period_s in self.periods_s[row]:
                sharing[period_s].append(row)
        waves, curves = defaultdict(list), np.zeros(values.shape)
        for period_s, members in sorted(sharing.items()):
            cycles = Cycles(period_s, self.start_s, self.step_s, values.shape[1])
            fitted = FITS[family](cycles, values[members] - curves[members])
            for row, parameters in zip(members, fitted, strict=True):
                waves[row].append(Wave(family, period_s, parameters))
                curves[row] += waves[row][-1].on_grid(self.middles_s, self.step_s)
        return waves, curves

    def level(self, row: int, rest: np.ndarray) -> float:
        """The mean of the latest readings, so that an old level shift does not linger."""
        recent = max(self.longest[row], TOO_NEW_S // self.step_s)
        return float(rest[~np.isnan(rest)][-recent:].mean())

    def errors(self, training: np.ndarray, curves: np.ndarray) -> np.ndarray:
        """Each curve's error on the readings that `training` lacks."""
        errors = np.empty(len(curves))
        for row, (seen, curve) in enumerate(zip(training, curves, strict=True)):
            held = np.isnan(seen)
            predicted = np.maximum(curve[held] + self.level(row, seen - curve), 0)
            errors[row] = error_over_usage(self.values[row, held], predicted)
        return errors


def _fit_batch(shapes: Shapes, rows: list[int], batch: _Batch) -> None:
    """Fill in those rows of `shapes`."""
    training, everyone = batch.training(), range(len(rows))
    errors = [batch.errors(training, np.zeros(training.shape))]
    errors += [batch.errors(training, batch.fit(name, training, everyone)[1]) for name in FITS]
    # A tie goes to the simpler shape.
    winners = np.nan_to_num(errors, nan=np.inf).round(4).argmin(axis=0)
    for index, family in enumerate(FITS, start=1):
        won = np.flatnonzero(winners == index).tolist()
        waves, curves = batch.fit(family, batch.values, won)
        for member in won:
            row, rest = rows[member], batch.values[member] - curves[member]
            shapes.waves[row], shapes.level[row] = tuple(waves[member]), batch.level(member, rest)
            shapes.residuals[row] = nan_quantiles(rest, LEVELS) - shapes.level[row]
            shapes.error[row], shapes.flat_error[row] = errors[index][member], errors[0][member]
