"""Forecasts and their backtests as tables."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from slackwater.core.backtest.metrics.quantiles import coverage
from slackwater.core.schema import TIME, Table
from slackwater.core.settings.forecast import PERIOD_HOURS
from slackwater.core.tables.forecasts import FORECAST_ERRORS, FORECAST_MISSES, any_quantile_columns
from slackwater.core.tables.scores import SCORES
from slackwater.core.units import HOUR
from slackwater.predictors.forecast.backtest import ForecastFold
from slackwater.predictors.forecast.quantiles import QUANTILES
from slackwater.predictors.forecast.run import Forecast

# The first and last hour ahead of each slice of the scores, counting from 1.
LEAD_BANDS = {
    "hour 1": (1, 1),
    "hours 2-3": (2, 3),
    "hours 4-6": (4, 6),
    "hours 7-12": (7, 12),
    "hours 13-24": (13, 24),
    "days 2-3": (25, 72),
    "days 4-7": (73, 168),
    "week 2": (169, 336),
    "weeks 3-4": (337, 672),
}
MISSES, HOURS_BEFORE_MISS = 4, 96
SAME_MISS_CORRELATION = 0.8


def forecast_frame(forecast: Forecast, table: Table) -> pl.DataFrame:
    """Rows of one of the tables of forecasts, whose first column names the series."""
    target, (count, periods, _) = forecast.target, forecast.values.shape
    rows = np.repeat(np.arange(count), periods)
    times = _times(forecast.start_s, periods * target.period).gather_every(target.period)
    values = forecast.values[..., target.positions(target.asked)].reshape(-1, len(target.asked))
    if "quantiles" in table.schema:
        per = next(name for name, hours in PERIOD_HOURS.items() if hours == target.period)
        quantiles = any_quantile_columns(values, target.asked, per, target.of)
    else:
        quantiles = pl.DataFrame(dict(zip(QUANTILES, values.T, strict=True)))
    names = pl.Series(forecast.names.tolist(), dtype=pl.String).replace("", None)
    frame = quantiles.with_columns(
        names.gather(rows).alias(table.key[0]),
        time=times.gather(np.tile(np.arange(periods), count)),
        basis=pl.Series(forecast.basis.tolist(), dtype=pl.String).gather(rows),
        resource=pl.lit(forecast.resource),
        origin=times.first(),
        model=pl.lit(forecast.model),
    )
    return table.conform(frame)


def score_frame(forecast: Forecast, task: str, *, each: bool = False) -> pl.DataFrame:
    """Each model's loss and coverage, overall and by lead, and its weight in the forecast.

    With `each`, every total's own coverage too, in the slice that `total_slice` names.
    """
    rows = [
        (name, "all", "weight", share, None) for name, share in forecast.ensemble.weights.items()
    ]
    if forecast.folds:
        rows += _scores(forecast.folds)
        rows += _own_coverage(forecast) if each else []
    frame = pl.DataFrame(rows, ["model", "slice", "metric", "value", "count"], orient="row")
    return SCORES.conform(frame.with_columns(task=pl.lit(task), target=pl.lit(forecast.resource)))


def error_frame(forecast: Forecast) -> pl.DataFrame:
    parts = [
        pl.DataFrame(
            {
                "workload": fold.names.tolist(),
                "model": model,
                "hours": np.count_nonzero(~np.isnan(fold.actual), axis=1),
                "loss": np.nansum(fold.loss(values), axis=1) * fold.unit / fold.past.scale,
                "above_q95": (fold.actual > _lenient(fold, values)[..., 2]).sum(axis=1),
            }
        )
        for fold in forecast.folds
        for model, values in fold.forecasts.items()
    ]
    if not parts:
        return FORECAST_ERRORS.empty()
    totals = pl.concat(parts).group_by("workload", "model").sum().filter(pl.col("hours") > 0)
    means = totals.with_columns(
        pl.col("loss", "above_q95") / pl.col("hours"), resource=pl.lit(forecast.resource)
    )
    return FORECAST_ERRORS.conform(means.sort("workload", "model"))


def miss_frame(forecast: Forecast) -> pl.DataFrame:
    parts = [FORECAST_MISSES.empty()]
    for rank, (fold, row) in enumerate(_worst(forecast.folds, forecast.model), start=1):
        actual = _lead_up(fold, row)
        values = fold.forecasts[forecast.model][row]
        values = np.pad(values, ((HOURS_BEFORE_MISS, 0), (0, 0)), constant_values=np.nan)
        times = _times(fold.past.end_s - HOURS_BEFORE_MISS * HOUR, len(actual))
        miss = pl.DataFrame(
            {
                "resource": forecast.resource,
                "rank": rank,
                "workload": fold.names[row],
                "origin": times[HOURS_BEFORE_MISS],
                "time": times,
                "actual": actual,
                **dict(zip(QUANTILES, values.T, strict=True)),
            }
        )
        parts.append(FORECAST_MISSES.conform(miss))
    return pl.concat(parts)


def _times(start_s: int, hours: int) -> pl.Series:
    return pl.Series((start_s + HOUR * np.arange(hours)) * 1_000_000).cast(TIME)


def _lenient(fold: ForecastFold, values: np.ndarray) -> np.ndarray:
    """Quantiles raised by a rounding error, so that a peak equal to one counts as covered."""
    return values + 1e-6 * fold.past.scale[:, None, None]


def _scores(folds: Sequence[ForecastFold]) -> Iterator[tuple]:
    actual = np.concatenate([fold.actual for fold in folds])
    target = folds[0].past.target
    hours = actual.shape[1] * target.period
    ends = target.leads(hours) + 1
    for model in folds[0].forecasts:
        loss = np.concatenate([fold.loss(fold.forecasts[model]) for fold in folds])
        values = np.concatenate([_lenient(fold, fold.forecasts[model]) for fold in folds])
        for band, (first, last) in ({"all": (1, hours)} | LEAD_BANDS).items():
            leads = (ends >= first) & (ends <= last)
            if count := np.count_nonzero(~np.isnan(actual[:, leads])):
                yield model, band, "loss", float(np.nanmean(loss[:, leads])), count
                for level, name in enumerate(target.names):
                    covered = coverage(actual[:, leads], values[:, leads, level])
                    yield model, band, f"coverage_{name}", covered, count
        yield model, "all", "horizon_s", float(hours * HOUR), len(folds)


def total_slice(tenant: str | None) -> str:
    return f"tenant {tenant}" if tenant else "fleet"


def _own_coverage(forecast: Forecast) -> Iterator[tuple]:
    folds, model = forecast.folds, forecast.model
    names, rows = np.unique(np.concatenate([fold.names for fold in folds]), return_inverse=True)
    actual = np.concatenate([fold.actual for fold in folds])
    values = np.concatenate([_lenient(fold, fold.forecasts[model]) for fold in folds])
    counts = np.bincount(rows, np.count_nonzero(~np.isnan(actual), axis=1)).astype(int)
    for level, quantile in enumerate(forecast.target.names):
        covered = np.bincount(rows, np.count_nonzero(actual <= values[..., level], axis=1))
        for name, within, count in zip(names, covered, counts.tolist(), strict=True):
            if count:
                yield model, total_slice(name), f"coverage_{quantile}", within / count, count


def _lead_up(fold: ForecastFold, row: int) -> np.ndarray:
    return np.append(fold.past.take([row]).latest(HOURS_BEFORE_MISS), fold.actual[row])


def _worst(folds: Sequence[ForecastFold], model: str) -> list[tuple[ForecastFold, int]]:
    """The highest losses, but each workload once, and one of those that missed in the same way."""
    losses = [
        (loss, fold, row)
        for fold in folds
        for row, loss in enumerate(np.nansum(fold.loss(fold.forecasts[model]), axis=1).tolist())
        if loss > 0
    ]
    worst: list[tuple[ForecastFold, int]] = []
    for _, fold, row in sorted(losses, key=lambda item: -item[0]):
        if not any(_same_miss(fold, row, *other) for other in worst):
            worst.append((fold, row))
        if len(worst) == MISSES:
            break
    return worst


def _same_miss(fold: ForecastFold, row: int, other: ForecastFold, other_row: int) -> bool:
    if fold is not other:
        return fold.names[row] == other.names[other_row]
    pair = np.nan_to_num([_lead_up(fold, row), _lead_up(fold, other_row)])
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.corrcoef(pair)[0, 1] > SAME_MISS_CORRELATION
