"""Fit on the known workloads once, then complete any number of rows from a few probes each."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from slackwater.core.backtest.calibration import conformal_quantiles
from slackwater.core.backtest.metrics.completion import relative_error
from slackwater.core.backtest.selection import select
from slackwater.core.errors import InputError
from slackwater.predictors.completion.backtest import GAPS, cross_validate
from slackwater.predictors.completion.failures import failure_chances
from slackwater.predictors.completion.matrix import Matrix, finite_logs
from slackwater.predictors.completion.models import AUTO, BASELINE, MODELS
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.probes import first_probes, single_options
from slackwater.predictors.completion.row import LEVELS, Row
from slackwater.predictors.completion.training_matrix import TrainingMatrix

# Student's t with two degrees of freedom: wide, for when nothing could be tested.
_UNTESTED_ERRORS = (2 * LEVELS - 1) / np.sqrt(2 * LEVELS * (1 - LEVELS))


@dataclass(frozen=True, eq=False)
class ProbeCalibration:
    """The model for rows with about this many probes, and its standardised errors at `LEVELS`."""

    probes: int
    model: str
    errors: np.ndarray
    tested: bool = True


def calibrate_by_probes(tried: pl.DataFrame) -> list[ProbeCalibration]:
    """For each count of probes in a backtest, the model with the least error, calibrated."""
    calibrations = []
    for (count,), cells in sorted(tried.partition_by("probes", as_dict=True).items()):
        best = cells.filter(model=best_model(cells))
        if len(best) >= PARAMS.min_cells:
            errors = conformal_quantiles(standard_errors(best), LEVELS)
            calibrations.append(ProbeCalibration(count, best["model"][0], errors))
    return calibrations


def best_model(cells: pl.DataFrame) -> str:
    by_model = cells.partition_by("model", maintain_order=True)
    return select({part["model"][0]: mean_error(part) for part in by_model}, BASELINE)


def standard_errors(cells: pl.DataFrame) -> np.ndarray:
    """Errors in units of the model's own spread."""
    return (cells["actual"].to_numpy() - cells["centre"].to_numpy()) / cells["spread"].to_numpy()


def mean_error(cells: pl.DataFrame) -> float:
    return relative_error(np.exp(cells["actual"].to_numpy()), np.exp(cells["centre"].to_numpy()))


def possible_counts(training: TrainingMatrix) -> list[int]:
    """The counts of probes that a backtest on these references can try."""
    most = np.isfinite(training.logs).sum(axis=1).max()
    return [GAPS, *(count for count in PARAMS.probe_counts if count < most)]


def probe_count(training: TrainingMatrix, values: np.ndarray, name: str) -> int:
    return GAPS if name in training.matrix.row_of else int(np.isfinite(values).sum())


def _nearest(counts: Iterable[int], count: int) -> int:
    """Gaps, no probe and some probes are three unlike cases, which stand in for each other last."""

    def distance(other: int) -> tuple[bool, float]:
        return min(other, 1) != min(count, 1), abs(math.log((other + 2) / (count + 2)))

    return min(counts, key=distance)


@dataclass(frozen=True, eq=False)
class Completer:
    training: TrainingMatrix
    priors: Mapping[str, Prior]
    calibrations: Mapping[int, ProbeCalibration]

    @classmethod
    def fit(cls, matrix: Matrix, model: str = AUTO, probes: Iterable[int] = ()) -> "Completer":
        """Choose and calibrate by a backtest. Knowing rows' counts of `probes` shortens it."""
        training = TrainingMatrix.of(matrix)
        possible = possible_counts(training)
        counts = sorted({_nearest(possible, count) for count in probes}) or possible
        models = MODELS.names() if model == AUTO else [model]
        return cls.from_backtest(training, cross_validate(training, models, counts), model)

    @classmethod
    def from_backtest(
        cls, training: TrainingMatrix, tried: pl.DataFrame, model: str = AUTO
    ) -> "Completer":
        if model != AUTO:
            tried = tried.filter(pl.col("model") == model)
        untested = ProbeCalibration(
            2, BASELINE if model == AUTO else model, _UNTESTED_ERRORS, tested=False
        )
        calibrations = calibrate_by_probes(tried) or [untested]
        priors = {
            name: MODELS.get(name)(training) for name in sorted({c.model for c in calibrations})
        }
        return cls(training, priors, {c.probes: c for c in calibrations})

    @property
    def settings(self) -> list[str]:
        return self.training.matrix.settings

    def calibration(self, values: np.ndarray, name: str) -> ProbeCalibration:
        return self.calibrations[
            _nearest(self.calibrations, probe_count(self.training, values, name))
        ]

    def complete(self, known: Mapping[str, float], name: str = "") -> Row:
        """The row of a workload with these measurements, where inf means that it cannot run."""
        return self.complete_values(self.values(known), name)

    def complete_values(self, values: np.ndarray, name: str = "") -> Row:
        """The same from a value for each setting, NaN where it is unknown."""
        measured, ran, logs = ~np.isnan(values), np.isfinite(values), finite_logs(values)
        calibration = self.calibration(values, name)
        centre, spread, fails = np.zeros((3, len(values)))
        if not ran.all():
            similarity = self.training.name_similarity(name)
            centre, spread = self.priors[calibration.model].predict_row(logs, similarity)
            fails = np.where(measured, ~ran, failure_chances(self.training, values, similarity))
        centre[ran], spread[ran] = logs[ran], 0
        margins = np.outer(spread, calibration.errors)
        return Row(self.settings, centre, margins, fails, measured, not measured.any())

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
