"""The training rows: the best-measured workloads, which the manual calls the references."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from slackwater.core.errors import NotApplicable
from slackwater.predictors.completion import factors, moments
from slackwater.predictors.completion.matrix import INTERFERENCE, Matrix
from slackwater.predictors.completion.names import (
    NameSimilarity,
    curve_resemblance,
    family,
    resemblance,
)
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.traits import NAMES, TraitSimilarity

# On the interference axis a row holds what a workload suffers, then what it causes.
SUFFERS, CAUSES = "suffers:", "causes:"


def reference_rows(values: np.ndarray) -> np.ndarray:
    """The rows worth learning from: the best measured, and any that alone covers a setting."""
    known = ~np.isnan(values)
    counts = known.sum(axis=1)
    best_first = np.argsort(-counts, kind="stable")
    typical = counts[best_first[min(4, (len(counts) - 1) // 2)]]
    chosen = best_first[counts[best_first] > typical / PARAMS.row_coverage_ratio]
    chosen = chosen[: PARAMS.max_training_rows]
    runs = np.isfinite(values)
    uncovered = runs.any(axis=0) & ~runs[chosen].any(axis=0)
    return np.union1d(chosen, best_first[runs[best_first][:, uncovered].argmax(axis=0)])


@dataclass(frozen=True, eq=False)
class TrainingMatrix:
    """A matrix of reference workloads, with the statistics that several models share.

    `tuned` holds settings that a model chose on all the references; folds inherit them.
    `sweeps` is how long the factors are sampled, which for a fold is less.
    """

    matrix: Matrix
    tuned: dict[str, Any] = field(default_factory=dict)
    sweeps: int = PARAMS.factor_sweeps

    @classmethod
    def of(cls, matrix: Matrix) -> "TrainingMatrix":
        if not np.isfinite(matrix.values).any():
            raise NotApplicable(f"no {matrix.axis} measurement has a finite value to learn from")
        return cls(matrix.take(reference_rows(matrix.values)))

    def without(self, hidden: np.ndarray) -> tuple["TrainingMatrix", np.ndarray]:
        """Without the masked rows, even as co-runners; and a mask of the columns that remain."""
        rest = self.matrix.take(~hidden)
        columns = ~np.isnan(rest.values).all(axis=0)
        if rest.axis == INTERFERENCE:
            names = self.matrix.take(hidden).workloads
            columns &= ~np.isin(rest.settings, [s + n for s in (SUFFERS, CAUSES) for n in names])
        return self.fold(rest.take_settings(columns)), columns

    def fold(self, rest: Matrix) -> "TrainingMatrix":
        return TrainingMatrix(rest, self.tuned, PARAMS.fold_sweeps)

    def mirrored(self, cells: np.ndarray) -> np.ndarray:
        """Where else the masked cells stand: a pair's slowdown is in both workloads' rows."""
        twins = np.zeros_like(cells)
        if self.matrix.axis == INTERFERENCE:
            row_of, column_of = self.matrix.row_of, self.matrix.column_of
            for row, column in np.argwhere(cells):
                side, _, other = self.matrix.settings[column].partition(":")
                twin = (CAUSES if f"{side}:" == SUFFERS else SUFFERS) + self.matrix.workloads[row]
                if other in row_of and twin in column_of:
                    twins[row_of[other], column_of[twin]] = True
        return twins

    @cached_property
    def logs(self) -> np.ndarray:
        return self.matrix.logs

    @cached_property
    def tried(self) -> np.ndarray:
        return 1.0 * ~np.isnan(self.matrix.values)

    @cached_property
    def failed(self) -> np.ndarray:
        return 1.0 * np.isinf(self.matrix.values)

    @cached_property
    def failure_rates(self) -> np.ndarray:
        """Each setting's share of failures, drawn towards that of settings with like names."""
        failures, tries = self.failed.sum(axis=0), self.tried.sum(axis=0)
        like = self.resemblance**2
        usual = (like @ failures + 0.1) / (like @ tries + 1)
        return (failures + PARAMS.borrowed_tries * usual) / (tries + PARAMS.borrowed_tries)

    @cached_property
    def sides(self) -> np.ndarray:
        """Sides x settings: which settings rise and fall together with a workload's level."""
        settings = np.array(self.matrix.settings)
        if self.matrix.axis != INTERFERENCE:
            return np.ones((1, len(settings)))
        causes = np.char.startswith(settings, CAUSES)
        return np.array([side for side in (~causes, causes) if side.any()], float)

    @cached_property
    def resemblance(self) -> np.ndarray:
        if self.matrix.axis == INTERFERENCE:
            return resemblance(self._others) * (self.sides.T @ self.sides)
        sized = self.matrix.axis != "platform"
        return (curve_resemblance if sized else resemblance)(self.matrix.settings)

    @cached_property
    def _others(self) -> list[str]:
        """For interference, the other workload of each column."""
        return [name.partition(":")[2] for name in self.matrix.settings]

    @cached_property
    def same_run(self) -> np.ndarray:
        """Settings x settings: 1 where one run measures both, as with a pair's two directions."""
        names = self._others if self.matrix.axis == INTERFERENCE else self.matrix.settings
        numbers = np.unique(names, return_inverse=True)[1]
        return 1.0 * (numbers[:, None] == numbers)

    @cached_property
    def _everyone(self) -> list[str]:
        others = self._others if self.matrix.axis == INTERFERENCE else []
        return list(dict.fromkeys([*self.matrix.workloads, *others]))

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """For each of these cells, its row and its column in `cells`."""
        rows, columns = np.meshgrid(*map(np.arange, self.logs.shape), indexing="ij")
        if self.matrix.axis != INTERFERENCE:
            return rows, columns
        number = {name: at for at, name in enumerate(self._everyone)}
        others = np.array([number[name] for name in self._others])
        causes = np.char.startswith(self.matrix.settings, CAUSES)
        return np.where(causes, others, rows), np.where(causes, rows, others)

    @cached_property
    def cells(self) -> factors.Cells:
        """With each measurement once: for interference, victims x co-runners."""
        if self.matrix.axis != INTERFERENCE:
            return factors.Cells(self.logs, self._kernel, self.resemblance)
        logs, known = np.full(self._kernel.shape, np.nan), ~np.isnan(self.logs)
        logs[self.places[0][known], self.places[1][known]] = self.logs[known]
        return factors.Cells(logs, self._kernel, self._kernel, paired=True)

    @cached_property
    def _kernel(self) -> np.ndarray:
        """How alike the workloads are in all their traits, or zeros if nothing is known."""
        names = self._everyone
        kernel = np.zeros((len(names), len(names)))
        for kind in sorted(self.kinds_of_traits - {NAMES}):
            own = np.array(list(map(TraitSimilarity(self.matrix.traits[kind], names), names)))
            kernel += (own + own.T) / 2
        return kernel + resemblance(names) if NAMES in self.kinds_of_traits else kernel

    @cached_property
    def sparse(self) -> bool:
        return bool(np.isnan(self.matrix.values).mean() > PARAMS.sparse_share)

    @cached_property
    def posterior(self) -> factors.Posterior:
        return factors.sample(self.cells, self.sweeps if self.sparse else self.sweeps // 3)

    @cached_property
    def factor_moments(self) -> moments.Moments:
        draws = (draw[self.places] for draw in self.posterior.draws())
        return moments.of_draws(self.logs, draws, self.posterior.noise[self.places])

    @cached_property
    def additive(self) -> moments.Additive:
        return moments.additive(self.logs, self.resemblance)

    @cached_property
    def moments(self) -> moments.Moments:
        if self.sparse and len(self.logs) >= PARAMS.min_workloads:
            return self.factor_moments
        same = self.sides.T @ self.sides
        return moments.moments(self.logs, self.additive, self.resemblance, same)

    @cached_property
    def ranges(self) -> tuple[np.ndarray, np.ndarray]:
        """Each setting's lowest and highest log, with gaps filled."""
        return self.moments.filled.min(axis=0), self.moments.filled.max(axis=0)

    @cached_property
    def _families(self) -> set[str]:
        return set(map(family, self.matrix.workloads))

    @property
    def has_families(self) -> bool:
        """Whether names group the references, into enough families to hide some of them."""
        return PARAMS.min_families <= len(self._families) < len(self.matrix.workloads)

    def is_new_family(self, name: str) -> bool:
        return self.has_families and family(name) not in self._families

    @cached_property
    def _similarities(self) -> dict[str, Callable[[str], np.ndarray]]:
        names, traits = self.matrix.workloads, self.matrix.traits
        others = {kind: TraitSimilarity(found, names) for kind, found in traits.items()}
        return {NAMES: NameSimilarity(names), **others}

    @cached_property
    def kinds_of_traits(self) -> set[str]:
        """Those that tell some references from others."""

        def tells(similarity: np.ndarray) -> bool:
            return len(set(similarity[np.isfinite(similarity)].round(9))) > 1

        names = self.matrix.workloads
        return {k for k in self._similarities if any(tells(self.similarity(n, k)) for n in names)}

    def similarity(self, name: str, kind: str | None = NAMES) -> np.ndarray:
        """How alike each reference is in one kind of trait. None is evidence for itself: -inf."""
        similarity = np.zeros(len(self.matrix.workloads))
        if kind in self._similarities:
            similarity = self._similarities[kind](name)
        if name in self.matrix.row_of and len(similarity) > 1:
            similarity[self.matrix.row_of[name]] = -np.inf
        return similarity
