"""The forecasters' rolling-origin backtest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from slackwater.core.backtest.metrics.quantiles import pinball
from slackwater.core.backtest.splits import folds, split
from slackwater.core.fleet import Fleet
from slackwater.core.progress import track
from slackwater.core.units import HOUR
from slackwater.predictors.forecast.base import Forecaster
from slackwater.predictors.forecast.fallback import fitted, forecast_with
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.parameters import PARAMS
from slackwater.predictors.forecast.target import Target


@dataclass(frozen=True)
class ForecastFold:
    """One fold. `actual` is series x periods, and each of `forecasts` has levels as well."""

    names: np.ndarray
    past: History
    actual: np.ndarray
    forecasts: Mapping[str, np.ndarray]

    @property
    def unit(self) -> np.ndarray:
        """What each series' errors are a share of: in part its own scale, in part the mean one."""
        scale, share = self.past.scale, PARAMS.absolute_share
        return 1 / ((1 - share) / scale + share / scale.mean())

    def loss(self, forecast: np.ndarray) -> np.ndarray:
        """Series x periods: pinball loss as a share of `unit`; NaN in the gaps."""
        return pinball(self.actual, forecast, self.past.levels) / self.unit[:, None]

    def take(self, rows: np.ndarray) -> "ForecastFold":
        forecasts = {model: values[rows] for model, values in self.forecasts.items()}
        return ForecastFold(self.names[rows], self.past.take(rows), self.actual[rows], forecasts)

    def adding(self, model: str, forecast: np.ndarray) -> "ForecastFold":
        return replace(self, forecasts={model: forecast, **self.forecasts})


def run_backtest(
    fleet: Fleet, resource: str, target: Target, models: Sequence[str], hours: int, count: int
) -> list[ForecastFold]:
    """Up to `count` folds, earliest first. Global models are fitted once, before the first."""
    splits = folds(fleet, hours * HOUR, count, period_s=target.period * HOUR)
    cuts = [(fold.cut, fold.fleet.steps - fold.cut) for fold in splits]
    # Models that learnt from a scrap of the history would be judged unfairly.
    cuts = cuts[:1] + [cut for cut in cuts[1:] if 2 * cut[0] >= fleet.steps]
    trained: dict[str, Forecaster] = {}
    results = []
    for origin, steps in track(cuts[::-1], f"Backtesting {resource} forecasts"):
        fold = split(fleet, origin, steps)
        if not fold.known.any():
            continue
        past = History.of(fold.past, resource, target)
        actual = History.of(fold.future, resource, target).periods
        ahead = actual.shape[1] * target.period
        trained = trained or {name: fitted(name, past, ahead) for name in models}
        forecasts = {name: forecast_with(trained[name], past, ahead) for name in models}
        actual = np.where(np.isnan(past.highest)[:, None], np.nan, actual)
        if not np.isnan(actual).all():
            results.append(ForecastFold(fold.past.names, past.compact(), actual, forecasts))
    return results
