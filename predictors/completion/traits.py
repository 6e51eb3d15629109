"""What is known of workloads before any probe on an axis, and how alike that makes them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from slackwater.predictors.completion.matrix import INTERFERENCE, Matrix, Traits
from slackwater.predictors.completion.parameters import PARAMS

NAMES, AXES, PROFILE = "names", "axes", "profile"


def profile_traits(profiles: pl.DataFrame, workloads: Sequence[str]) -> Traits:
    """From the `profiles` table: each resource's mean, 95th percentile and burstiness."""
    own = profiles.filter(pl.col("workload").is_in(list(workloads))).sort("workload", "resource")
    if own.is_empty():
        return {}
    amounts = pl.col("mean", "p95")
    own = own.with_columns((amounts + amounts.mean().over("resource") / 100).log())
    wide = own.pivot("resource", index="workload", values=["mean", "p95", "burstiness"])
    numbers = wide.drop("workload").to_numpy()
    return dict(zip(wide["workload"], np.where(np.isfinite(numbers), numbers, np.nan), strict=True))


def with_traits(
    matrices: Mapping[str, Matrix], profiles: Traits | None = None
) -> dict[str, Matrix]:
    """Each matrix, knowing its workloads' rows on the other axes and their resource profiles."""
    shapes = (
        {axis: _shapes(matrix) for axis, matrix in matrices.items()} if len(matrices) > 1 else {}
    )
    informed = {}
    for axis, matrix in matrices.items():
        others = _joined([found for other, found in shapes.items() if other != axis and found])
        traits = {AXES: others, PROFILE: profiles}
        informed[axis] = replace(matrix, traits={kind: t for kind, t in traits.items() if t})
    return informed


def _shapes(matrix: Matrix) -> Traits:
    """Rows against the average workload. A run time's level tells only of the input's size."""
    logs = matrix.logs
    if matrix.axis == INTERFERENCE:
        logs = np.hstack([logs, logs.T])
    most = np.argsort(np.isnan(logs).sum(axis=0), kind="stable")[: PARAMS.max_features]
    logs = logs[:, most]
    if matrix.axis != INTERFERENCE:
        logs[(~np.isnan(logs)).sum(axis=1) < 2] = np.nan
        for _ in range(PARAMS.additive_rounds):
            logs = _centred(_centred(logs).T).T
    known = ~np.isnan(logs).all(axis=1)
    return {name: logs[row] for row, name in enumerate(matrix.workloads) if known[row]}


def _joined(parts: Sequence[Traits]) -> Traits:
    blanks = [np.full_like(next(iter(part.values())), np.nan) for part in parts]
    return {
        name: np.concatenate([p.get(name, blank) for p, blank in zip(parts, blanks, strict=True)])
        for name in sorted(set().union(*parts))
    }


def _centred(values: np.ndarray) -> np.ndarray:
    return values - _means(values)


def _means(values: np.ndarray) -> np.ndarray:
    return np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)


class TraitSimilarity:
    """How alike a workload's traits are to each known workload's, from 0 to 1.

    A trait that either lacks counts as the usual distance, so a single match says little.
    """

    def __init__(self, traits: Traits, known: Sequence[str]) -> None:
        self._traits = traits
        blank = np.full_like(next(iter(traits.values()), np.zeros(0)), np.nan)
        self._known = np.array([traits.get(name, blank) for name in known])
        variances = _means(_centred(self._known) ** 2)
        self._variances = np.where(variances > 1e-12, variances, np.nan)

    def __call__(self, name: str) -> np.ndarray:
        if name not in self._traits:
            return np.zeros(len(self._known))
        squares = (self._known - self._traits[name]) ** 2 / (2 * self._variances)
        shared, usual = (~np.isnan(squares)).sum(axis=1), PARAMS.unshared_traits
        distance = (np.nansum(squares, axis=1) + usual) / (shared + usual)
        return np.exp(-distance / PARAMS.trait_reach)
