"""The gating network of a mixture of experts, trained on the pinball loss.

The experts are the base forecasts, and each quantile is a softmax-weighted mean of them. It
therefore has the series' own scale, and stays within their range on features that training never
saw.
"""

from dataclasses import dataclass

import numpy as np

from slackwater.core.adam import Adam
from slackwater.core.backtest.metrics.quantiles import pinball
from slackwater.predictors.forecast.features import ForecastFeatures, training_weights
from slackwater.predictors.forecast.parameters import PARAMS


@dataclass(frozen=True)
class GatingNetwork:
    levels: np.ndarray
    centre: np.ndarray
    width: np.ndarray
    layers: list[np.ndarray]

    @classmethod
    def train(
        cls, features: ForecastFeatures, actual: np.ndarray, levels: np.ndarray, seed: int = 0
    ) -> "GatingNetwork":
        rng = np.random.default_rng(seed)
        base_forecasts, weights = features.base_forecasts, training_weights(features)
        centre, width = features.X.mean(axis=0), features.X.std(axis=0) + 1e-2
        gate = cls(levels, centre, width, _initial_layers(features, actual, weights, levels, rng))
        X = gate._standardise(features.X)
        steps = min(
            PARAMS.max_steps, PARAMS.min_steps + PARAMS.epochs * len(actual) // PARAMS.batch
        )
        optimiser = Adam(
            gate.layers,
            steps,
            PARAMS.learning_rate,
            PARAMS.warm_up_steps,
            PARAMS.weight_decay,
            epsilon=1e-8,
        )
        for _ in range(steps):
            rows, others = rng.integers(len(actual), size=(2, PARAMS.batch))
            # Correlated workloads give near-duplicate rows; input noise limits overfitting to them.
            signs = rng.choice(np.array([-1, 1], np.float32) * PARAMS.input_noise, len(centre))
            noisy = X[rows] + signs * X[others]
            optimiser.step(
                gate._gradients(noisy, base_forecasts[rows], actual[rows], weights[rows])
            )
        return gate

    def __call__(self, features: ForecastFeatures) -> np.ndarray:
        return self._forward(self._standardise(features.X), features.base_forecasts)[2]

    def _standardise(self, X: np.ndarray) -> np.ndarray:
        return ((X - self.centre) / self.width).clip(-5, 5)

    def _forward(self, X: np.ndarray, base_forecasts: np.ndarray) -> tuple[np.ndarray, ...]:
        inner, inner_bias, outer, outer_bias = self.layers
        hidden = np.maximum(X @ inner + inner_bias, 0)
        shares = np.exp((hidden @ outer + outer_bias).clip(-30, 30))
        shares = shares.reshape(len(X), len(self.levels), -1)
        shares /= np.einsum("rlg->rl", shares)[..., None]
        return hidden, shares, np.einsum("rlg,rg->rl", shares, base_forecasts)

    def _gradients(
        self, X: np.ndarray, base_forecasts: np.ndarray, actual: np.ndarray, weights: np.ndarray
    ) -> list[np.ndarray]:
        """The gradient of the weighted pinball loss, for each of `layers`."""
        hidden, shares, forecast = self._forward(X, base_forecasts)
        by_forecast = ((forecast > actual[:, None]) - self.levels) * weights[:, None] / len(actual)
        by_score = shares * (base_forecasts[:, None] - forecast[..., None]) * by_forecast[..., None]
        by_score = by_score.reshape(len(actual), -1)
        by_hidden = (by_score @ self.layers[2].T) * (hidden > 0)
        return [X.T @ by_hidden, by_hidden.sum(0), hidden.T @ by_score, by_score.sum(0)]


def _initial_layers(
    features: ForecastFeatures,
    actual: np.ndarray,
    weights: np.ndarray,
    levels: np.ndarray,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """Initial weights that ignore `X` and favour the base forecasts with the least loss."""
    rows = rng.integers(len(actual), size=4096)
    base_forecasts = features.base_forecasts[rows, :, None]
    losses = [
        weights[rows] @ pinball(actual[rows, None], base_forecasts, level) for level in levels
    ]
    scores = -PARAMS.initial_sharpness * np.log(np.array(losses) + 1e-6)
    inputs = features.X.shape[1]
    layers = [
        rng.normal(0, inputs**-0.5, (inputs, PARAMS.hidden)),
        np.zeros(PARAMS.hidden),
        np.zeros((PARAMS.hidden, scores.size)),
        (scores - scores.max(axis=1, keepdims=True)).ravel(),
    ]
    return [layer.astype(np.float32) for layer in layers]
