"""A small network that weighs guesses by clues, trained on the pinball loss.

Each quantile is a weighted mean of the guesses, so it has the series' own size, and a clue that
training never saw cannot send it out of the guesses' range.
"""

from dataclasses import dataclass

import numpy as np

from slackwater.core.adam import Adam
from slackwater.core.backtest.metrics.quantiles import pinball
from slackwater.predictors.forecast.features import ForecastFeatures, training_weights
from slackwater.predictors.forecast.quantiles import LEVELS

HIDDEN, BATCH, STEPS = 32, 256, 350
RATE, DECAY, NOISE = 0.02, 0.3, 0.5


@dataclass(frozen=True)
class GatingNetwork:
    centre: np.ndarray
    width: np.ndarray
    layers: list[np.ndarray]

    @classmethod
    def train(
        cls, evidence: ForecastFeatures, actual: np.ndarray, seed: int = 0
    ) -> "GatingNetwork":
        rng = np.random.default_rng(seed)
        guesses, weights = evidence.guesses, training_weights(evidence)
        centre, width = evidence.clues.mean(axis=0), evidence.clues.std(axis=0) + 1e-2
        gate = cls(centre, width, _first_layers(evidence, actual, weights, rng))
        clues = gate._standardise(evidence.clues)
        steps = min(STEPS, 40 + 2 * len(actual) // BATCH)
        optimiser = Adam(gate.layers, steps, RATE, warm_up=30, decay=DECAY, epsilon=1e-8)
        for _ in range(steps):
            rows, others = rng.integers(len(actual), size=(2, BATCH))
            # Workloads that move together repeat one story; noise keeps it from being memorised.
            signs = rng.choice(np.array([-NOISE, NOISE], np.float32), len(centre))
            noisy = clues[rows] + signs * clues[others]
            optimiser.step(gate._slopes(noisy, guesses[rows], actual[rows], weights[rows]))
        return gate

    def __call__(self, evidence: ForecastFeatures) -> np.ndarray:
        return self._forward(self._standardise(evidence.clues), evidence.guesses)[2]

    def _standardise(self, clues: np.ndarray) -> np.ndarray:
        return ((clues - self.centre) / self.width).clip(-5, 5)

    def _forward(self, clues: np.ndarray, guesses: np.ndarray) -> tuple[np.ndarray, ...]:
        inner, inner_bias, outer, outer_bias = self.layers
        hidden = np.maximum(clues @ inner + inner_bias, 0)
        shares = np.exp((hidden @ outer + outer_bias).clip(-30, 30))
        shares = shares.reshape(len(clues), len(LEVELS), -1)
        shares /= np.einsum("rlg->rl", shares)[..., None]
        return hidden, shares, np.einsum("rlg,rg->rl", shares, guesses)

    def _slopes(
        self, clues: np.ndarray, guesses: np.ndarray, actual: np.ndarray, weights: np.ndarray
    ) -> list[np.ndarray]:
        """The gradient of the weighted pinball loss, for each of `layers`."""
        hidden, shares, forecast = self._forward(clues, guesses)
        by_forecast = ((forecast > actual[:, None]) - LEVELS) * weights[:, None] / len(actual)
        by_score = shares * (guesses[:, None] - forecast[..., None]) * by_forecast[..., None]
        by_score = by_score.reshape(len(actual), -1)
        by_hidden = (by_score @ self.layers[2].T) * (hidden > 0)
        return [clues.T @ by_hidden, by_hidden.sum(0), hidden.T @ by_score, by_score.sum(0)]


def _first_layers(
    evidence: ForecastFeatures, actual: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """A start that ignores the clues and favours the guesses that do best alone."""
    rows = rng.integers(len(actual), size=4096)
    guesses = evidence.guesses[rows, :, None]
    losses = [weights[rows] @ pinball(actual[rows, None], guesses, level) for level in LEVELS]
    scores = -3 * np.log(np.array(losses) + 1e-6)
    clues = evidence.clues.shape[1]
    layers = [
        rng.normal(0, clues**-0.5, (clues, HIDDEN)),
        np.zeros(HIDDEN),
        np.zeros((HIDDEN, scores.size)),
        (scores - scores.max(axis=1, keepdims=True)).ravel(),
    ]
    return [layer.astype(np.float32) for layer in layers]
