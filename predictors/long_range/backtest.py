"""A rolling-origin backtest of long-range forecasts, beside the two rules that people use."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from slackwater.core.backtest.metrics.quantiles import pinball
from slackwater.core.backtest.selection import ranked
from slackwater.core.numerics import or_else
from slackwater.core.quantiles import nan_quantiles
from slackwater.predictors.long_range.history import LongHistory, mean
from slackwater.predictors.long_range.outlook import Outlook
from slackwater.predictors.long_range.parameters import LONG_RANGE, WEEKS_IN_YEAR

MODEL, LINE, NO_GROWTH = "long-range", "straight line", "no growth"


@dataclass(frozen=True)
class Backtest:
    """`weeks` is how far ahead it reached, and `above` has a share for each of the levels."""

    folds: int
    weeks: int
    periods: int
    losses: dict[str, float]
    above: np.ndarray

    @property
    def rule(self) -> str:
        return ranked({name: self.losses[name] for name in (LINE, NO_GROWTH)})[0]

    @property
    def loss_ratio(self) -> float | None:
        """None where too little was scored to compare."""
        rule = self.losses[self.rule]
        enough = rule > 0 and self.periods >= LONG_RANGE.min_compared_periods
        return self.losses[MODEL] / rule if enough else None


def backtests(
    history: LongHistory,
    weeks: int,
    levels: np.ndarray,
    subsets: list[np.ndarray],
    *,
    workloads: bool = False,
) -> list[Backtest | None]:
    """One for each mask of series. Every series that was in use at an origin is scored."""
    origins = _origins(history.weeks)
    losses = {name: np.zeros(len(history.names)) for name in (MODEL, LINE, NO_GROWTH)}
    above = np.zeros((len(history.names), len(levels)))
    periods = np.zeros((len(origins), len(history.names)), int)
    for fold, origin in enumerate(origins):
        past, future = history.before(origin), history.periods[:, origin : origin + weeks]
        in_use = (past.weeks_seen >= LONG_RANGE.min_past_weeks) & (mean(past.means[:, -4:]) > 0)
        actual, ahead = future[in_use], future.shape[1]
        ours = Outlook.of(past, ahead, workloads=workloads).quantiles(levels)[in_use]
        answers = {
            MODEL: ours,
            LINE: straight_line(past.periods[in_use], ahead, levels),
            NO_GROWTH: no_growth(past.periods[in_use], levels),
        }
        for name, answer in answers.items():
            losses[name][in_use] += np.nansum(pinball(actual, answer, levels), axis=(1, 2))
        above[in_use] += (actual[..., None] > ours * (1 + 1e-6)).sum(axis=(1, 2))
        periods[fold, in_use] = np.count_nonzero(~np.isnan(actual), axis=(1, 2))

    def summary(rows: np.ndarray) -> Backtest | None:
        scored = np.array(origins, int)[periods[:, rows].any(axis=1)]
        if not (count := int(periods[:, rows].sum())):
            return None
        summed = {name: float(loss[rows].sum()) for name, loss in losses.items()}
        reach = min(history.weeks - int(scored.min()), weeks)
        return Backtest(len(scored), reach, count, summed, above[rows].sum(axis=0) / count)

    return list(map(summary, subsets))


def _origins(weeks: int) -> list[int]:
    """Each has a third of the history or a year before it, whichever is less."""
    first = max(min(weeks // 3, WEEKS_IN_YEAR), LONG_RANGE.min_past_weeks)
    stride = max(min(weeks // LONG_RANGE.folds, LONG_RANGE.fold_weeks), 1)
    return list(range(weeks - stride, first - 1, -stride))[: LONG_RANGE.folds]


def straight_line(periods: np.ndarray, weeks: int, levels: np.ndarray) -> np.ndarray:
    """Least squares through the last year, with a level for each period of the week."""
    year = periods[:, -WEEKS_IN_YEAR:].transpose(0, 2, 1)
    times = np.where(np.isnan(year), np.nan, np.arange(year.shape[2]))
    centre, level = mean(times)[..., None], mean(year)[..., None]
    spread = np.nansum((times - centre) ** 2, axis=(1, 2), keepdims=True)
    slope = np.nansum((times - centre) * (year - level), axis=(1, 2), keepdims=True)
    slope /= np.maximum(spread, 1e-9)
    errors = (year - level - slope * (times - centre)) ** 2
    deviation = np.sqrt(mean(mean(errors)))[:, None, None, None]
    line = level + slope * (year.shape[2] + np.arange(weeks) - centre)
    return or_else(line.transpose(0, 2, 1)[..., None] + deviation * ndtri(levels), 0).clip(0)


def no_growth(periods: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Each period's quantiles over the last quarter."""
    quarter = periods[:, -WEEKS_IN_YEAR // 4 :].transpose(0, 2, 1)
    return or_else(nan_quantiles(quarter, levels), 0)[:, None]
