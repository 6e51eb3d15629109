"""From a backtest to the blend of models for each case, and the errors to expect of it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from slackwater.core.backtest.calibration import conformal_quantiles
from slackwater.core.backtest.metrics.completion import relative_error
from slackwater.predictors.completion.backtest import GAPS
from slackwater.predictors.completion.blending import Weights, blend, choose_weights
from slackwater.predictors.completion.models import BASELINE, FACTORS
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.row import LEVELS

# Student's t with two degrees of freedom: wide, for when nothing could be tested.
UNTESTED_ERRORS = (2 * LEVELS - 1) / np.sqrt(2 * LEVELS * (1 - LEVELS))


@dataclass(frozen=True, eq=False)
class ProbeCalibration:
    """The models for rows with about this many probes, and standardised errors at `LEVELS`."""

    probes: int
    weights: Weights
    errors: np.ndarray
    tested: bool = True

    @property
    def model(self) -> str:
        """The heaviest in the blend."""
        return max(self.weights, key=self.weights.__getitem__)


def calibrate_by_probes(tried: pl.DataFrame) -> dict[int, ProbeCalibration]:
    """For each count of probes in a backtest, the blend with the least error, calibrated."""
    calibrations = {}
    for (count,), cells in sorted(tried.partition_by("probes", as_dict=True).items()):
        weights = best_weights(cells)
        if len(best := blended(cells, weights)) >= PARAMS.min_cells:
            errors = conformal_quantiles(standard_errors(best), LEVELS)
            calibrations[count] = ProbeCalibration(count, weights, errors)
    return calibrations


def best_weights(cells: pl.DataFrame) -> Weights:
    """From predictions of the same cells by each model, for one count of probes."""
    errors = {
        part["model"][0]: part["centre"].to_numpy() - part["actual"].to_numpy()
        for part in cells.partition_by("model", maintain_order=True)
    }
    return choose_weights(errors, BASELINE, FACTORS if cells["probes"][0] == GAPS else "")


def blended(cells: pl.DataFrame, weights: Weights) -> pl.DataFrame:
    parts = [cells.filter(model=name) for name in weights]
    estimates = [(part["centre"].to_numpy(), part["spread"].to_numpy()) for part in parts]
    centre, spread = blend(list(weights.values()), estimates)
    return parts[0].with_columns(centre=centre, spread=spread)


def standard_errors(cells: pl.DataFrame) -> np.ndarray:
    """Errors in units of the model's own spread."""
    return (cells["actual"].to_numpy() - cells["centre"].to_numpy()) / cells["spread"].to_numpy()


def mean_error(cells: pl.DataFrame) -> float:
    return relative_error(np.exp(cells["actual"].to_numpy()), np.exp(cells["centre"].to_numpy()))
