"""Slowdowns between pairs of workloads: what each one suffers, and what it causes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slackwater.core.numerics import or_else, squared_distances
from slackwater.predictors.completion.completer import Completer
from slackwater.predictors.completion.matrix import INTERFERENCE, Matrix, with_mutual_failures
from slackwater.predictors.completion.models import AUTO
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.probes import first_probes
from slackwater.predictors.completion.row import NORMAL, Row, add_margins
from slackwater.predictors.completion.training_matrix import (
    CAUSES,
    SUFFERS,
    TrainingMatrix,
    reference_rows,
)

# Columns of a row that is packed into one array.
_CENTRE, _FAILS, _MEASURED, _MARGINS = 0, 1, 2, slice(3, None)


def both_ways(matrix: Matrix, everyone: bool = False) -> Matrix:
    """What each workload suffers beside each well-measured co-runner, and then what it causes."""
    values = with_mutual_failures(matrix.values)
    co_runners = np.arange(len(values))
    if not everyone:
        co_runners = reference_rows(np.hstack([values, values.T]))
    names = [matrix.workloads[row] for row in co_runners]
    settings = [side + name for side in (SUFFERS, CAUSES) for name in names]
    rows = np.hstack([values[:, co_runners], values[co_runners].T])
    return Matrix(matrix.axis, matrix.workloads, settings, rows, matrix.unit, traits=matrix.traits)


def learnable(matrix: Matrix) -> Matrix:
    """The matrix in the form that a `Completer` is fitted on."""
    return both_ways(matrix) if matrix.axis == INTERFERENCE else matrix


def co_runners(training: TrainingMatrix) -> list[str]:
    settings = training.matrix.settings
    return [name.removeprefix(SUFFERS) for name in settings[: len(settings) // 2]]


def pair_options(training: TrainingMatrix) -> np.ndarray:
    """Co-runners x the two columns that one run beside each of them measures."""
    return np.arange(len(training.matrix.settings)).reshape(2, -1).T


@dataclass(frozen=True, eq=False)
class Profile:
    """A workload's slowdown beside each reference co-runner, and theirs beside it."""

    name: str
    suffers: Row
    causes: Row


@dataclass(frozen=True, eq=False)
class Interference:
    matrix: Matrix
    completer: Completer

    @classmethod
    def fit(cls, matrix: Matrix, model: str = AUTO, probes: Sequence[int] = ()) -> "Interference":
        return cls(matrix, Completer.fit(both_ways(matrix), model, probes))

    @cached_property
    def co_runners(self) -> list[str]:
        return co_runners(self.completer.training)

    def profile(
        self,
        name: str,
        suffers: Mapping[str, float] | None = None,
        causes: Mapping[str, float] | None = None,
    ) -> Profile:
        """From the matrix's measurements of that name, and any new ones, by co-runner."""
        probes = {SUFFERS + other: value for other, value in (suffers or {}).items()}
        probes |= {CAUSES + other: value for other, value in (causes or {}).items()}
        values = self.completer.values(probes)
        if name in self.matrix.row_of:
            values = or_else(values, self._both_ways.values[self.matrix.row_of[name]])
        sides = values.reshape(2, -1)
        sides[np.isnan(sides) & np.isinf(sides[::-1])] = np.inf
        row = self.completer.complete_values(values, name)
        halves = pair_options(self.completer.training).T
        return Profile(name, *(row.take(half, self.co_runners) for half in halves))

    def advise(self, count: int = 2) -> list[str]:
        """The co-runners beside which to measure a new workload, best first."""
        training = self.completer.training
        return [self.co_runners[at] for at in first_probes(training, pair_options(training), count)]

    def slowdown(
        self, victim: Profile, neighbour: Profile, confidence: float | None = None
    ) -> float:
        """The victim's slowdown, or a bound on it at a confidence; inf if the pair cannot run."""
        [row] = self.pairs([victim], [neighbour])
        return float((row.value if confidence is None else row.bound(confidence))[0])

    def pairs(self, victims: Sequence[Profile], neighbours: Sequence[Profile]) -> Iterator[Row]:
        """For each victim, its slowdown beside each of the neighbours."""
        names = [profile.name for profile in neighbours]
        caused = np.array([_pack(profile.causes) for profile in neighbours])
        blend = _Blend(caused, self._reference_effects, self._noise)
        across = np.array([self._co_runner_at.get(name, -1) for name in names])
        in_matrix = np.array([self.matrix.row_of.get(name, -1) for name in names])
        for victim in victims:
            suffered = _pack(victim.suffers)
            # A pair with a reference in it is part of the other's profile.
            direct = (across >= 0)[:, None]
            if (down := self._co_runner_at.get(victim.name)) is None:
                cells = np.where(direct, suffered[across], blend.cells(suffered))
            else:
                cells = np.where(direct, _merge(suffered[across], caused[:, down]), caused[:, down])
            if victim.name in self.matrix.row_of:
                values = self._values[self.matrix.row_of[victim.name], in_matrix]
                _overlay(cells, np.where(in_matrix >= 0, values, np.nan))
            yield Row(
                names,
                cells[:, _CENTRE],
                cells[:, _MARGINS],
                cells[:, _FAILS],
                cells[:, _MEASURED] == 1,
                victim.suffers.fallback,
            )

    @cached_property
    def _reference_effects(self) -> np.ndarray:
        """References x references: the log of the slowdown that each one causes."""
        return np.array([self.profile(name).causes.centre for name in self.co_runners])

    @cached_property
    def _noise(self) -> float:
        """The variance of a pair's log slowdown that its two workloads' levels do not explain."""
        return self.completer.training.additive.noise_variance

    @cached_property
    def _co_runner_at(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.co_runners)}

    @cached_property
    def _values(self) -> np.ndarray:
        return with_mutual_failures(self.matrix.values)

    @cached_property
    def _both_ways(self) -> Matrix:
        return both_ways(self.matrix)


class _Blend:
    """For a pair of newcomers: the neighbour as a blend of references with similar effects."""

    def __init__(self, caused: np.ndarray, references: np.ndarray, noise: float) -> None:
        effects = caused[:, :, _CENTRE]
        distance = np.maximum(squared_distances(effects, references), 0)
        floor = PARAMS.blend_distance_floor * distance.mean(axis=1, keepdims=True)
        weights = (distance + floor + 1e-12) ** -2.0
        self.weights = weights / weights.sum(axis=1, keepdims=True)
        self.shift = effects.mean(axis=1) - self.weights @ references.mean(axis=1)
        self.margins = caused[:, :, _MARGINS].mean(axis=1)
        self.margins = add_margins(self.margins, np.sqrt(noise) * NORMAL)

    def cells(self, suffered: np.ndarray) -> np.ndarray:
        cells = self.weights @ suffered
        cells[:, _CENTRE] += self.shift
        cells[:, _MARGINS] = add_margins(cells[:, _MARGINS], self.margins)
        cells[:, _FAILS] = np.minimum(cells[:, _FAILS], PARAMS.max_failure_chance)
        cells[:, _MEASURED] = 0
        return cells


def _pack(row: Row) -> np.ndarray:
    return np.column_stack([row.centre, row.fails, row.measured, row.margins])


def _merge(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Two estimates of the same cells: a measured one if there is one, or else their mean."""
    mean = np.where(other[:, [_MEASURED]] == 1, other, (one + other) / 2)
    return np.where(one[:, [_MEASURED]] == 1, one, mean)


def _overlay(cells: np.ndarray, values: np.ndarray) -> None:
    """Write in the pairs that were measured although neither workload is a reference."""
    found = ~np.isnan(values) & (cells[:, _MEASURED] == 0)
    runs = found & np.isfinite(values)
    cells[runs, _CENTRE], cells[runs, _MARGINS] = np.log(values[runs]), 0
    cells[found, _FAILS], cells[found, _MEASURED] = np.isinf(values[found]), 1
