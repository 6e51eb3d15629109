"""Fit on the known workloads once, then complete any number of rows from a few probes each."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.predictors.completion import estimates
from slackwater.predictors.completion.backtest import GAPS, cross_validate, folds
from slackwater.predictors.completion.blending import Estimate, blend
from slackwater.predictors.completion.calibration import (
    UNTESTED_ERRORS,
    ProbeCalibration,
    calibrate_by_probes,
)
from slackwater.predictors.completion.failures import Failures, calibrated_weights, trials
from slackwater.predictors.completion.matrix import Matrix, finite_logs
from slackwater.predictors.completion.models import AUTO, BASELINE, all_models
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.probes import first_probes, single_options
from slackwater.predictors.completion.row import Row
from slackwater.predictors.completion.training_matrix import TrainingMatrix

Calibrations = Mapping[int, ProbeCalibration]


def possible_counts(training: TrainingMatrix) -> list[int]:
    """The counts of probes that a backtest on these references can try."""
    most = np.isfinite(training.logs).sum(axis=1).max()
    return [GAPS, *(count for count in PARAMS.probe_counts if count < most)]


def probe_count(training: TrainingMatrix, values: np.ndarray, name: str) -> int:
    """`GAPS` for a reference's row as it was learned from."""
    row = training.matrix.row_of.get(name)
    if row is not None and np.array_equal(training.matrix.values[row], values, equal_nan=True):
        return GAPS
    return int(np.isfinite(values).sum())


def _nearest(counts: Iterable[int], count: int) -> int:
    """Gaps, no probe and some probes are three unlike cases, which stand in for each other last."""

    def distance(other: int) -> tuple[bool, float]:
        return min(other, 1) != min(count, 1), abs(math.log((other + 2) / (count + 2)))

    return min(counts, key=distance)


@dataclass(frozen=True, eq=False)
class Completer:
    """`new_families` stands in for `calibrations` where no reference is of a workload's family.

    `gaps` holds the estimates of the references' own cells.
    """

    training: TrainingMatrix
    priors: Mapping[str, Prior]
    calibrations: Calibrations
    failures: Failures
    new_families: Calibrations = field(default_factory=dict)
    gaps: Estimate | None = None

    @classmethod
    def fit(cls, matrix: Matrix, model: str = AUTO, probes: Iterable[int] = ()) -> "Completer":
        """Blend and calibrate by a backtest. Knowing rows' counts of `probes` shortens it."""
        training = TrainingMatrix.of(matrix)
        counts = set(probes) or set(possible_counts(training))
        return cls._fit(training, model, counts, counts - {GAPS})

    @classmethod
    def for_own_rows(cls, matrix: Matrix, model: str = AUTO) -> "Completer":
        """Backtested only in the cases that this matrix's incomplete rows are in."""
        training = TrainingMatrix.of(matrix)
        counts: dict[bool, set[int]] = {False: set(), True: set()}
        for values, name in zip(matrix.values, matrix.workloads, strict=True):
            if np.isnan(values).any():
                counts[training.is_new_family(name)].add(probe_count(training, values, name))
        if not any(counts.values()):
            counts[False].add(0)
        return cls._fit(training, model, counts[False], counts[True])

    @classmethod
    def _fit(
        cls, training: TrainingMatrix, model: str, usual: set[int], new_family: set[int]
    ) -> "Completer":
        possible = possible_counts(training)

        def backtest(counts: set[int], by_family: bool) -> pl.DataFrame:
            nearest = sorted({_nearest(possible, count) for count in counts})
            return cross_validate(training, model, nearest, by_family, quick=True)

        by_family = backtest(new_family - {GAPS} if training.has_families else set(), True)
        return cls.from_backtest(training, backtest(usual, False), by_family, model)

    @classmethod
    def from_backtest(
        cls, training: TrainingMatrix, tried: pl.DataFrame, by_family: pl.DataFrame, model: str
    ) -> "Completer":
        untested = ProbeCalibration(
            2, {BASELINE if model == AUTO else model: 1.0}, UNTESTED_ERRORS, tested=False
        )
        new_families = calibrate_by_probes(by_family)
        calibrations = calibrate_by_probes(tried) or new_families or {2: untested}
        used = {
            name for c in (*calibrations.values(), *new_families.values()) for name in c.weights
        }
        priors = {name: all_models()[name].learn(training) for name in sorted(used)}
        hidden = folds(training) if training.failed.any() else []
        weights = calibrated_weights(trials(fold.training, fold.hidden) for fold in hidden)
        gaps = _gaps(training, calibrations[GAPS]) if GAPS in calibrations else None
        return cls(training, priors, calibrations, Failures(training, weights), new_families, gaps)

    @property
    def settings(self) -> list[str]:
        return self.training.matrix.settings

    def calibration(self, values: np.ndarray, name: str) -> ProbeCalibration:
        is_new = self.new_families and self.training.is_new_family(name)
        calibrations = self.new_families if is_new else self.calibrations
        return calibrations[_nearest(calibrations, probe_count(self.training, values, name))]

    def complete(self, known: Mapping[str, float], name: str = "") -> Row:
        """The row of a workload with these measurements, where inf means that it cannot run."""
        return self.complete_values(self.values(known), name)

    def complete_values(self, values: np.ndarray, name: str = "") -> Row:
        """The same from a value for each setting, NaN where it is unknown."""
        return next(self.complete_rows(values[None], [name]))

    def complete_rows(self, table: np.ndarray, names: Sequence[str]) -> Iterator[Row]:
        """The same for many workloads, which is far quicker than one by one."""
        calibrations = list(map(self.calibration, table, names))
        for values, name, calibration, centre, spread in zip(
            table, names, calibrations, *self._estimates(table, names, calibrations), strict=True
        ):
            measured, ran, fails = ~np.isnan(values), np.isfinite(values), 1.0 * np.isinf(values)
            if not measured.all():
                fails = np.where(measured, fails, self.failures.chances(values, name))
            centre[ran], spread[ran] = np.log(values[ran]), 0
            margins = np.outer(spread, calibration.errors)
            yield Row(self.settings, centre, margins, fails, measured, not measured.any())

    def _estimates(
        self, table: np.ndarray, names: Sequence[str], calibrations: list[ProbeCalibration]
    ) -> Estimate:
        centre, spread = np.zeros((2, *table.shape))
        cases: dict[ProbeCalibration, list[int]] = {}
        for row in np.flatnonzero(~np.isfinite(table).all(axis=1)).tolist():
            if self.gaps is not None and probe_count(self.training, table[row], names[row]) == GAPS:
                own = self.training.matrix.row_of[names[row]]
                centre[row], spread[row] = self.gaps[0][own], self.gaps[1][own]
            else:
                cases.setdefault(calibrations[row], []).append(row)
        for calibration, rows in cases.items():
            known = [names[row] for row in rows], finite_logs(table[rows])
            each = [
                estimates.of_any_rows(self.training, model, self.priors[model], *known)
                for model in calibration.weights
            ]
            centre[rows], spread[rows] = blend(list(calibration.weights.values()), each)
        return centre, spread

    def advise(self, count: int = 2) -> list[str]:
        """The settings in which to measure a new workload, best first."""
        advised = first_probes(self.training, single_options(self.training), count)
        return [self.settings[column] for column in advised]

    def values(self, known: Mapping[str, float]) -> np.ndarray:
        matrix, values = self.training.matrix, np.full(len(self.settings), np.nan)
        for setting, value in known.items():
            if setting not in matrix.column_of:
                raise InputError(
                    f"no workload was measured in the {matrix.axis} setting {setting!r}"
                )
            if not value > 0:
                raise InputError(f"the value for {setting!r} must be above zero, not {value}")
            values[matrix.column_of[setting]] = value
        return values


def _gaps(training: TrainingMatrix, calibration: ProbeCalibration) -> Estimate:
    centre, spread = training.logs.copy(), np.zeros(training.logs.shape)
    if len(rows := np.flatnonzero(np.isnan(centre).any(axis=1))):
        each = [estimates.of_gaps(training, model, rows) for model in calibration.weights]
        centre[rows], spread[rows] = blend(list(calibration.weights.values()), each)
    return centre, spread
