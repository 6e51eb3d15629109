"""Global gradient-boosted trees, one ensemble for each quantile."""

import numpy as np

from slackwater.predictors.forecast.features import ForecastFeatures, training_weights
from slackwater.predictors.forecast.models._global import GlobalForecaster
from slackwater.predictors.forecast.parameters import PARAMS
from slackwater.predictors.forecast.quantiles import quantiles


class Boosted(GlobalForecaster):
    """Predicts how many of its usual deviations a value lies from the base forecasts' quantile."""

    max_windows = PARAMS.tree_windows

    def _fit(self, features: ForecastFeatures, actual: np.ndarray) -> None:
        from sklearn.ensemble import HistGradientBoostingRegressor

        # Rows are drawn by weight, because weighted quantiles make the trees several times slower.
        weights = (training_weights(features) * features.spread).astype(float)
        rows = np.random.default_rng(0).choice(len(actual), len(actual), p=weights / weights.sum())
        residuals = (actual[:, None] - self._start(features)) / features.spread[:, None]
        self.trees = [
            HistGradientBoostingRegressor(
                loss="quantile",
                quantile=float(level),
                max_iter=PARAMS.tree_rounds,
                learning_rate=PARAMS.tree_learning_rate,
                max_leaf_nodes=PARAMS.tree_leaves,
                min_samples_leaf=PARAMS.tree_min_leaf_rows,
                max_features=PARAMS.tree_feature_share,
                max_bins=PARAMS.tree_bins,
                early_stopping=False,
                random_state=0,
            ).fit(features.X[rows], residual[rows])
            for level, residual in zip(self.levels, residuals.T, strict=True)
        ]

    def _predict(self, features: ForecastFeatures) -> np.ndarray:
        residuals = np.column_stack([trees.predict(features.X) for trees in self.trees])
        return self._start(features) + residuals * features.spread[:, None]

    def _start(self, features: ForecastFeatures) -> np.ndarray:
        return quantiles(features.base_forecasts, self.levels)


FORECASTER = Boosted
