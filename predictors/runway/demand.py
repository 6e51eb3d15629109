"""One resource's demand day by day, and the hosts that it takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.events import Event
from slackwater.core.quantiles import nan_quantiles
from slackwater.core.units import DAY, HOUR, WEEK
from slackwater.predictors.long_range.history import Calendar, LongHistory, mean
from slackwater.predictors.long_range.outlook import Outlook
from slackwater.predictors.long_range.parameters import WEEKS_IN_YEAR

USE, REQUESTS = ("mean", "peak"), ("requested", "requested_peak")
PLAN_WEEKS = 4  # those that weigh in a plan


@dataclass(frozen=True)
class Need:
    """A row of `plan_needs`. A `per_host` of None is unlimited."""

    resource: str
    per_host: float | None
    hosts: float
    by_request: bool


@dataclass(frozen=True, eq=False)
class ResourceDemand:
    """`today` is the level that the fleet's total exceeds only as the risk allows.

    The plan takes `need.hosts` for that, and more demand takes hosts in proportion. Without an
    `outlook` the resource has no history, and its need stays as it is.
    """

    need: Need
    origin_s: int
    columns: tuple[str, str] = USE
    outlook: Outlook | None = None
    busy_ratio: float = 1
    today: float = 0

    @classmethod
    def of(
        cls, need: Need, fleet: pl.DataFrame, calendar: Calendar, days: int, risk: float
    ) -> "ResourceDemand":
        """`fleet` has the rollups of the whole fleet."""
        rows = fleet.filter(resource=need.resource)
        recent = rows.filter(pl.col("time").dt.epoch("s") >= calendar.origin_s - PLAN_WEEKS * WEEK)
        preferred = (REQUESTS, USE) if need.by_request else (USE, REQUESTS)
        if not (columns := next((c for c in preferred if recent[c[0]].sum() > 0), None)):
            return cls(need, calendar.origin_s)
        history = LongHistory.of_rollups(rows, calendar, HOUR, "peak", columns)
        outlook = Outlook.of(history, max(-(-days // 7), WEEKS_IN_YEAR))
        ratio = float(nan_quantiles(outlook.ratios.ravel(), [1 - risk])[0])
        # The plan saw the last few weeks, so it already holds a level from which demand has dipped.
        season = outlook.seasons[:, WEEKS_IN_YEAR - PLAN_WEEKS : WEEKS_IN_YEAR]
        lately = history.means[:, -PLAN_WEEKS:] / season[:, -min(history.weeks, PLAN_WEEKS) :]
        outlook = replace(outlook, level=np.fmax(outlook.level, mean(lately)[:, None]))
        offset = outlook.offset.item()
        today = (outlook.level.item() + offset) * season.max() * ratio - offset
        return cls(need, calendar.origin_s, columns, outlook, ratio, max(today, 0))

    def as_one_pool(self) -> "ResourceDemand":
        """With at least the hosts that the total fills, for demand that the plan has left out."""
        filled = self.today / self.need.per_host if self.need.per_host else 0
        return replace(self, need=replace(self.need, hosts=max(self.need.hosts, filled)))

    def growing(self, yearly: float) -> "ResourceDemand":
        return replace(self, outlook=self.outlook and self.outlook.growing(yearly))

    @property
    def growth(self) -> float | None:
        """Over the coming year, seasons aside."""
        if not (self.outlook and (level := self.outlook.level.item())):
            return None
        return float(self.outlook.path[0, WEEKS_IN_YEAR - 1] / level - 1)

    def amounts(self, level: float, days: int) -> np.ndarray:
        """At this quantile, for today and each of so many days."""
        if not (outlook := self.outlook):
            return np.zeros(days + 1)
        offset, day = outlook.offset.item(), np.arange(1, days + 1)
        weekly = (outlook.path[0] + offset) * outlook.level_factors(np.array([level]))[0, :, 0]
        knots = np.r_[outlook.level.item() + offset, weekly]
        daily = (
            np.interp(day, 7 * np.arange(len(knots)), knots) * outlook.seasons[0, (day - 1) // 7]
        )
        return np.r_[self.today, daily * self.busy_ratio - offset].clip(0)

    def hosts(self, level: float, days: int, projects: Sequence[Event]) -> np.ndarray:
        """Working hosts, not yet rounded up. A project's demand is packed without waste."""
        grown = self.amounts(level, days) / self.today if self.today else np.ones(days + 1)
        return self.need.hosts * grown + self.projects_hosts(projects, days)

    def projects_hosts(self, projects: Sequence[Event], days: int) -> np.ndarray:
        added, (name, per_host) = np.zeros(days + 1), (self.need.resource, self.need.per_host)
        for project in projects:
            amount = project.amounts.get(name, 0)
            if amount and per_host == 0:
                raise InputError(f"project {project.text!r}: the hosts have no {name}")
            first = project.after_s(self.origin_s) // DAY
            added[first:] += project.hosts + (amount / per_host if per_host else 0)
        return added
