"""The default forecast: a blend of models chosen by backtest, then calibrated on its errors."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from slackwater.core.backtest.calibration import conformal_offsets
from slackwater.core.backtest.metrics.quantiles import pinball
from slackwater.core.backtest.selection import select, walk_forward
from slackwater.predictors.forecast.backtest import ForecastFold
from slackwater.predictors.forecast.fallback import complete
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.quantiles import LEVELS

AUTO, BASELINE = "auto", "by-hour"
PARTS = 5
# A backtest of this many forecasts counts as much as the plain mean of the models does.
EVEN_BLEND_FORECASTS = 20
# A model with more than this multiple of the best loss is worse, not unlucky.
CLOSE_LOSS = 1.5
MOST_HOURS_PER_TRIAL = 12_000
# Misses come in runs, so this many hours of a backtest count as one independent case.
HOURS_PER_CASE = 12


@dataclass(frozen=True)
class CalibratedEnsemble:
    """Each model's weight, and how far each quantile is then moved, in units of `_gaps`."""

    weights: Mapping[str, float]
    shifts: np.ndarray = field(default_factory=lambda: np.zeros_like(LEVELS))

    def apply(self, forecasts: Mapping[str, np.ndarray], history: History) -> np.ndarray:
        blend = _blend(self.weights, forecasts)
        return complete(blend + self.shifts * _gaps(blend), history)


def choose(
    trials: Sequence[ForecastFold], models: Sequence[str]
) -> tuple[CalibratedEnsemble, list[ForecastFold]]:
    """The recipe for the future, and the trials with what choosing would have forecast in each.

    A trial's recipe comes from earlier trials only, so that its score is held out. The first
    trial leans on the first model. If the rule beat that record, the recipe is the rule.
    """
    if not trials:
        return CalibratedEnsemble({BASELINE: 1.0}), []
    start = CalibratedEnsemble(_hedged({models[0]: 1.0}, models, len(trials[0].names)))
    chosen = walk_forward(trials, lambda earlier: _best(earlier, models) if earlier else start)
    scored = [
        trial.adding(AUTO, ensemble.apply(trial.forecasts, trial.past))
        for trial, ensemble in zip(trials, chosen, strict=True)
    ]
    losses = {m: sum(np.nansum(t.loss(t.forecasts[m])) for t in scored) for m in (AUTO, BASELINE)}
    return _best(trials, models if select(losses, BASELINE) == AUTO else [BASELINE]), scored


def _best(trials: Sequence[ForecastFold], models: Sequence[str]) -> CalibratedEnsemble:
    actual, forecasts = _pooled(trials, models)
    losses = {name: pinball(actual, forecasts[name], LEVELS).sum() for name in models}
    close = [name for name in models if losses[name] <= CLOSE_LOSS * min(losses.values())]
    weights = _hedged(_weights(actual, forecasts), close, sum(len(t.names) for t in trials))
    return CalibratedEnsemble(weights, _shifts(actual, _blend(weights, forecasts)))


def _pooled(trials: Sequence[ForecastFold], models: Sequence[str]) -> tuple[np.ndarray, dict]:
    """The trials' known hours in one list, as shares of scale; a sample if there are very many."""
    actual, forecasts = [], []
    for trial in trials:
        known = np.argwhere(~np.isnan(trial.actual))
        rows, hours = np.random.default_rng(0).permutation(known)[:MOST_HOURS_PER_TRIAL].T
        scale = trial.past.scale[rows]
        actual.append(trial.actual[rows, hours] / scale)
        forecasts.append([trial.forecasts[name][rows, hours] / scale[:, None] for name in models])
    return np.concatenate(actual), dict(zip(models, np.concatenate(forecasts, axis=1), strict=True))


def _weights(actual: np.ndarray, forecasts: Mapping[str, np.ndarray]) -> dict[str, float]:
    """Add equal parts, each of the model that helps most. Coarse weights are hard to overfit."""
    chosen: list[str] = []
    total = np.zeros((len(actual), len(LEVELS)), np.float32)
    for parts in range(1, PARTS + 1):
        losses = {
            name: pinball(actual, (total + forecast) / parts, LEVELS).sum()
            for name, forecast in forecasts.items()
        }
        chosen.append(min(losses, key=losses.__getitem__))
        total += forecasts[chosen[-1]]
    return {name: count / PARTS for name, count in Counter(chosen).most_common()}


def _hedged(
    weights: Mapping[str, float], models: Sequence[str], forecasts: int
) -> dict[str, float]:
    """On few forecasts the winner is mostly luck, and the mean of `models` does better."""
    doubt = EVEN_BLEND_FORECASTS / (EVEN_BLEND_FORECASTS + forecasts)
    if doubt < 1 / PARTS:
        return dict(weights)
    hedged = {name: (1 - doubt) * weight for name, weight in weights.items()}
    hedged |= {name: hedged.get(name, 0) + doubt / len(models) for name in models}
    return dict(sorted(hedged.items(), key=lambda item: -item[1]))


def _shifts(actual: np.ndarray, forecast: np.ndarray) -> np.ndarray:
    """The moves that would have given each quantile its promised coverage (split conformal)."""
    errors = (actual[:, None] - forecast) / (_gaps(forecast) + 1e-6)
    shifts = conformal_offsets(errors, LEVELS, HOURS_PER_CASE)
    # A handful of misses is weak evidence, so a rare level moves only part of the way.
    misses = len(actual) * (1 - LEVELS)
    return (shifts.clip(-0.5, 3) * misses / (misses + 10)).astype(np.float32)


def _blend(weights: Mapping[str, float], forecasts: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.sum([weight * forecasts[name] for name, weight in weights.items()], axis=0)


def _gaps(forecast: np.ndarray) -> np.ndarray:
    """The distance between each quantile's neighbours: how unsure the forecast is there."""
    return np.gradient(forecast, axis=-1)
