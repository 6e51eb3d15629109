"""The default forecast: an ensemble selected by backtest, with split conformal calibration."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from slackwater.core.backtest.calibration import conformal_offsets
from slackwater.core.backtest.metrics.quantiles import pinball
from slackwater.core.backtest.selection import select, walk_forward
from slackwater.core.settings.forecast import DEFAULT_QUANTILES
from slackwater.predictors.forecast.backtest import ForecastFold
from slackwater.predictors.forecast.fallback import complete
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.parameters import PARAMS
from slackwater.predictors.forecast.target import Target

AUTO, BASELINE = "auto", "by-hour"


@dataclass(frozen=True)
class CalibratedEnsemble:
    """Each model's weight, and each quantile's conformal offset in units of `_gaps`."""

    weights: Mapping[str, float]
    conformal_offsets: np.ndarray | float = 0

    def apply(self, forecasts: Mapping[str, np.ndarray], history: History) -> np.ndarray:
        blend = _blend(self.weights, forecasts)
        return complete(blend + self.conformal_offsets * _gaps(blend, history.target), history)


def choose(
    folds: Sequence[ForecastFold], models: Sequence[str]
) -> tuple[CalibratedEnsemble, list[ForecastFold]]:
    """The ensemble for the future, and the folds with their walk-forward forecast as `AUTO`.

    Each fold's ensemble is fitted on earlier folds only, and the first leans on the first model.
    Unless that record beats the baseline, the ensemble is the baseline, calibrated.
    """
    if not folds:
        return CalibratedEnsemble({BASELINE: 1.0}), []
    start = CalibratedEnsemble(_shrink_to_uniform({models[0]: 1.0}, models, len(folds[0].names)))
    chosen = walk_forward(folds, lambda earlier: _fit(earlier, models) if earlier else start)
    scored = [
        fold.adding(AUTO, ensemble.apply(fold.forecasts, fold.past))
        for fold, ensemble in zip(folds, chosen, strict=True)
    ]
    losses = {m: sum(np.nansum(f.loss(f.forecasts[m])) for f in scored) for m in (AUTO, BASELINE)}
    return _fit(folds, models if select(losses, BASELINE) == AUTO else [BASELINE]), scored


def _fit(folds: Sequence[ForecastFold], models: Sequence[str]) -> CalibratedEnsemble:
    actual, forecasts = _pooled(folds, models)
    target = folds[0].past.target
    losses = {name: pinball(actual, forecasts[name], target.levels).sum() for name in models}
    close = [name for name in models if losses[name] <= PARAMS.close_loss * min(losses.values())]
    weights = _shrink_to_uniform(
        _greedy_weights(actual, forecasts, target.levels), close, sum(len(f.names) for f in folds)
    )
    return CalibratedEnsemble(weights, _offsets(actual, _blend(weights, forecasts), target))


def _pooled(folds: Sequence[ForecastFold], models: Sequence[str]) -> tuple[np.ndarray, dict]:
    """The folds' known hours in one list, as shares of scale; a sample if there are very many."""
    actual, forecasts = [], []
    for fold in folds:
        known = np.argwhere(~np.isnan(fold.actual))
        rows, hours = np.random.default_rng(0).permutation(known)[: PARAMS.max_hours_per_fold].T
        scale = fold.past.scale[rows]
        actual.append(fold.actual[rows, hours] / scale)
        forecasts.append([fold.forecasts[name][rows, hours] / scale[:, None] for name in models])
    return np.concatenate(actual), dict(zip(models, np.concatenate(forecasts, axis=1), strict=True))


def _greedy_weights(
    actual: np.ndarray, forecasts: Mapping[str, np.ndarray], levels: np.ndarray
) -> dict[str, float]:
    """Greedy ensemble selection with replacement, in equal parts, which are hard to overfit."""
    chosen: list[str] = []
    total = np.zeros((len(actual), len(levels)), np.float32)
    for parts in range(1, PARAMS.ensemble_parts + 1):
        losses = {
            name: pinball(actual, (total + forecast) / parts, levels).sum()
            for name, forecast in forecasts.items()
        }
        chosen.append(min(losses, key=losses.__getitem__))
        total += forecasts[chosen[-1]]
    return {name: count / PARAMS.ensemble_parts for name, count in Counter(chosen).most_common()}


def _shrink_to_uniform(
    weights: Mapping[str, float], models: Sequence[str], forecasts: int
) -> dict[str, float]:
    """On few forecasts the winner is mostly luck, and the mean of `models` does better."""
    shrinkage = PARAMS.uniform_prior_forecasts / (PARAMS.uniform_prior_forecasts + forecasts)
    if shrinkage < 1 / PARAMS.ensemble_parts:
        return dict(weights)
    shrunk = {name: (1 - shrinkage) * weight for name, weight in weights.items()}
    shrunk |= {name: shrunk.get(name, 0) + shrinkage / len(models) for name in models}
    return dict(sorted(shrunk.items(), key=lambda item: -item[1]))


def _offsets(actual: np.ndarray, forecast: np.ndarray, target: Target) -> np.ndarray:
    """Conformal offsets, shrunk towards zero at levels that were seldom exceeded."""
    errors = (actual[:, None] - forecast) / (_gaps(forecast, target) + 1e-6)
    offsets = conformal_offsets(
        errors, target.levels, max(PARAMS.error_run_hours / target.period, 1)
    )
    misses = len(actual) * np.minimum(target.levels, 1 - target.levels)
    offsets = offsets.clip(*PARAMS.offset_range) * misses / (misses + PARAMS.offset_prior_misses)
    return offsets.astype(np.float32)


def _blend(weights: Mapping[str, float], forecasts: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.sum([weight * forecasts[name] for name, weight in weights.items()], axis=0)


def _gaps(forecast: np.ndarray, target: Target) -> np.ndarray:
    """How unsure the forecast is at each level: the distance between the default ones around it."""
    gaps = np.gradient(forecast[..., target.positions(DEFAULT_QUANTILES)], axis=-1)
    shares = [np.interp(target.levels, DEFAULT_QUANTILES, one) for one in np.eye(gaps.shape[-1])]
    return gaps @ np.array(shares, np.float32)
