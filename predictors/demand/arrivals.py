"""How much room the workloads that come and go will need, beside those that stay.

Nobody can name next week's jobs, but their total can be forecast. It is the past total of all but
today's residents, less what those have replaced and what has been retired for good, plus the
fleet's growth and a margin.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from slackwater.core.aggregates import total_size, total_use
from slackwater.core.fleet import TOO_NEW_S
from slackwater.core.quantiles import weighted_quantile
from slackwater.core.silence import Silence
from slackwater.core.units import DAY, WEEK
from slackwater.predictors.demand.parameters import ARRIVALS
from slackwater.predictors.demand.scenarios import scenario_weights

_WEEK_DAYS = WEEK // DAY


@dataclass(frozen=True, eq=False)
class Room:
    """What arrivals need of one resource. `load` has a scenario for each step of the history, and
    `level` is the most that they reach, of which `margin` is more than is expected."""

    load: np.ndarray
    level: float
    margin: float


class Arrivals:
    """The forecast for a fleet's past, given the mask of the `residents`, which are to stay."""

    def __init__(self, silence: Silence, residents: np.ndarray, horizon_s: int) -> None:
        self._fleet, self._residents = silence.filled, residents
        self._first, self._stop = silence.lives
        self._arrived, self._days_ahead = silence.arrived, horizon_s / DAY
        self._lasting = residents | ((self._stop - self._first) * self._fleet.step_s >= TOO_NEW_S)
        self._gone = self._lasting & ~silence.known

    @property
    def likeness(self) -> np.ndarray:
        """For each workload, how much of what is to come will be like it."""
        return self._fleet.steps_read() * (self._arrived | ~self._lasting)

    def room(self, sizes: np.ndarray, risk: float, column: str | None = None) -> Room:
        """The room for a resource of which each workload takes its size while it is there.

        With a `column`, it takes its readings instead, and the sizes are their means.
        """
        fleet, residents = self._fleet, self._residents

        def load_of(mask: np.ndarray) -> np.ndarray:
            return total_use(fleet, column, mask)[0] if column else total_size(fleet, sizes * mask)

        retired = self._retired(sizes)
        others = load_of(~residents) - retired * load_of(self._gone)
        # Residents count for the whole history, so they stand in for those who came before them.
        duty = fleet.steps_read() / np.maximum(self._stop - self._first, 1) if column else 1
        unborn = self._between(0 * self._first, self._first, sizes * duty * residents)
        expected = self._without_discontinued(np.maximum(others - unborn, 0))

        members = total_size(fleet, sizes) - retired * total_size(fleet, sizes * self._gone)
        busy = self._daily(members)
        expected += self._growth(busy)
        usual = ARRIVALS.margin * busy[-_WEEK_DAYS:].max() * (self._days_ahead / _WEEK_DAYS) ** 0.5
        margin = min(usual, self._arriving(sizes))
        return _at_risk(expected + margin, margin, risk, fleet.step_s)

    def _between(self, first: np.ndarray, stop: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        steps = self._fleet.steps
        change = np.bincount(first, sizes, steps + 1) - np.bincount(stop, sizes, steps + 1)
        return change.cumsum()[:steps]

    def _retired(self, sizes: np.ndarray) -> np.ndarray:
        """For each step, the share of the lasting workloads since ended that nothing will replace.

        The stock of lasting workloads can recover only by as much as arrives.
        """
        stock, gone = (
            self._between(self._first, self._stop, sizes * mask)
            for mask in (self._lasting, self._gone)
        )
        lost = stock - stock[-1] - self._arriving(sizes * self._lasting)
        return np.divide(lost, gone, out=np.zeros(len(gone)), where=gone > 0).clip(0, 1)

    def _without_discontinued(self, load: np.ndarray) -> np.ndarray:
        """The load less any that ran on most days of a week, and has since fallen by over half.

        A burst of a few days is kept, as the end of a month will come again.
        """
        busy, day = self._daily(load), self._fleet.steps_per_day
        if len(busy) <= _WEEK_DAYS:
            return load
        weeks = np.median(sliding_window_view(busy, _WEEK_DAYS), axis=1)
        sustained = sliding_window_view(np.pad(weeks, _WEEK_DAYS - 1), _WEEK_DAYS).max(axis=1)
        lately = busy[-_WEEK_DAYS:].max()
        kept = np.divide(lately, sustained, out=np.ones(len(busy)), where=sustained > 2 * lately)
        return load * np.pad(np.repeat(kept, day), (len(load) % day, 0), "edge")

    def _arriving(self, sizes: np.ndarray) -> float:
        """The summed sizes of the workloads that will arrive in the horizon, or in a week."""
        days_ago = (self._fleet.steps - 1 - self._first) // self._fleet.steps_per_day
        days = -(-self._fleet.steps // self._fleet.steps_per_day)
        daily = np.bincount(days_ago, sizes * self._arrived, days)[::-1]
        return _extrapolated(daily, max(self._days_ahead, _WEEK_DAYS))

    def _daily(self, load: np.ndarray) -> np.ndarray:
        """The level of each day's busiest time, counting days back from the end."""
        day = min(self._fleet.steps_per_day, len(load))
        return np.quantile(
            load[len(load) % day :].reshape(-1, day), 1 - ARRIVALS.busy_share_of_day, axis=1
        )

    def _growth(self, busy: np.ndarray) -> float:
        """How far the busiest time of a week will rise within the horizon.

        Beyond a week, the rise is damped by how often one week has failed to top the one before.
        """
        padded = np.pad(busy, (_WEEK_DAYS - 1, 0))
        weekly = sliding_window_view(padded, _WEEK_DAYS).max(axis=1)
        # The first days' peaks can only rise, so they count only in a short history.
        whole = weekly[_WEEK_DAYS - 1 :] if len(weekly) >= 2 * _WEEK_DAYS else weekly
        lag = max(min(_WEEK_DAYS, len(whole) - 1), 1)
        signs = np.sign(whole[lag:] - whole[:-lag])
        steadiness = max(signs.sum() / max(len(signs), 1), 0)
        beyond = max(self._days_ahead - _WEEK_DAYS, 0)
        return _extrapolated(np.diff(weekly), self._days_ahead - (1 - steadiness) * beyond)


def _extrapolated(daily: np.ndarray, days: float) -> float:
    """The sum of so many more daily amounts: last week's rate for a week, then the long-run rate.

    The largest is cut to the second largest, since one migration is no trend.
    """
    if len(daily) < 2:
        return 0.0
    daily = np.minimum(daily, max(np.sort(daily)[-2], 0))
    usual = max(float(daily.mean()), 0)
    recent = max(float(daily[-_WEEK_DAYS:].mean()), usual)
    return recent * min(days, _WEEK_DAYS) + usual * max(days - _WEEK_DAYS, 0)


def _at_risk(load: np.ndarray, margin: float, risk: float, step_s: int) -> Room:
    """The load, with its busiest steps at the level to plan for, and too many of them to ignore."""
    weights = scenario_weights(len(load), step_s)
    level = max(weighted_quantile(load, weights, 1 - risk**ARRIVALS.tail_power), float(load[-1]))
    busiest = np.argsort(-load, kind="stable")
    busiest = busiest[: 1 + np.searchsorted(weights[busiest].cumsum(), ARRIVALS.peak_share * risk)]
    load = np.minimum(load, level)
    load[busiest] = level
    return Room(load, level, margin)
