"""Forecast windows for the global forecasters: a series, an origin and some leads."""

from dataclasses import dataclass

import numpy as np

from slackwater.core.units import HOUR
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.parameters import PARAMS
from slackwater.predictors.forecast.peers import Peers
from slackwater.predictors.forecast.quantiles import DAY_H

_WINDOWS_AT_ONCE, _HOURS_AT_ONCE = 512, 8192


@dataclass(frozen=True)
class Windows:
    """`rows` ascend and `origins` are hours. `leads` is windows x leads; 0 is the origin's hour."""

    rows: np.ndarray
    origins: np.ndarray
    leads: np.ndarray

    @classmethod
    def ahead(cls, history: History, hours: int) -> "Windows":
        """Every coming period of every series."""
        count, leads = len(history), history.target.leads(hours)
        leads = np.broadcast_to(leads, (count, len(leads)))
        return cls(np.arange(count), np.full(count, history.hours), leads)

    @classmethod
    def sample(cls, history: History, hours: int, count: int) -> "Windows":
        """Past origins at which a series was alive, later ones more often, for training."""
        rng = np.random.default_rng(0)
        origins = np.arange(1, history.hours)
        # From the middle of a coarse reading, the rest of that reading would be known.
        on_tick = (history.start_s // HOUR + origins) % history.tick == 0
        period = history.target.period
        usable = on_tick & (origins + period <= history.hours)
        chance = (~np.isnan(history.trailing[:, :-1]) * (origins * usable)).ravel().cumsum()
        if not chance.size or not chance[-1]:
            return cls(
                np.zeros(0, int), np.zeros(0, int), np.zeros((0, PARAMS.leads_per_window), int)
            )
        draws = np.sort(rng.integers(chance[-1], size=min(count, chance.size)))
        rows, columns = np.divmod(np.searchsorted(chance, draws, side="right"), len(origins))
        # However long the horizon, the first day gets half of the leads: it is the most learnable.
        each = min(PARAMS.leads_per_window, hours // period)
        reach = np.resize([hours, min(hours, max(DAY_H, period))], each)
        leads = rng.integers(np.minimum(reach, history.hours - origins[columns, None]) // period)
        return cls(rows, origins[columns], (leads + 1) * period - 1)

    def __len__(self) -> int:
        return len(self.rows)

    def batches(self, history: History) -> list["Batch"]:
        """Parts that fit the processor's cache, each with the series that it needs."""
        size = int(np.clip(_HOURS_AT_ONCE // self.leads.shape[1], 1, _WINDOWS_AT_ONCE))
        batches, peers = [], Peers.of(history)
        for part in (slice(first, first + size) for first in range(0, len(self), size)):
            rows = self.rows[part]
            windows = Windows(rows - rows[0], self.origins[part], self.leads[part])
            series = slice(rows[0], rows[-1] + 1)
            batches.append((history.take(series), windows, peers.take(series)))
        return batches

    def past(self, values: np.ndarray, hours: int) -> np.ndarray:
        """Windows x hours of series x hours, ending at each origin; NaN before they start."""
        return self._before(values, self.origins, hours)

    def past_readings(self, history: History, hours: int) -> np.ndarray:
        """Windows x steps, ending as far before each origin as the history's last reading does."""
        ends = self.origins * history.per_hour - history.unseen_steps
        return self._before(history.readings, ends, hours * history.per_hour)

    def scale(self, history: History) -> np.ndarray:
        """`History.scale` as it stood at each origin. The final one would betray a record ahead."""
        highest = np.fmax.accumulate(history.hourly, axis=1)[self.rows, self.origins - 1]
        size = np.fmax(history.request[self.rows], highest)
        return np.where(size > 0, size, 1)

    def _before(self, values: np.ndarray, ends: np.ndarray, size: int) -> np.ndarray:
        past = np.full((len(self), size), np.nan, np.float32)
        for out, row, end in zip(past, self.rows.tolist(), ends.tolist(), strict=True):
            out[max(size - end, 0) :] = values[row, max(end - size, 0) : end]
        return past

    def outcomes(self, history: History) -> np.ndarray:
        """NaN for a period that a series' end cut short, whose peak or mean would mislead."""
        hours = self.origins[:, None] + self.leads
        stop = history.hours - np.isnan(history.hourly[:, ::-1]).argmin(axis=1)
        rows = self.rows[:, None]
        return np.where(hours < stop[rows], history.trailing[rows, hours], np.nan)

    def at_leads(self, by_phase: np.ndarray) -> np.ndarray:
        """Windows x leads x ..., from windows x phases x ... of a cycle starting at the origin."""
        return by_phase[np.arange(len(self))[:, None], self.leads % by_phase.shape[1]]


Batch = tuple[History, Windows, Peers]
