"""Each series' fitted periodic shape, plus the quantiles of its misses in the last week."""

from functools import partial

import numpy as np

from slackwater.core.parallel import parallel_map
from slackwater.core.units import HOUR
from slackwater.features.periods.fit import fit_shapes
from slackwater.predictors.forecast.base import Forecaster
from slackwater.predictors.forecast.history import History, trailing
from slackwater.predictors.forecast.quantiles import WEEK_H, quantiles

RECENT_HOURS, SERIES_AT_ONCE = WEEK_H, 128


class Periodic(Forecaster):
    def predict(self, history: History, hours: int) -> np.ndarray:
        starts = range(0, len(history), SERIES_AT_ONCE)
        parts = [history.take(slice(first, first + SERIES_AT_ONCE)) for first in starts]
        work = partial(_forecast, hours=hours)
        return np.concatenate(list(parallel_map(work, parts, "Fitting shapes", threads=True)))


def _forecast(history: History, hours: int) -> np.ndarray:
    # Shapes are fitted to the readings, as cycles under two hours cannot be seen in hourly peaks.
    step_s = HOUR // history.per_hour
    shapes = fit_shapes(history.readings, history.start_s, step_s)
    target = history.target
    times_s = history.end_s + np.arange(
        -(RECENT_HOURS + target.period) * HOUR, hours * HOUR, step_s
    )
    steps = shapes.at(times_s).reshape(len(history), -1, history.per_hour)
    hourly = steps.max(axis=-1) if target.of == "peak" else steps.mean(axis=-1)
    curve = trailing(hourly, target)[:, target.period :]
    misses = history.latest(RECENT_HOURS) - curve[:, :RECENT_HOURS]
    return (
        curve[:, RECENT_HOURS + target.leads(hours), None]
        + quantiles(misses, target.levels)[:, None]
    )


FORECASTER = Periodic
