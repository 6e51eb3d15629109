"""Matrices and their completers as plain arrays, with a JSON index."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from slackwater.core.named_arrays import add_prefix
from slackwater.predictors.completion.calibration import ProbeCalibration
from slackwater.predictors.completion.completer import Calibrations, Completer
from slackwater.predictors.completion.failures import USUAL_WEIGHTS, Failures
from slackwater.predictors.completion.interference import learnable
from slackwater.predictors.completion.matrix import Matrix
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix

# The name that the bundle's format has for each field of a prior.
_PRIOR_ARRAYS = {field.name: field.name for field in fields(Prior)} | {
    "component_means": "anchors",
    "covariance_scales": "layers",
    "similarity_weight": "name_weight",
}


def to_arrays(
    matrices: Mapping[str, Matrix], completers: Mapping[str, Completer]
) -> dict[str, np.ndarray]:
    arrays, index = {}, {}
    for axis, matrix in matrices.items():
        completer = completers[axis]
        arrays[f"{axis}.values"] = matrix.values
        if completer.gaps is not None:
            arrays[f"{axis}.gaps"] = np.array(completer.gaps)
        for kind, traits in matrix.traits.items():
            arrays[f"{axis}.traits.{kind}"] = np.array(list(traits.values()))
        for model, prior in completer.priors.items():
            own = {_PRIOR_ARRAYS[name]: a for name, a in vars(prior).items() if a is not None}
            arrays |= add_prefix(f"{axis}.{model}", own)
        index[axis] = {
            "workloads": matrix.workloads,
            "settings": matrix.settings,
            "unit": matrix.unit,
            "units": matrix.units,
            "rates": matrix.rates,
            "traits": {kind: list(traits) for kind, traits in matrix.traits.items()},
            "grades": _written(completer.calibrations),
            "new_families": _written(completer.new_families),
            "failure_weights": completer.failures.weights,
        }
    return arrays | {"index": np.frombuffer(json.dumps(index).encode(), np.uint8)}


def from_arrays(arrays: Mapping[str, Any]) -> tuple[dict[str, Matrix], dict[str, Completer]]:
    """What an earlier version did not store takes its default."""
    matrices, completers = {}, {}
    for axis, about in json.loads(arrays["index"].tobytes()).items():
        usual, new_families = _read(about.pop("grades")), _read(about.pop("new_families", []))
        failure_weights = tuple(about.pop("failure_weights", USUAL_WEIGHTS))
        traits = {
            kind: dict(zip(names, arrays[f"{axis}.traits.{kind}"], strict=True))
            for kind, names in about.pop("traits", {}).items()
        }
        matrices[axis] = Matrix(axis, values=arrays[f"{axis}.values"], traits=traits, **about)
        used = {model for c in (*usual.values(), *new_families.values()) for model in c.weights}
        priors = {model: _prior(arrays, f"{axis}.{model}") for model in used}
        training = TrainingMatrix.of(learnable(matrices[axis]))
        gaps = tuple(arrays[f"{axis}.gaps"]) if f"{axis}.gaps" in arrays else None
        failures = Failures(training, failure_weights)
        completers[axis] = Completer(training, priors, usual, failures, new_families, gaps)
    return matrices, completers


def _prior(arrays: Mapping[str, Any], prefix: str) -> Prior:
    keys = {field: f"{prefix}.{name}" for field, name in _PRIOR_ARRAYS.items()}
    return Prior(**{field: arrays[key][()] for field, key in keys.items() if key in arrays})


def _written(calibrations: Calibrations) -> list[dict]:
    return [vars(c) | {"errors": c.errors.tolist()} for c in calibrations.values()]


def _read(written: list[dict]) -> Calibrations:
    return {
        c["probes"]: ProbeCalibration(
            c["probes"], c.get("weights") or {c["model"]: 1.0}, np.array(c["errors"]), c["tested"]
        )
        for c in written
    }
