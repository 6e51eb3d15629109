"""The gating network of a mixture of experts, which gives each base forecast a probability.

The forecast is the distribution that they make up. It has the series' own scale, can put a
workload either on or off without putting it halfway, and answers for any quantile.
"""

from dataclasses import dataclass

import numpy as np

from slackwater.core.adam import Adam
from slackwater.core.numerics import softmax
from slackwater.predictors.forecast.distribution import Support
from slackwater.predictors.forecast.features import (
    COARSE_FEATURES,
    LEAD_FEATURES,
    ForecastFeatures,
    training_weights,
)
from slackwater.predictors.forecast.parameters import PARAMS

Layers = list[np.ndarray]


@dataclass(frozen=True)
class GatingNetwork:
    """The mean of several small networks, which share the scaling of their inputs."""

    centre: np.ndarray
    width: np.ndarray
    networks: list[Layers]

    @classmethod
    def train(
        cls, features: ForecastFeatures, actual: np.ndarray, series: float
    ) -> "GatingNetwork":
        gate = cls(features.X.mean(axis=0), features.X.std(axis=0) + 1e-2, [])
        X, support = gate._inputs(features), Support.of(features.base_forecasts)
        weights = training_weights(features)
        # Rows that carry much of the loss are drawn more often, and weighted less for it.
        chance = np.sqrt(weights * features.spread, dtype=float)
        weights = (weights * chance.mean() / chance / PARAMS.batch).astype(np.float32)
        rng = np.random.default_rng(0)
        steps = PARAMS.min_steps + PARAMS.epochs * len(actual) // PARAMS.batch
        shape = (PARAMS.networks, min(steps, PARAMS.max_steps), PARAMS.batch)
        # The fewer the series, the sooner a network would know them by heart.
        caution = 1 + PARAMS.lone_series_caution / (1 + series / PARAMS.few_series)
        for batches in rng.choice(len(actual), shape, p=chance / chance.sum()):
            gate.networks.append(_train(X, support, actual, weights, batches, caution, rng))
        return gate

    def __call__(self, features: ForecastFeatures, levels: np.ndarray) -> np.ndarray:
        X = self._inputs(features)
        shares = np.mean([_forward(layers, X)[1] for layers in self.networks], axis=0)
        return Support.of(features.base_forecasts).quantiles(shares, levels)

    def _inputs(self, features: ForecastFeatures) -> np.ndarray:
        X = ((features.X - self.centre) / self.width).clip(-5, 5)
        # A hundred workloads that switch together are one example a hundred times over, whose
        # details a network would learn by heart. So the larger a group, the fainter these are.
        X[:, COARSE_FEATURES:] /= 1 + features.group_size[:, None] / PARAMS.fading_group_size
        return X


def _train(
    X: np.ndarray,
    support: Support,
    actual: np.ndarray,
    weights: np.ndarray,
    batches: np.ndarray,
    caution: float,
    rng: np.random.Generator,
) -> Layers:
    inputs, outputs = X.shape[1], support.values.shape[1]
    layers = [
        rng.normal(0, inputs**-0.5, (inputs, PARAMS.hidden)).astype(np.float32),
        np.zeros(PARAMS.hidden, np.float32),
        np.zeros((PARAMS.hidden, outputs), np.float32),
        np.zeros(outputs, np.float32),
    ]
    rates = PARAMS.learning_rate, PARAMS.warm_up_steps, caution * PARAMS.weight_decay
    optimiser = Adam(layers, len(batches), *rates, epsilon=1e-8)
    noise = np.full(inputs, caution * PARAMS.input_noise, np.float32)
    noise[:LEAD_FEATURES] = PARAMS.lead_noise
    for rows in batches:
        # Other rows, with random signs, are cheaper noise than a generator's.
        others = X[rng.integers(len(X), size=len(rows))]
        noisy = X[rows] + np.where(rng.random(inputs) < 0.5, noise, -noise) * others
        optimiser.step(_gradients(layers, noisy, support.take(rows), actual[rows], weights[rows]))
    return layers


def _forward(layers: Layers, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    inner, inner_bias, outer, outer_bias = layers
    hidden = np.maximum(X @ inner + inner_bias, 0)
    # Shares that are too small would be subnormal numbers, which are slow.
    return hidden, softmax((hidden @ outer + PARAMS.bias_gain * outer_bias).clip(-20, 20))


def _gradients(
    layers: Layers, X: np.ndarray, support: Support, actual: np.ndarray, weights: np.ndarray
) -> Layers:
    hidden, shares = _forward(layers, X)
    by_score = support.gradient(shares, actual) * weights[:, None]
    by_hidden = (by_score @ layers[2].T) * (hidden > 0)
    by_bias = PARAMS.bias_gain * by_score.sum(0)
    return [X.T @ by_hidden, by_hidden.sum(0), hidden.T @ by_score, by_bias]
