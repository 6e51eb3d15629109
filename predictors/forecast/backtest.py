"""The forecasters' rolling-origin backtest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from slackwater.core.backtest.metrics.quantiles import pinball
from slackwater.core.backtest.splits import folds, split
from slackwater.core.fleet import Fleet
from slackwater.core.progress import track
from slackwater.core.units import HOUR
from slackwater.predictors.forecast.base import FORECASTERS, Forecaster
from slackwater.predictors.forecast.fallback import forecast_with
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.quantiles import LEVELS


@dataclass(frozen=True)
class ForecastFold:
    """One fold. `actual` is series x hours, and each of `forecasts` series x hours x levels."""

    names: np.ndarray
    past: History
    actual: np.ndarray
    forecasts: Mapping[str, np.ndarray]

    def loss(self, forecast: np.ndarray) -> np.ndarray:
        """Series x hours: pinball loss as a share of each series' scale; NaN in the gaps."""
        return pinball(self.actual, forecast, LEVELS) / self.past.scale[:, None]

    def take(self, rows: np.ndarray) -> "ForecastFold":
        forecasts = {model: values[rows] for model, values in self.forecasts.items()}
        return ForecastFold(self.names[rows], self.past.take(rows), self.actual[rows], forecasts)

    def adding(self, model: str, forecast: np.ndarray) -> "ForecastFold":
        return replace(self, forecasts={model: forecast, **self.forecasts})


def run_backtest(
    fleet: Fleet, resource: str, models: Sequence[str], hours: int, count: int
) -> list[ForecastFold]:
    """Up to `count` folds, earliest first. Global models are fitted once, before the first."""
    cuts = [(f.cut, f.fleet.steps - f.cut) for f in folds(fleet, hours * HOUR, count)]
    # Models that learnt from a scrap of the history would be judged unfairly.
    cuts = cuts[:1] + [cut for cut in cuts[1:] if 2 * cut[0] >= fleet.steps]
    fitted: dict[str, Forecaster] = {}
    results = []
    for origin, steps in track(cuts[::-1], f"Backtesting {resource} forecasts"):
        fold = split(fleet, origin, steps)
        if not fold.known.any():
            continue
        past, actual = History.of(fold.past, resource), History.of(fold.future, resource).peaks
        ahead = actual.shape[1]
        fitted = fitted or {name: FORECASTERS.get(name)().fit(past, ahead) for name in models}
        forecasts = {name: forecast_with(fitted[name], past, ahead) for name in models}
        actual = np.where(np.isnan(past.highest)[:, None], np.nan, actual)
        if not np.isnan(actual).all():
            results.append(ForecastFold(fold.past.names, past.hourly(), actual, forecasts))
    return results
