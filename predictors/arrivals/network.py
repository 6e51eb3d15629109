"""A small neural network that gives the chance of passing each cut of a quantity's range.

It is a discrete hazard model, so a workload that is still running teaches it about the cuts
that it has had time to reach, and about no others.
"""

from typing import NamedTuple

import numpy as np

HIDDEN = (96, 48)
BATCH = 256
EPOCHS, MOST_STEPS = 20, 5000
RATE, DECAY, DROPOUT = 4e-3, 0.7, 0.15
CLIP = 5.0  # standard deviations


class Network(NamedTuple):
    """Two rectified layers and a linear one. The last row of a layer is its bias."""

    centre: np.ndarray
    scale: np.ndarray
    first: np.ndarray
    second: np.ndarray
    third: np.ndarray

    def standardise(self, features: np.ndarray) -> np.ndarray:
        scaled = features - self.centre
        scaled *= self.scale
        scaled[np.isnan(scaled)] = 0
        return scaled.clip(-CLIP, CLIP, out=scaled)

    def logits(self, features: np.ndarray) -> np.ndarray:
        """Rows x cuts: the log-odds of passing a cut, having passed the one before."""
        values = self.standardise(features)
        for layer in (self.first, self.second):
            values = np.maximum(values @ layer[:-1] + layer[-1], 0)
        return values @ self.third[:-1] + self.third[-1]


def fit_network(features: np.ndarray, passed: np.ndarray, tried: np.ndarray) -> Network:
    """Fit by AdamW. `tried` marks, for each row, the cuts whose outcome `passed` holds."""
    random = np.random.default_rng(0)
    network = _initial(features, passed, tried, random)
    layers, inputs = network[2:], network.standardise(features)
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    steps = min(max(EPOCHS * len(features) // BATCH, min(len(features) // 4, 80)), MOST_STEPS)
    for step in range(steps):
        rows = random.integers(len(features), size=BATCH)
        gradients = _gradients(layers, inputs[rows], passed[rows], tried[rows], random)
        rate = RATE * min((step + 1) / 20, 1) * (1 - step / steps)
        unbias = (1 - 0.99 ** (step + 1)) ** 0.5
        for layer, gradient, mean, square in zip(layers, gradients, means, squares, strict=True):
            # The tiny terms keep idle weights from decaying into slow subnormal numbers.
            mean += 0.1 * (gradient - mean) + 1e-20
            square += 0.01 * (gradient * gradient - square) + 1e-20
            layer[:-1] *= 1 - rate * DECAY
            layer -= rate * unbias * mean / (np.sqrt(square) + 1e-5)
    return network


def _initial(
    features: np.ndarray, passed: np.ndarray, tried: np.ndarray, random: np.random.Generator
) -> Network:
    """A network that gives every row the overall rates, and even odds at cuts nobody reached."""
    sample = np.ma.masked_invalid(features[:: len(features) // 10_000 + 1].astype(np.float64))
    centre, spread = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-4)
    sizes = (features.shape[1], *HIDDEN)
    first, second = (
        random.normal(0, inputs**-0.5, (inputs + 1, outputs))
        for inputs, outputs in zip(sizes, HIDDEN, strict=False)
    )
    third = np.zeros((HIDDEN[-1] + 1, passed.shape[1]))
    third[-1] = np.log(((passed & tried).sum(axis=0) + 0.1) / ((~passed & tried).sum(axis=0) + 0.1))
    return Network(*(part.astype(np.float32) for part in (centre, scale, first, second, third)))


def _gradients(
    layers: tuple[np.ndarray, ...],
    inputs: np.ndarray,
    passed: np.ndarray,
    tried: np.ndarray,
    random: np.random.Generator,
) -> list[np.ndarray]:
    first, second, third = layers
    kept = (random.random((BATCH, HIDDEN[0]), np.float32) > DROPOUT) / np.float32(1 - DROPOUT)
    hidden = np.maximum(inputs @ first[:-1] + first[-1], 0) * kept
    deeper = np.maximum(hidden @ second[:-1] + second[-1], 0)
    chances = 0.5 + 0.5 * np.tanh(0.5 * (deeper @ third[:-1] + third[-1]))
    at_third = (chances - passed) * tried / BATCH
    at_second = at_third @ third[:-1].T * (deeper > 0)
    at_first = at_second @ second[:-1].T * (hidden > 0) * kept
    pairs = (inputs, at_first), (hidden, at_second), (deeper, at_third)
    return [np.vstack([values.T @ error, error.sum(axis=0)]) for values, error in pairs]
