"""Bayesian matrix factorisation, by Gibbs sampling, after Salakhutdinov and Mnih (ICML 2008).

log value = the row's bias + the column's bias + the row's factors . the column's factors + noise.
For interference these are the victim's sensitivities and the co-runner's pressures. The priors are
learned with the factors, so a small matrix is shrunk hard and nothing needs tuning.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slackwater.predictors.completion.parameters import PARAMS


@dataclass(frozen=True, eq=False)
class Cells:
    """Logs with NaN where unknown, and what is known of rows and columns before any measurement.

    Each kernel says how alike two rows, or two columns, are. If the matrix is `paired`, a row and
    the column of the same number are one workload.
    """

    logs: np.ndarray
    row_kernel: np.ndarray
    column_kernel: np.ndarray
    paired: bool = False


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws of the factors, such that a draw's logs are `left @ right.T`, plus the `diagonal`."""

    left: np.ndarray  # draws x rows x factors
    right: np.ndarray  # draws x columns x factors
    diagonal: np.ndarray  # draws: what running beside its own copy adds for a workload
    noise: np.ndarray  # rows x columns: the variance that no factor explains

    def draws(self) -> Iterator[np.ndarray]:
        eye = np.eye(*self.noise.shape)
        for left, right, diagonal in zip(self.left, self.right, self.diagonal, strict=True):
            yield left @ right.T + diagonal * eye

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Draws x cells."""
        pairs = zip(self.left, self.right, strict=True)
        products = [np.einsum("cf,cf->c", left[rows], right[columns]) for left, right in pairs]
        return np.array(products) + np.outer(self.diagonal, rows == columns)

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's mean, and its variance without the noise."""
        mean, squares = np.zeros((2, *self.noise.shape))
        for count, draw in enumerate(self.draws(), 1):
            step = draw - mean
            mean += step / count
            squares += step * (draw - mean)
        return mean, squares / len(self.left)


def sample(cells: Cells, sweeps: int) -> Posterior:
    """The same cells give the same draws. A large matrix, which settles sooner, gets fewer."""
    chain = _Chain(cells)
    sweeps = int(np.clip(PARAMS.factor_updates / len(chain.values), sweeps // 4, sweeps))
    burn_in = max(sweeps // 8, PARAMS.factor_burn_in)
    every = -(-sweeps // PARAMS.factor_draws)
    kept = []
    for number in range(-burn_in, sweeps):
        chain.sweep()
        if number >= 0 and number % every == 0:
            kept.append(chain.state())
    left, right, diagonal, row_noise, column_noise = map(np.array, zip(*kept, strict=True))
    noise = np.outer(np.median(row_noise, axis=0), np.median(column_noise, axis=0))
    return Posterior(left, right, diagonal, noise)


class _Population:
    """The prior of a set of vectors: normal, about a regression on the kernel's features."""

    def __init__(self, kernel: np.ndarray, variances: np.ndarray) -> None:
        centred = kernel - kernel.mean(axis=0) - kernel.mean(axis=1)[:, None] + kernel.mean()
        sizes, directions = np.linalg.eigh(centred)
        kept = np.flatnonzero(sizes > PARAMS.feature_floor)[-PARAMS.max_features :]
        self._sizes = sizes[kept, None] * len(kernel) / max(sizes[kept].sum(), 1e-12)
        self._features = directions[:, kept] * np.sqrt(self._sizes.T)
        self._scatter = PARAMS.factor_prior_rows * np.diag(variances)
        self._penalty = 1.0
        self.precision = np.diag(1 / variances)

    def draw(self, vectors: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Each vector's prior mean. Their common `precision` is drawn anew too."""
        count, size = vectors.shape
        means = np.broadcast_to(
            vectors.sum(axis=0) / (count + PARAMS.factor_prior_rows), vectors.shape
        )
        slopes = np.zeros((0, size))
        if len(self._sizes):
            weights = self._sizes + self._penalty
            root = np.linalg.inv(np.linalg.cholesky(self.precision))
            slopes = self._features.T @ vectors / weights
            slopes += random.standard_normal(slopes.shape) @ root / np.sqrt(weights)
            squares = (slopes @ self.precision * slopes).sum()
            self._penalty = random.gamma(1 + slopes.size / 2) / (1 + squares / 2)
            means = means + self._features @ slopes
        deviations = np.concatenate([vectors - means, slopes * np.sqrt(self._penalty)])
        root = np.linalg.inv(np.linalg.cholesky(deviations.T @ deviations + self._scatter))
        freedom = len(deviations) + size + PARAMS.factor_prior_rows
        wishart = random.standard_normal((freedom, size)) @ root
        self.precision = wishart.T @ wishart
        return means


class _Chain:
    """The sampler's state, in units of what the biases alone leave unexplained."""

    def __init__(self, cells: Cells) -> None:
        self._random, self._shape = np.random.default_rng(0), cells.logs.shape
        self._at = np.nonzero(~np.isnan(cells.logs))
        self._mean = cells.logs[self._at].mean()
        self.values = cells.logs[self._at] - self._mean
        self._counts = [self._sums(side, np.ones(len(self.values))) for side in (0, 1)]
        biases, self._unit = self._biases()
        self.values /= self._unit
        per_line = len(self.values) / max(self._shape)
        count = int(np.clip(np.sqrt(2 * per_line), *PARAMS.factor_counts))
        shares = PARAMS.factor_variance * PARAMS.factor_decay ** (np.arange(count) * 4 / count)
        self._vectors = [
            np.column_stack([bias, 0.3 * self._random.standard_normal((len(bias), count))])
            for bias in biases
        ]
        variances = [np.append(bias.var() + 1, shares) for bias in biases]
        # One prior over both of a workload's vectors lets what it suffers tell what it causes.
        self._populations = (
            [_Population(cells.row_kernel, np.concatenate(variances))]
            if cells.paired
            else list(map(_Population, (cells.row_kernel, cells.column_kernel), variances))
        )
        self._paired = cells.paired
        self._on_diagonal = (self._at[0] == self._at[1]) & cells.paired
        self._diagonal, self._precision = 0.0, 2.0
        self._steadiness = [np.ones(size) for size in self._shape]
        self._trust = np.ones(len(self.values))

    def _sums(self, side: int, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._at[side], values, self._shape[side])

    def _biases(self) -> tuple[list[np.ndarray], float]:
        """Rows' and columns' effects in units of the residuals' deviation, and that unit."""
        biases = [np.zeros(size) for size in self._shape]
        for side in (0, 1) * 20:
            rest = self.values - biases[1 - side][self._at[1 - side]]
            biases[side] = self._sums(side, rest) / (self._counts[side] + 0.05)
        residuals = self.values - biases[0][self._at[0]] - biases[1][self._at[1]]
        freedom = max(len(residuals) - sum(map(np.count_nonzero, self._counts)), 0)
        # Where the biases fit every cell, a share of their own spread has to stand in.
        squares = (residuals**2).sum() + 0.2 * min(bias.var() for bias in biases) + 1e-6
        unit = float(np.sqrt(squares / (freedom + 2)))
        return [bias / unit for bias in biases], unit

    def sweep(self) -> None:
        weights = self._weights()
        dense, targets = np.zeros((2, *self._shape))
        dense[self._at] = weights
        targets[self._at] = self.values - self._diagonal * self._on_diagonal
        if self._paired:
            self._draw_pairs(dense, targets)
        else:
            for side, population in enumerate(self._populations):
                means = population.draw(self._vectors[side], self._random)
                self._draw(side, dense, targets, population.precision, means @ population.precision)
        left, right = self._left_right()
        errors = self.values - (left @ right.T)[self._at]
        if self._paired:
            own = weights * self._on_diagonal
            precision = own.sum() + 1
            self._diagonal = (own @ errors + self._random.normal() * precision**0.5) / precision
        self._draw_noise((errors - self._diagonal * self._on_diagonal) ** 2)

    def _draw_pairs(self, weights: np.ndarray, targets: np.ndarray) -> None:
        [population] = self._populations
        means = population.draw(np.hstack(self._vectors), self._random)
        size = self._vectors[0].shape[1]
        halves = slice(size), slice(size, None)
        for side, (own, other) in enumerate((halves, halves[::-1])):
            precision = population.precision[:, own]
            pull = means @ precision - self._vectors[1 - side] @ precision[other]
            self._draw(side, weights, targets, precision[own], pull)

    def _draw(
        self,
        side: int,
        weights: np.ndarray,
        targets: np.ndarray,
        prior: np.ndarray,
        pull: np.ndarray,
    ) -> None:
        """One side's vectors given the other's, under a prior of this precision and information."""
        if side:
            weights, targets = weights.T, targets.T
        design = self._vectors[1 - side].copy()
        targets, design[:, 0] = targets - design[:, 0], 1
        squares = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
        precision = (weights @ squares).reshape(-1, *prior.shape) + prior
        shake = np.linalg.cholesky(precision) @ self._random.standard_normal((*pull.shape, 1))
        information = ((weights * targets) @ design + pull)[..., None]
        self._vectors[side] = np.linalg.solve(precision, information + shake)[..., 0]

    def _weights(self) -> np.ndarray:
        rows, columns = self._steadiness
        return self._precision * rows[self._at[0]] * columns[self._at[1]] * self._trust

    def _draw_noise(self, squares: np.ndarray) -> None:
        """Some rows and columns are noisier than others, and any cell may be an outlier."""
        gamma, lines, cell = self._random.gamma, PARAMS.line_freedom, PARAMS.degrees_of_freedom
        total = self._weights() @ squares / self._precision
        self._precision = gamma(1 + len(squares) / 2) / (PARAMS.noise_share + total / 2)
        for side in (0, 1):
            total = self._sums(side, self._weights() * squares) / self._steadiness[side]
            self._steadiness[side] = 2 * gamma((lines + self._counts[side]) / 2) / (lines + total)
        scaled = self._weights() * squares / self._trust
        self._trust = 2 * gamma((cell + 1) / 2, size=len(squares)) / (cell + scaled)

    def _left_right(self) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = self._vectors
        left = np.concatenate([np.ones((len(rows), 1)), rows], axis=1)
        right = np.concatenate([columns[:, :1], columns], axis=1)
        right[:, 1] = 1
        return left, right

    def state(self) -> tuple[np.ndarray, np.ndarray, float, np.ndarray, np.ndarray]:
        """The parts of one draw of a `Posterior`, in logs."""
        left, right = self._left_right()
        right *= self._unit
        right[:, 0] += self._mean
        noise = self._unit**2 / (self._precision * self._steadiness[0])
        return left, right, self._diagonal * self._unit, noise, 1 / self._steadiness[1]
