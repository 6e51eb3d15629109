"""A small neural network that gives the chance of passing each cut of a quantity's range.

It is a discrete hazard model, so a workload that is still running teaches it about the cuts
that it has had time to reach, and about no others.
"""

from typing import NamedTuple

import numpy as np

from slackwater.core.adam import Adam
from slackwater.predictors.arrivals.parameters import PARAMS

CLIP = 5.0  # standard deviations


class Network(NamedTuple):
    """Two rectified layers and a linear one. The last row of a layer is its bias."""

    centre: np.ndarray
    scale: np.ndarray
    first: np.ndarray
    second: np.ndarray
    third: np.ndarray

    def logits(self, features: np.ndarray) -> np.ndarray:
        """Rows x cuts: the log-odds of passing a cut, having passed the one before."""
        values = _standardise(features, self.centre, self.scale)
        for layer in (self.first, self.second):
            values = np.maximum(values @ layer[:-1] + layer[-1], 0)
        return values @ self.third[:-1] + self.third[-1]


def fit_network(features: np.ndarray, passed: np.ndarray, tried: np.ndarray) -> Network:
    """Fit by AdamW. `tried` marks, for each row, the cuts whose outcome `passed` holds."""
    random = np.random.default_rng(0)
    centre, scale = _standardisation(features, random)
    used = np.flatnonzero(scale)
    inputs = _standardise(features.take(used, axis=1), centre[used], scale[used], in_place=True)
    layers = _initial_layers(len(used), passed, tried, random)
    steps = PARAMS.epochs * len(features) // PARAMS.batch + min(len(features) // 5, 50)
    steps = min(steps, PARAMS.max_steps)
    weights = [part for layer in layers for part in (layer[:-1], layer[-1])]
    optimiser = Adam(
        weights,
        steps,
        PARAMS.learning_rate,
        PARAMS.warm_up_steps,
        PARAMS.weight_decay,
        epsilon=1e-5,
    )
    for _ in range(steps):
        rows = random.integers(len(features), size=PARAMS.batch)
        optimiser.step(_gradients(layers, inputs[rows], passed[rows], tried[rows], random))
    first = np.zeros((len(scale) + 1, PARAMS.hidden[0]), np.float32)
    first[[*used, -1]] = layers[0]
    return Network(centre, scale, first, *layers[1:])


def _standardise(
    features: np.ndarray, centre: np.ndarray, scale: np.ndarray, in_place: bool = False
) -> np.ndarray:
    scaled = np.subtract(features, centre, out=features if in_place else None)
    scaled *= scale
    scaled[np.isnan(scaled)] = 0
    return scaled.clip(-CLIP, CLIP, out=scaled)


def _standardisation(
    features: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean, and 1 over its deviation; 0 if it is constant or repeats another."""
    sample = features[:: len(features) // 10_000 + 1]
    known = ~np.isnan(sample)
    counts = np.maximum(known.sum(axis=0), 1)
    centre = sample.sum(axis=0, where=known, dtype=np.float64) / counts
    deviations = np.where(known, sample - centre, 0)
    spread = np.sqrt(np.square(deviations).sum(axis=0) / counts)
    prints = (random.normal(size=len(sample)) @ deviations).round(6)
    is_first = np.isin(np.arange(len(prints)), np.unique(prints, return_index=True)[1])
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=is_first & (spread > 1e-4))
    return centre.astype(np.float32), scale.astype(np.float32)


def _initial_layers(
    inputs: int, passed: np.ndarray, tried: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Layers that give every row the overall rates, and even odds at cuts that nobody reached."""
    first = random.normal(0, max(inputs, 1) ** -0.5, (inputs + 1, PARAMS.hidden[0]))
    second = random.normal(0, PARAMS.hidden[0] ** -0.5, (PARAMS.hidden[0] + 1, PARAMS.hidden[1]))
    third = np.zeros((PARAMS.hidden[1] + 1, passed.shape[1]))
    third[-1] = np.log(((passed & tried).sum(axis=0) + 0.1) / ((~passed & tried).sum(axis=0) + 0.1))
    return tuple(layer.astype(np.float32) for layer in (first, second, third))


def _gradients(
    layers: tuple[np.ndarray, ...],
    inputs: np.ndarray,
    passed: np.ndarray,
    tried: np.ndarray,
    random: np.random.Generator,
) -> list[np.ndarray]:
    """For each layer, that of its matrix and then that of its bias."""
    first, second, third = layers
    draws = random.random((PARAMS.batch, PARAMS.hidden[0]), np.float32)
    kept = (draws > PARAMS.dropout) / np.float32(1 - PARAMS.dropout)
    hidden = np.maximum(inputs @ first[:-1] + first[-1], 0) * kept
    deeper = np.maximum(hidden @ second[:-1] + second[-1], 0)
    chances = 0.5 + 0.5 * np.tanh(0.5 * (deeper @ third[:-1] + third[-1]))
    at_third = (chances - passed) * tried / PARAMS.batch
    at_second = at_third @ third[:-1].T * (deeper > 0)
    at_first = at_second @ second[:-1].T * (hidden > 0) * kept
    pairs = (inputs, at_first), (hidden, at_second), (deeper, at_third)
    return [part for values, error in pairs for part in (values.T @ error, error.sum(axis=0))]
