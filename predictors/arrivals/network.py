"""A small neural network that gives the chance of passing each cut of a quantity's range.

It is a discrete hazard model, so a workload that is still running teaches it about the cuts
that it has had time to reach, and about no others. For a duration it also gives a mixture.
"""

import math
from typing import NamedTuple

import numpy as np

from slackwater.core.adam import Adam
from slackwater.features.arrivals.examples import Examples
from slackwater.predictors.arrivals import mixture
from slackwater.predictors.arrivals.parameters import PARAMS

CLIP = 5.0  # standard deviations


class Network(NamedTuple):
    """Two rectified layers and a linear one. The last row of a layer is its bias."""

    centre: np.ndarray
    scale: np.ndarray
    first: np.ndarray
    second: np.ndarray
    third: np.ndarray
    anchors: np.ndarray = np.empty(0, np.int64)  # of the mixture's components

    def logits(self, features: np.ndarray) -> np.ndarray:
        """For each row, the log-odds of passing each cut from the one before; then the mixture."""
        values = _standardise(features, self.centre, self.scale)
        for layer in (self.first, self.second):
            values = np.maximum(values @ layer[:-1] + layer[-1], 0)
        return values @ self.third[:-1] + self.third[-1]


def fit_network(examples: Examples) -> Network:
    """Fit by AdamW."""
    features, (passed, tried) = examples.features, examples.outcomes(examples.target.cuts)
    random = np.random.default_rng(0)
    centre, scale = _standardisation(features, random)
    used = np.flatnonzero(scale)
    inputs = _standardise(features.take(used, axis=1), centre[used], scale[used], in_place=True)
    anchors, labels = mixture.anchors_for(examples), [passed, tried]
    # Every row starts from the overall rates, and from even odds at cuts that nobody reached.
    bias = np.log(((passed & tried).sum(axis=0) + 0.1) / ((~passed & tried).sum(axis=0) + 0.1))
    if len(anchors):
        seen, censored = mixture.observed(examples)
        labels += mixture.anchor_values(features, anchors), seen, censored
        bias = np.append(bias, mixture.initial_outputs(anchors, seen))
    layers = _initial_layers(len(used), bias, random)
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
        batch = inputs[rows]
        if len(anchors):  # so that it leans on no one of many features that say the same
            batch *= _dropout(batch.shape, PARAMS.input_dropout, random)
        kept = _dropout((PARAMS.batch, PARAMS.hidden[0]), PARAMS.dropout, random)
        optimiser.step(_gradients(layers, batch, kept, anchors, [part[rows] for part in labels]))
    first = np.zeros((len(scale) + 1, PARAMS.hidden[0]), np.float32)
    first[[*used, -1]] = layers[0]
    return Network(centre, scale, first, layers[1], layers[2], anchors)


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
    inputs: int, bias: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Layers that give `bias` for every row."""
    first = random.normal(0, max(inputs, 1) ** -0.5, (inputs + 1, PARAMS.hidden[0]))
    second = random.normal(0, PARAMS.hidden[0] ** -0.5, (PARAMS.hidden[0] + 1, PARAMS.hidden[1]))
    third = np.zeros((PARAMS.hidden[1] + 1, len(bias)))
    third[-1] = bias
    return tuple(layer.astype(np.float32) for layer in (first, second, third))


def _dropout(shape: tuple[int, ...], share: float, random: np.random.Generator) -> np.ndarray:
    """Factors that are 0 for about this share of the values, and have a mean of 1."""
    dropped = round(256 * share)
    draws = np.frombuffer(random.bytes(math.prod(shape)), np.uint8).reshape(shape)
    return (draws >= dropped) * np.float32(256 / (256 - dropped))


def _gradients(
    layers: tuple[np.ndarray, ...],
    inputs: np.ndarray,
    kept: np.ndarray,
    anchors: np.ndarray,
    labels: list[np.ndarray],
) -> list[np.ndarray]:
    """For each layer, that of its matrix and then that of its bias. `kept` is the dropout."""
    first, second, third = layers
    passed, tried, *for_mixture = labels
    hidden = np.maximum(inputs @ first[:-1] + first[-1], 0) * kept
    deeper = np.maximum(hidden @ second[:-1] + second[-1], 0)
    logits, outputs = np.hsplit(deeper @ third[:-1] + third[-1], [passed.shape[1]])
    at_third = (0.5 + 0.5 * np.tanh(0.5 * logits) - passed) * tried
    if len(anchors):
        further = PARAMS.mixture_loss_weight * mixture.gradient(outputs, anchors, *for_mixture)
        at_third = np.hstack([at_third, further])
    at_third /= len(inputs)
    at_second = at_third @ third[:-1].T * (deeper > 0)
    at_first = at_second @ second[:-1].T * (hidden > 0) * kept
    pairs = (inputs, at_first), (hidden, at_second), (deeper, at_third)
    return [part for values, error in pairs for part in (values.T @ error, error.sum(axis=0))]
