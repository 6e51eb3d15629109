"""What it means for a risk to hold, and the margin that makes it hold on unseen days."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from slackwater.core.backtest.metrics.capacity import overload, unserved
from slackwater.core.units import DAY, WEEK
from slackwater.placement.pack.parameters import RISK


def holds(by_host: np.ndarray, risk: float, share_of_hosts: float = 1.0) -> bool:
    """Whether hosts with these overloads keep the risk, across the fleet and one by one."""
    return bool(
        by_host.mean() <= risk and np.quantile(by_host, share_of_hosts) <= RISK.unevenness * risk
    )


def level(fill: np.ndarray, weights: np.ndarray, risk: float) -> float:
    """The least share of their capacity with which the hosts would keep the risk.

    `fill` is load as a share of capacity, hosts x scenarios.
    """
    fill = fill.astype(np.float32)
    highest = float(fill.max())
    return _least(
        lambda limit: holds((fill > limit) @ weights, risk, RISK.host_quantile), 0, highest
    )


@dataclass(frozen=True, eq=False)
class CalibrationFold:
    """A plan made at a past origin: the level that it expected, and its hosts' real fill on the
    days that followed, hosts x steps."""

    level: float
    fill: np.ndarray
    times_s: np.ndarray

    def until(self, now_s: int) -> "CalibrationFold":
        steps = int(np.searchsorted(self.times_s, now_s))
        return CalibrationFold(self.level, self.fill[:, :steps], self.times_s[:steps])

    def shortfall(self, risk: float) -> float:
        """The share of a host by which the level was too low."""

        def kept(limit: float) -> bool:
            shallow = unserved(self.fill, limit) <= RISK.depth * risk
            return shallow and holds((self.fill > limit).mean(axis=1), risk, RISK.host_quantile)

        return _least(kept, self.level, float(self.fill.max())) - self.level


def margin(trials: Sequence[CalibrationFold], risk: float, step_s: int, horizon_s: int) -> float:
    """The factor on load that would have made the typical trial keep the risk; the latest is first.

    The median, because whatever startled one trial is in today's scenarios already, and because
    the oldest trial has far less history than today's plan. But where the earlier trials' margin
    has just failed, it rises to what the latest needed.

    Beyond the longest trial, load is taken to stray as a random walk does.
    """
    shortfalls = [trial.shortfall(risk) for trial in trials]
    found, earlier = (float(np.median(some or [0])) for some in (shortfalls, shortfalls[1:]))
    if trials and overload(trials[0].fill, max(trials[0].level * (1 + earlier), 1) + 1e-6) > risk:
        found = max(found, shortfalls[0])
    tested_s = [step_s * len(trial.times_s) for trial in trials]
    if sum(tested_s) < DAY:
        found = max(found, RISK.untested_margin - 1)
    further = max(horizon_s / max([WEEK, *tested_s]), 1) ** 0.5
    return 1 + found * further + RISK.drift * (further - 1)


def _least(enough: Callable[[float], bool], low: float, high: float) -> float:
    """The least value that is enough, by bisection, given that `high` is."""
    if enough(low):
        return low
    for _ in range(12):
        middle = (low + high) / 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
