"""Boosted trees shared by all series, one ensemble for each quantile."""

import numpy as np

from slackwater.predictors.forecast.features import ForecastFeatures, training_weights
from slackwater.predictors.forecast.models._global import GlobalForecaster
from slackwater.predictors.forecast.quantiles import LEVELS


class Boosted(GlobalForecaster):
    """Predicts how many of its usual deviations a peak lies from last week's quantile."""

    cases = 4000

    def learn(self, evidence: ForecastFeatures, actual: np.ndarray) -> None:
        from sklearn.ensemble import HistGradientBoostingRegressor

        # Rows are drawn by weight, because weighted quantiles make the trees several times slower.
        weights = (training_weights(evidence) * evidence.spread).astype(float)
        rows = np.random.default_rng(0).choice(len(actual), len(actual), p=weights / weights.sum())
        residuals = (actual[:, None] - _start(evidence)) / evidence.spread[:, None]
        self.trees = [
            HistGradientBoostingRegressor(
                loss="quantile",
                quantile=float(level),
                max_iter=60,
                learning_rate=0.12,
                max_leaf_nodes=15,
                min_samples_leaf=100,
                max_features=0.3,
                max_bins=63,
                early_stopping=False,
                random_state=0,
            ).fit(evidence.clues[rows], residual[rows])
            for level, residual in zip(LEVELS, residuals.T, strict=True)
        ]

    def answer(self, evidence: ForecastFeatures) -> np.ndarray:
        residuals = np.column_stack([trees.predict(evidence.clues) for trees in self.trees])
        return _start(evidence) + residuals * evidence.spread[:, None]


def _start(evidence: ForecastFeatures) -> np.ndarray:
    return evidence.guesses[:, : len(LEVELS)]


FORECASTER = Boosted
