"""Forecast one resource of a fleet, with the backtest that says how far to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slackwater.core.errors import InputError
from slackwater.core.fleet import Fleet
from slackwater.core.silence import Silence
from slackwater.core.units import DAY, HOUR
from slackwater.predictors.forecast.backtest import ForecastFold, run_backtest
from slackwater.predictors.forecast.base import FORECASTERS
from slackwater.predictors.forecast.ensemble import (
    AUTO,
    BASELINE,
    CalibratedEnsemble,
    choose,
    untested,
)
from slackwater.predictors.forecast.fallback import basis, fitted, forecast_with
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.parameters import PARAMS
from slackwater.predictors.forecast.target import STANDARD, Target

BASELINES = (BASELINE, "seasonal-naive")


@dataclass(frozen=True)
class Forecast:
    """`values` is series x periods x levels, from `start_s` on."""

    resource: str
    target: Target
    model: str
    names: np.ndarray
    start_s: int
    values: np.ndarray
    basis: np.ndarray
    ensemble: CalibratedEnsemble
    folds: list[ForecastFold]

    def only(self, names: np.ndarray) -> "Forecast":
        rows = np.isin(self.names, names)
        scored = [fold.take(np.isin(fold.names, names)) for fold in self.folds]
        return replace(
            self,
            names=self.names[rows],
            values=self.values[rows],
            basis=self.basis[rows],
            folds=[fold for fold in scored if not np.isnan(fold.actual).all()],
        )


def check_model(model: str) -> None:
    if model not in (known := [AUTO, *FORECASTERS.names()]):
        raise InputError(f"unknown model {model!r}; choose from {', '.join(known)}")


def forecast_fleet(
    fleet: Fleet,
    resource: str,
    hours: int,
    model: str = AUTO,
    *,
    candidates: Sequence[str] = ("mixture",),
    folds: int = 7,
    target: Target = STANDARD,
) -> Forecast:
    """Quantiles of each period's peak or mean, for every series that has not ended.

    `auto` blends `candidates` and the baselines. Any other model is used as it is.
    """
    check_model(model)
    fleet = fleet.only(target.column(resource))
    known = Silence.of(fleet).known
    # Series that have ended still train a global model, for which a sample is enough.
    kept = known.copy()
    kept[np.flatnonzero(~known)[_sample(fleet.take(~known), PARAMS.backtest_series)]] = True
    models = list(dict.fromkeys([*(candidates if model == AUTO else [model]), *BASELINES]))
    slow = any(FORECASTERS.get(name).slow for name in models)
    tested = _sample(fleet, PARAMS.slow_backtest_series if slow else PARAMS.backtest_series)
    scored = run_backtest(fleet.take(tested), resource, target, models, hours, folds)
    ensemble, scored = (
        choose(scored, models) if model == AUTO else (CalibratedEnsemble({model: 1.0}), scored)
    )
    if model == AUTO and not scored and fleet.steps * fleet.step_s >= PARAMS.min_blend_hours * HOUR:
        # The rule alone is too narrow: the highest of three days is passed one time in four.
        ensemble = untested(models, int(known.sum()))

    fleet = fleet.take(kept)
    everything = History.of(fleet, resource, target)
    wanted = known[kept] & ~np.isnan(np.fmax(everything.highest, everything.request))
    history = everything if wanted.all() else everything.take(wanted)
    values = np.zeros((0, hours // target.period, len(target.levels)), np.float32)
    if len(history):
        answers = {
            name: forecast_with(fitted(name, everything, hours), history, hours)
            for name in ensemble.weights
        }
        values = ensemble.apply(answers, history) if model == AUTO else answers[model]
    names = fleet.names[wanted]
    return Forecast(
        resource, target, model, names, history.end_s, values, basis(history), ensemble, scored
    )


def _sample(fleet: Fleet, count: int) -> np.ndarray:
    """At most so many rows, in order."""
    rows = np.random.default_rng(0).permutation(len(fleet))
    # Where most series are short-lived, a plain sample would leave the folds nearly empty.
    lasting_first = np.argsort(fleet.steps_read()[rows] * fleet.step_s < DAY, kind="stable")
    return np.sort(rows[lasting_first[:count]])
