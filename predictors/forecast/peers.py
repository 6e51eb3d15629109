"""What the other members of a group say about a series."""

from dataclasses import dataclass

import numpy as np

from slackwater.core.units import HOUR
from slackwater.features.groups import NO_GROUP, find_groups
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.parameters import PARAMS


@dataclass(frozen=True)
class Peers:
    """For each series, the size of its group, and the hourly mean of its members' shares of scale.

    A series in no group is its own. Groups are found on the whole history, so a training window
    knows who its peers will be, though not what they will do. A backtest finds them in its past.
    """

    size: np.ndarray
    mean: np.ndarray

    @classmethod
    def of(cls, history: History) -> "Peers":
        mean, size = history.trailing / history.scale[:, None], np.ones(len(history), np.float32)
        groups = find_groups(history.hourly[:, -PARAMS.lookback_hours :], HOUR)
        for group in np.unique(groups[groups != NO_GROUP]):
            rows = np.flatnonzero(groups == group)
            known = np.count_nonzero(~np.isnan(mean[rows]), axis=0)
            mean[rows] = np.nansum(mean[rows], axis=0) / np.where(known, known, np.nan)
            size[rows] = len(rows)
        return cls(size, mean)

    def take(self, rows: slice) -> "Peers":
        return Peers(self.size[rows], self.mean[rows])
