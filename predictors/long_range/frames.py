"""Long-range forecasts and their backtests as rows of tables."""

import numpy as np
import polars as pl

from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.tables.forecasts import any_quantile_columns, quantile_name
from slackwater.core.tables.scores import SCORES
from slackwater.core.times import moment
from slackwater.core.units import HOUR, WEEK
from slackwater.predictors.long_range.backtest import MODEL, Backtest
from slackwater.predictors.long_range.history import LongHistory
from slackwater.predictors.long_range.outlook import Outlook


def forecast_frame(
    history: LongHistory,
    outlook: Outlook,
    rows: np.ndarray,
    settings: ForecastSettings,
    backtest: Backtest | None,
) -> pl.DataFrame:
    """The series of a mask, named in the column `series`."""
    count, levels = settings.hours // settings.period_hours, np.array(settings.quantiles)
    values = outlook.take(rows).quantiles(levels).reshape(rows.sum(), -1, len(levels))[:, :count]
    series = np.repeat(np.flatnonzero(rows), count)
    end_s = np.tile(np.arange(1, count + 1) * settings.period_hours * HOUR, rows.sum())
    start_s = history.origin_s + end_s - settings.period_hours * HOUR
    flat = values.reshape(-1, len(levels))
    return any_quantile_columns(flat, settings.quantiles, settings.per, settings.of).with_columns(
        series=pl.Series(history.names, dtype=pl.String).gather(series),
        time=pl.Series(start_s * 1_000_000).cast(pl.Datetime("us", "UTC")),
        basis=pl.lit("history"),
        origin=moment(history.origin_s),
        model=pl.Series(outlook.shapes.tolist()).gather(series) + " trend",
        tested=end_s <= (backtest.weeks * WEEK if backtest else 0),
    )


def score_frame(
    backtest: Backtest | None, levels: np.ndarray, task: str, resource: str
) -> pl.DataFrame:
    if backtest is None:
        return SCORES.empty()
    count = backtest.periods
    rows = [(model, "loss", loss / count, count) for model, loss in backtest.losses.items()]
    rows += [
        (MODEL, f"coverage_{quantile_name(level)}", 1 - above, count)
        for level, above in zip(levels, backtest.above.tolist(), strict=True)
    ]
    rows.append((MODEL, "horizon_s", float(backtest.weeks * WEEK), backtest.folds))
    frame = pl.DataFrame(rows, ["model", "metric", "value", "count"], orient="row")
    return SCORES.conform(
        frame.with_columns(task=pl.lit(task), target=pl.lit(resource), slice=pl.lit("all"))
    )
