"""The default forecast: an ensemble selected by backtest, with split conformal calibration."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from slackwater.core.backtest.calibration import conformal_offsets, effective_count
from slackwater.core.backtest.metrics.quantiles import pinball
from slackwater.core.backtest.selection import walk_forward
from slackwater.core.settings.forecast import DEFAULT_QUANTILES
from slackwater.predictors.forecast.backtest import ForecastFold
from slackwater.predictors.forecast.fallback import complete
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.month_ends import with_month_ends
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
        calibrated = blend + self.conformal_offsets * _gaps(blend, history.target)
        return complete(with_month_ends(calibrated, history), history)


@dataclass(frozen=True)
class _Sample:
    """Known periods of one fold, in the units in which losses add up."""

    actual: np.ndarray
    forecasts: Mapping[str, np.ndarray]
    series: int
    target: Target

    @classmethod
    def of(cls, fold: ForecastFold, models: Sequence[str]) -> "_Sample":
        known = np.argwhere(~np.isnan(fold.actual))
        rows, hours = np.random.default_rng(0).permutation(known)[: PARAMS.max_hours_per_fold].T
        unit = fold.unit[rows]
        forecasts = {name: fold.forecasts[name][rows, hours] / unit[:, None] for name in models}
        return cls(fold.actual[rows, hours] / unit, forecasts, len(fold.names), fold.past.target)

    def loss(self, weights: Mapping[str, float]) -> float:
        return float(
            pinball(self.actual, _blend(weights, self.forecasts), self.target.levels).sum()
        )


def choose(
    folds: Sequence[ForecastFold], models: Sequence[str]
) -> tuple[CalibratedEnsemble, list[ForecastFold]]:
    """The ensemble for the future, and the folds with their walk-forward forecast as `AUTO`.

    Each fold's ensemble is fitted on earlier folds only, and the first leans on the first model.
    If the baseline beats that record by more than chance, the ensemble is the baseline, calibrated.
    """
    if not folds:
        return CalibratedEnsemble({BASELINE: 1.0}), []
    samples = [_Sample.of(fold, models) for fold in folds]
    start = untested(models, len(folds[0].names))
    chosen = walk_forward(samples, lambda earlier: _fit(earlier, models) if earlier else start)
    scored = [
        fold.adding(AUTO, ensemble.apply(fold.forecasts, fold.past))
        for fold, ensemble in zip(folds, chosen, strict=True)
    ]
    excess = [np.nansum(f.loss(f.forecasts[AUTO]) - f.loss(f.forecasts[BASELINE])) for f in scored]
    return _fit(samples, [BASELINE] if _evidence(excess) or not any(excess) else models), scored


def untested(models: Sequence[str], series: int) -> CalibratedEnsemble:
    """The blend for so many series before any fold has been scored."""
    return CalibratedEnsemble(_shrink_to_uniform(_prior(models[0]), models, series))


def _fit(samples: Sequence[_Sample], models: Sequence[str]) -> CalibratedEnsemble:
    actual, target = np.concatenate([sample.actual for sample in samples]), samples[0].target
    forecasts = {m: np.concatenate([sample.forecasts[m] for sample in samples]) for m in models}
    losses = {name: pinball(actual, forecasts[name], target.levels).sum() for name in models}
    close = [name for name in models if losses[name] <= PARAMS.close_loss * min(losses.values())]
    weights = _greedy_weights(actual, forecasts, target.levels)
    prior = _shrink_to_uniform(_prior(close[0]), close, samples[-1].series)
    if len(samples) > 1 and prior.keys() <= set(close):
        # Where a few groups decide each day's loss, the best blend of a week is mostly luck.
        gains = [sample.loss(prior) - sample.loss(weights) for sample in samples]
        weights = _between(prior, weights, round(_evidence(gains), 1))
    weights = _shrink_to_uniform(weights, close, sum(sample.series for sample in samples))
    age = np.repeat(np.arange(len(samples))[::-1], [len(sample.actual) for sample in samples])
    recency = 0.5 ** (age / PARAMS.offset_half_life_folds)
    return CalibratedEnsemble(
        weights, _offsets(actual, _blend(weights, forecasts), recency, target)
    )


def _prior(first: str) -> dict[str, float]:
    return _between({first: 1.0}, {BASELINE: 1.0}, PARAMS.prior_baseline_weight)


def _evidence(gains: Sequence[float]) -> float:
    """From 0, if the folds' mean gain is none or could be chance, to 1 if it is certain.

    This is the positive-part James-Stein factor. One fold says nothing of chance.
    """
    if len(gains) < 2 or (mean := float(np.mean(gains))) <= 0:
        return 0
    variance = float(np.var(gains, ddof=1)) / len(gains)
    return max(1 - PARAMS.chance_errors**2 * variance / mean**2, 0)


def _between(
    first: Mapping[str, float], second: Mapping[str, float], share: float
) -> dict[str, float]:
    """The weights that lie this share of the way from the first to the second, heaviest first."""
    mixed = {
        m: (1 - share) * first.get(m, 0) + share * second.get(m, 0) for m in {**first, **second}
    }
    return {m: weight for m, weight in sorted(mixed.items(), key=lambda item: -item[1]) if weight}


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
    return _between(weights, dict.fromkeys(models, 1 / len(models)), shrinkage)


def _offsets(
    actual: np.ndarray, forecast: np.ndarray, weights: np.ndarray, target: Target
) -> np.ndarray:
    """Conformal offsets, shrunk towards zero at levels that were seldom passed."""
    errors = (actual[:, None] - forecast) / (_gaps(forecast, target) + 1e-6)
    run_length = max(PARAMS.error_run_hours / target.period, 1)
    offsets = conformal_offsets(errors, target.levels, run_length, weights)
    misses = effective_count(weights) * np.minimum(target.levels, 1 - target.levels)
    offsets = offsets.clip(*PARAMS.offset_range) * misses / (misses + PARAMS.offset_prior_misses)
    return offsets.astype(np.float32)


def _blend(weights: Mapping[str, float], forecasts: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.sum([weight * forecasts[name] for name, weight in weights.items()], axis=0)


def _gaps(forecast: np.ndarray, target: Target) -> np.ndarray:
    """How unsure the forecast is at each level: the distance between the default ones around it."""
    gaps = np.gradient(forecast[..., target.positions(DEFAULT_QUANTILES)], axis=-1)
    shares = [np.interp(target.levels, DEFAULT_QUANTILES, one) for one in np.eye(gaps.shape[-1])]
    return gaps @ np.array(shares, np.float32)
