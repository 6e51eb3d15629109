"""The hosts that all resources together take on each coming day."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from slackwater.core.events import Event
from slackwater.core.settings.runway import RunwaySettings
from slackwater.core.times import moment
from slackwater.core.units import DAY
from slackwater.predictors.long_range.history import Calendar
from slackwater.predictors.runway import orders
from slackwater.predictors.runway.demand import Need, ResourceDemand

LOW, MEDIAN, HIGH = 0.1, 0.5, 0.9


@dataclass(frozen=True)
class Start:
    """What the plan says of today.

    Its `working` hosts hold for `held_s`, and for ever if they are `fixed` by something other than
    a resource, such as replicas that must stay apart. With `pooled`, it has left demand out.
    """

    needs: Sequence[Need]
    risk: float
    working: int = 0
    spares: int = 0
    held_s: int = 0
    fixed: bool = False
    pooled: bool = False


@dataclass(frozen=True, eq=False)
class Projection:
    """Arrays have an entry for today and for each day until the horizon."""

    start: Start
    settings: RunwaySettings
    month_starts: pl.Series
    demands: Sequence[ResourceDemand]

    @classmethod
    def of(
        cls, start: Start, settings: RunwaySettings, rollups: pl.DataFrame, calendar: Calendar
    ) -> "Projection":
        months = pl.int_range(settings.months + 1).cast(pl.String) + "mo"
        starts = pl.select(time=pl.lit(moment(calendar.origin_s)).dt.offset_by(months))["time"]
        days, fleet = (starts[-1] - starts[0]).days, rollups.filter(pl.col("series").is_null())
        demands = [ResourceDemand.of(n, fleet, calendar, days, start.risk) for n in start.needs]
        if start.pooled:
            demands = [demand.as_one_pool() for demand in demands]
        if settings.growth is not None:
            demands = [demand.growing(settings.growth) for demand in demands]
        return cls(start, settings, starts, demands)

    @property
    def origin_s(self) -> int:
        return self.demands[0].origin_s

    @cached_property
    def month_days(self) -> np.ndarray:
        """The day on which each month starts, and the day after the last."""
        return (self.month_starts - self.month_starts[0]).dt.total_days().to_numpy()

    @property
    def days(self) -> int:
        return int(self.month_days[-1])

    @cached_property
    def projects(self) -> list[Event]:
        """One whose date has passed is in the readings already."""
        return [event for event in self.settings.projects if event.after_s(self.origin_s) >= 0]

    def by_resource(self, level: float) -> np.ndarray:
        """Resources x days: working hosts at this quantile, not yet rounded up."""
        return np.array([each.hosts(level, self.days, self.projects) for each in self.demands])

    def hosts(self, level: float) -> np.ndarray:
        start = self.start
        working = np.ceil(self.by_resource(level).max(axis=0) - 1e-6).astype(int).clip(1)
        held = slice(None if start.fixed else start.held_s // DAY + 1)
        working[held] = np.maximum(working[held], start.working)
        return working + start.spares

    def owned(self, own: int) -> np.ndarray:
        return orders.still_owned(own, self.settings.retirements, self.origin_s, self.days)

    def orders(self, own: int) -> list[orders.Order]:
        settings = self.settings
        lead, every = (-(-span // DAY) for span in (settings.lead_time, settings.order_every))
        return list(orders.orders(self.hosts(settings.confidence), self.owned(own), lead, every))

    def binding(self, day: int | None) -> ResourceDemand:
        """The resource that takes the most hosts on that day, or else on its busiest."""
        hosts = self.by_resource(MEDIAN)
        return self.demands[int((hosts.max(axis=1) if day is None else hosts[:, day]).argmax())]

    def by_month(self, daily: np.ndarray) -> np.ndarray:
        """The highest of each month, over the last axis."""
        return np.maximum.reduceat(daily[..., :-1], self.month_days[:-1], axis=-1)
