"""What it means for a risk to hold, and the margin that makes it hold on unseen days."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from slackwater.core.metrics.capacity import unserved
from slackwater.core.units import DAY

# A risk is spread evenly when no host has more than this many times its share.
UNEVENNESS = 3
# On unseen days some host always has bad luck, so there the limit is for nine hosts in ten.
MOST_HOSTS = 0.9
# Overload must also be shallow: demand unserved is at most this share of the risk.
DEPTH = 0.15
# The least margin while the trials cover under a day.
UNTESTED_MARGIN = 1.1


def holds(by_host: np.ndarray, risk: float, share_of_hosts: float = 1.0) -> bool:
    """Whether hosts with these overloads keep the risk, across the fleet and one by one."""
    return bool(
        by_host.mean() <= risk and np.quantile(by_host, share_of_hosts) <= UNEVENNESS * risk
    )


def level(fill: np.ndarray, weights: np.ndarray, risk: float) -> float:
    """The least share of their capacity with which the hosts would keep the risk.

    `fill` is load as a share of capacity, hosts x scenarios.
    """
    fill = fill.astype(np.float32)
    highest = float(fill.max())
    return _least(lambda limit: holds((fill > limit) @ weights, risk, MOST_HOSTS), 0, highest)


@dataclass(frozen=True, eq=False)
class Trial:
    """A plan made at a past origin: the level that it expected, and its hosts' real fill on the
    days that followed, hosts x steps."""

    level: float
    fill: np.ndarray
    times_s: np.ndarray

    def shortfall(self, risk: float, now_s: int) -> float:
        """The share of a host by which the level was too low, as far as is known at `now_s`."""
        fill = self.fill[:, self.times_s < now_s]

        def kept(limit: float) -> bool:
            shallow = unserved(fill, limit) <= DEPTH * risk
            return shallow and holds((fill > limit).mean(axis=1), risk, MOST_HOSTS)

        return _least(kept, self.level, float(fill.max())) - self.level


def margin(trials: Sequence[Trial], risk: float, now_s: int, step_s: int) -> float:
    """The factor on load that would have made the typical trial keep the risk.

    The median, because whatever startled one trial is in today's scenarios already, and because
    the oldest trial has far less history than today's plan.
    """
    known = [trial for trial in trials if (trial.times_s < now_s).any()]
    found = 1 + float(np.median([trial.shortfall(risk, now_s) for trial in known] or [0]))
    tested_s = step_s * sum(int((trial.times_s < now_s).sum()) for trial in known)
    return found if tested_s >= DAY else max(found, UNTESTED_MARGIN)


def _least(enough: Callable[[float], bool], low: float, high: float) -> float:
    """The least value that is enough, by bisection, given that `high` is."""
    if enough(low):
        return low
    for _ in range(12):
        middle = (low + high) / 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
