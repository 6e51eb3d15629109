"""Local forecasters: one model is fitted to each series."""

from abc import abstractmethod
from functools import partial

import numpy as np

from slackwater.core.parallel import parallel_map
from slackwater.core.units import HOUR
from slackwater.predictors.forecast.base import Forecaster
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.parameters import PARAMS
from slackwater.predictors.forecast.target import Target

# Starting workers takes as long as fitting about this many series.
SERIES_WORTH_WORKERS = 40


class LocalForecaster(Forecaster):
    slow = True

    @abstractmethod
    def predict_one(
        self, peaks: np.ndarray, start_s: int, hours: int, levels: np.ndarray
    ) -> np.ndarray:
        """Hours x levels, from hourly values that vary, have no gaps and are scaled to 1."""

    def predict(self, history: History, hours: int) -> np.ndarray:
        work = partial(self._predict_row, end_s=history.end_s, hours=hours, target=history.target)
        rows = list(history.trailing[:, -PARAMS.local_max_hours :])
        label = f"Fitting {type(self).__name__}"
        # These libraries hold the interpreter's lock, so threads would not help.
        forecasts = parallel_map(work, rows, label, processes=len(rows) >= SERIES_WORTH_WORKERS)
        return np.stack(list(forecasts))[:, history.target.leads(hours)]

    def _predict_row(self, peaks: np.ndarray, end_s: int, hours: int, target: Target) -> np.ndarray:
        known = np.flatnonzero(~np.isnan(peaks))
        if len(known) < PARAMS.local_min_hours or np.ptp(peaks[known]) == 0:
            return np.full((hours, len(target.levels)), np.nan)
        filled = np.interp(np.arange(known[0], len(peaks)), known, peaks[known])
        size = filled.max()
        return size * self.predict_one(
            filled / size, end_s - len(filled) * HOUR, hours, target.levels
        )
