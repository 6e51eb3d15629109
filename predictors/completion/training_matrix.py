"""The training rows: the best-measured workloads, which the manual calls the references."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from slackwater.core.errors import NotApplicable
from slackwater.predictors.completion import moments
from slackwater.predictors.completion.matrix import INTERFERENCE, Matrix
from slackwater.predictors.completion.names import NameSimilarity, resemblance
from slackwater.predictors.completion.parameters import PARAMS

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
    """

    matrix: Matrix
    tuned: dict[str, Any] = field(default_factory=dict)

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
        return TrainingMatrix(rest.take_settings(columns), self.tuned), columns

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
        names = self.matrix.settings
        if self.matrix.axis == INTERFERENCE:
            names = [name.partition(":")[2] for name in names]
        return resemblance(names) * (self.sides.T @ self.sides)

    @cached_property
    def additive(self) -> moments.Additive:
        return moments.additive(self.logs, self.resemblance)

    @cached_property
    def moments(self) -> moments.Moments:
        same = self.sides.T @ self.sides
        return moments.moments(self.logs, self.additive, self.resemblance, same)

    @cached_property
    def _similarity(self) -> NameSimilarity:
        return NameSimilarity(self.matrix.workloads)

    def name_similarity(self, name: str) -> np.ndarray:
        """How alike each reference's name is. A workload is no evidence for itself: -inf."""
        name_similarity = self._similarity(name)
        if name in self.matrix.row_of and len(name_similarity) > 1:
            name_similarity[self.matrix.row_of[name]] = -np.inf
        return name_similarity
