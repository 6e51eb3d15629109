"""The most useful runs in a whole matrix, and whether they would pay.

The factors' draws show which unknown cells rise and fall together. A run is worth the error of its
own cells, and the error that it removes from the cells that share a workload or setting with them.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import numpy as np

from slackwater.predictors.completion.failures import Failures
from slackwater.predictors.completion.interference import both_ways
from slackwater.predictors.completion.matrix import INTERFERENCE, MAX_SETTINGS, Matrix
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.training_matrix import TrainingMatrix, reference_rows

MEAN_DEVIATION = np.sqrt(2 / np.pi)  # of a standard normal variable
MEDIAN_SQUARE = 0.455  # of the same


@dataclass(frozen=True)
class Run:
    """`error` is the mean expected of the unmeasured cells before it, and `gain` the share of
    their summed error that it removes. For interference it measures both directions.
    """

    workload: str
    setting: str
    gain: float
    cost: float
    cannot_run: float
    error: float
    pays: bool


def next_runs(
    matrix: Matrix,
    tolerance: float,
    cost_of: Callable[[str, str], float] = lambda workload, setting: 1.0,
    among: Collection[str] | None = None,
) -> Iterator[Run]:
    """Greedily by gain for cost, of the workloads `among` if those are given.

    A run pays unless the error is within `tolerance`, or runs like it remove too little of it.
    """
    design = _Design(matrix)
    names = [(design.workloads[r], design.settings[c]) for r, c in design.cells.T]
    costs = np.array([cost_of(*cell) for cell in names])
    paired = matrix.axis == INTERFERENCE
    wanted = np.array([among is None or {*cell[: 1 + paired]} <= {*among} for cell in names], bool)
    made, pays = np.count_nonzero(~np.isnan(matrix.values)) / (1 + paired), True
    while (wanted & design.open).any():
        error, (own, others) = design.errors()[design.open].mean(), design.gains()
        worth = (1 - design.fails) * (own + others) / costs
        best = int(np.argmax(np.where(wanted & design.open, worth, -1)))
        total = error * design.open.sum() / design.share
        # If there were as many more such runs as there have been, would the rest gain much?
        useful = others[best] / design.share * made >= PARAMS.least_return * total
        # Until each workload has a few measurements, the model's own doubt cannot be trusted.
        pays = pays and (design.too_few() or bool(error > tolerance and useful))
        gain = (own[best] + others[best] / design.share) / total
        yield Run(*names[best], gain, costs[best], design.fails[best], float(error), pays)
        design.measure(best)
        made += 1


class _Design:
    """The unknown `cells`, or a `share` of them, and the doubt that is left about each."""

    def __init__(self, matrix: Matrix) -> None:
        self._paired = matrix.axis == INTERFERENCE
        matrix = _least_known(matrix)
        self.workloads, self.settings = matrix.workloads, matrix.settings
        rows = both_ways(matrix, everyone=True) if self._paired else matrix
        training = TrainingMatrix(rows)
        unknown = np.isnan(rows.values[:, : len(self.settings)])
        # The same priority for a pair's two directions keeps them together in a sample.
        priority = np.random.default_rng(0).random(unknown.shape)
        priority = np.triu(priority) + np.triu(priority, 1).T if self._paired else priority
        self.share = min(PARAMS.max_design_cells / max(unknown.sum(), 1), 1.0)
        self.cells = np.array(np.nonzero(unknown & (priority < self.share)))
        self._known, self.open = ~unknown, np.ones(self.cells.shape[1], bool)
        number = np.full(unknown.shape, -1)
        number[*self.cells] = np.arange(len(self.open))
        self._reverse = number.T[*self.cells] if self._paired else np.full(len(self.open), -1)
        self._reverse[self._reverse == np.arange(len(self.open))] = -1
        lines = [*number, *number.T]
        if self._paired:
            lines = [np.union1d(*line) for line in zip(number, number.T, strict=True)]
        self._lines = [line[line >= 0] for line in lines]
        draws = training.posterior.at(*self.cells)
        self._draws = (draws - draws.mean(axis=0)) / np.sqrt(len(draws))
        self._noise = training.posterior.noise[*self.cells]
        fails = list(map(Failures(training).chances, rows.values, rows.workloads))
        self.fails = np.array(fails)[*self.cells]

    def _variances(self) -> np.ndarray:
        return (self._draws**2).sum(axis=0) + self._noise

    def errors(self) -> np.ndarray:
        return MEAN_DEVIATION * np.sqrt(self._variances()) * self.open

    def gains(self) -> tuple[np.ndarray, np.ndarray]:
        """The error that each cell's run removes from its own cells, and from others."""
        own, variances, others = self.errors(), self._variances(), np.zeros(len(self.open))
        # A finite sample of draws links even unrelated cells, such as those far apart in the list.
        scaled = self._draws / np.sqrt(variances)
        links = (scaled * np.roll(scaled, len(own) // 2 + 1, axis=1)).sum(axis=0)
        chance = np.median(links**2) / MEDIAN_SQUARE
        for line in self._lines:
            line = line[self.open[line]]
            draws = scaled[:, line]
            explained = ((draws.T @ draws) ** 2 - chance).clip(0, 1)
            np.fill_diagonal(explained, 0)
            others[line] += (1 - np.sqrt(1 - explained)) @ own[line]
        both = self._reverse >= 0
        return own + both * own[self._reverse], others + both * others[self._reverse]

    def measure(self, cell: int) -> None:
        """An ensemble square-root update: the draws narrow as the measurement would narrow them."""
        for at in {cell, int(self._reverse[cell])} - {-1}:
            own = self._draws[:, at].copy()
            variance = own @ own + self._noise[at]
            step = 1 / (variance + np.sqrt(variance * self._noise[at]))
            self._draws -= step * np.outer(own, own @ self._draws)
            self.open[at], self._known[*self.cells[:, at]] = False, True

    def too_few(self) -> bool:
        counts = self._known.sum(axis=1)[self.cells[0]], self._known.sum(axis=0)[self.cells[1]]
        return bool((np.minimum(*counts)[self.open] < PARAMS.least_measured).any())


def _least_known(matrix: Matrix) -> Matrix:
    """Of a very tall matrix, the references and the workloads with the fewest measurements."""
    counts = (~np.isnan(matrix.values)).sum(axis=1)
    counts[reference_rows(matrix.values)] = -1
    return matrix.take(np.sort(np.argsort(counts, kind="stable")[:MAX_SETTINGS]))
