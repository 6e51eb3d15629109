"""The optimiser of the small networks that are trained without any extra."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass
class Adam:
    """Adam with decoupled decay of the matrices, which updates `weights` in place.

    The rate rises to `rate` over `warm_up` steps, while it falls evenly to nothing at `steps`.
    """

    weights: Sequence[np.ndarray]
    steps: int
    rate: float
    warm_up: int
    decay: float
    epsilon: float

    def __post_init__(self) -> None:
        self._moments = [(np.zeros_like(part), np.zeros_like(part)) for part in self.weights]
        self._done = 0

    def step(self, gradients: Sequence[np.ndarray]) -> None:
        rate = self.rate * min((self._done + 1) / self.warm_up, 1) * (1 - self._done / self.steps)
        self._done += 1
        for part, gradient, (mean, square) in zip(
            self.weights, gradients, self._moments, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            move = mean / (np.sqrt(square / (1 - 0.99**self._done)) + self.epsilon)
            part -= rate * (move + self.decay * part if part.ndim == 2 else move)
            if self._done % 100 == 0:  # or idle moments decay into slow subnormal numbers
                mean[abs(mean) < 1e-30] = square[square < 1e-30] = 0
