"""A runway as rows of its tables."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.money import Price
from slackwater.core.times import moment
from slackwater.core.units import DAY, HOUR, WEEK
from slackwater.predictors.long_range.backtest import Backtest, backtests
from slackwater.predictors.long_range.history import Calendar, LongHistory
from slackwater.predictors.runway import tenants
from slackwater.predictors.runway.commitment import commitment
from slackwater.predictors.runway.demand import REQUESTS, ResourceDemand
from slackwater.predictors.runway.orders import Order, first_short_day
from slackwater.predictors.runway.projection import HIGH, LOW, MEDIAN, Projection

LEVELS = np.array([LOW, MEDIAN, HIGH])


@dataclass(frozen=True, eq=False)
class Runway:
    """`own` is the hosts there today, and `price` that of one of them."""

    projection: Projection
    rollups: pl.DataFrame
    calendar: Calendar
    own: int
    price: Price | None

    @cached_property
    def owned(self) -> np.ndarray:
        return self.projection.owned(self.own)

    @cached_property
    def placed(self) -> list[Order]:
        return self.projection.orders(self.own)

    @cached_property
    def binding(self) -> ResourceDemand:
        return self.projection.binding(self._short_day(MEDIAN))

    @cached_property
    def backtest(self) -> Backtest | None:
        """Of the weekly peaks of the resource that runs out first."""
        if not self.binding.outlook:
            return None
        rows = self._fleet(self.binding.need.resource)
        history = LongHistory.of_rollups(rows, self.calendar, WEEK, "peak", self.binding.columns)
        return backtests(history, self._weeks, LEVELS, [np.ones(1, bool)])[0]

    @cached_property
    def host_cost(self) -> float | None:
        settings = self.projection.settings
        parts = [part for part in (self.price, settings.prices[1]) if part]
        return sum(part.a_month(settings.life) for part in parts) if parts else None

    def months(self) -> pl.DataFrame:
        ahead = self.projection
        last_days = ahead.month_days[1:] - 1
        ordered = [sum(o.hosts for o in self.placed if o.arrives <= day) for day in last_days]
        names = np.array([demand.need.resource for demand in ahead.demands])
        levels = {"hosts": MEDIAN, "hosts_low": LOW, "hosts_high": HIGH}
        levels["hosts_to_have"] = ahead.settings.confidence
        return pl.DataFrame(
            {
                "month": np.arange(len(last_days)) + 1,
                "time": ahead.month_starts[:-1],
                **{name: ahead.by_month(ahead.hosts(level)) for name, level in levels.items()},
                "hosts_owned": self.owned[last_days],
                "binding": names[ahead.by_month(ahead.by_resource(MEDIAN)).argmax(axis=0)],
                "cost": self._costs(self.owned[last_days] + ordered),
                "tested": last_days < (7 * self.backtest.weeks if self.backtest else 0),
            }
        )

    def demand(self) -> pl.DataFrame:
        ahead, frames = self.projection, []
        starts = np.arange(0, ahead.days, 7)
        working = (self.owned - ahead.start.spares).clip(0)
        for each in (demand for demand in ahead.demands if demand.today):
            added = each.projects_hosts(ahead.projects, ahead.days) * (each.need.per_host or 0)
            daily = {f"q{100 * q:g}": each.amounts(q, ahead.days) + added for q in LEVELS}
            carried = each.today / each.need.hosts if each.need.hosts else np.nan
            columns = {name: np.maximum.reduceat(v[1:], starts) for name, v in daily.items()}
            frames.append(
                pl.DataFrame(columns | {"capacity": carried * working[starts]}).with_columns(
                    resource=pl.lit(each.need.resource),
                    time=pl.Series([self._date(day) for day in starts.tolist()]),
                    by_request=each.columns == REQUESTS,
                )
            )
        return pl.concat(frames) if frames else pl.DataFrame()

    def orders(self) -> pl.DataFrame:
        bought = self.price.amount if self.price and not self.price.period_s else None
        return pl.DataFrame(
            {
                "order_by": self._date(order.placed),
                "needed_by": self._date(order.needed),
                "hosts": order.hosts,
                "late": order.arrives > order.needed,
                "purchase": bought and bought * order.hosts,
                "cost": self.host_cost and self.host_cost * order.hosts,
            }
            for order in self.placed
        )

    @cached_property
    def tenants(self) -> pl.DataFrame:
        hours, resource = tenants.by_tenant(self.rollups), self.binding.need.resource
        needs = self.projection.start.needs
        capacity = {n.resource: n.per_host * max(self.own, 1) for n in needs if n.per_host}
        rows = tenants.bill_shares(hours, self.calendar, capacity)
        if self.binding.outlook:
            of_it, column = hours.filter(resource=resource), self.binding.columns[0]
            grown = tenants.growth(of_it, self.calendar, column, self._weeks)
            grown = grown.filter((pl.col("demand") > 0) | (pl.col("growth") != 0))
            rows = rows.join(grown, "series", how="full", coalesce=True)
            rows = rows.sort("growth", "series", descending=[True, False], nulls_last=True)
        idle, cost = pl.col("idle").fill_null(0), pl.lit(self.host_cost, pl.Float64)
        return rows.with_columns(
            tenant=pl.col("series").replace(tenants.NO_TENANT, None),
            resource=pl.lit(resource),
            cost=(pl.col("used").fill_null(0) + idle) * cost * self.own,
            idle_cost=idle * cost * self.own,
            possible_saving=(idle / idle.sum()).fill_nan(0) * cost * self._surplus(),
        ).drop("series", "used", "idle")

    def summary(self) -> dict[str, Any]:
        ahead, settings, test = self.projection, self.projection.settings, self.backtest
        outlook, running = self.binding.outlook, settings.prices[1]
        row = {
            "origin": self._date(0),
            "months": settings.months,
            "history_s": int(self.calendar.observed.sum()) * HOUR,
            "risk": ahead.start.risk,
            "confidence": settings.confidence,
            "lead_time_s": settings.lead_time,
            "hosts_owned": self.own,
            "hosts_needed": int(ahead.hosts(MEDIAN)[0]),
            "binding": self.binding.need.resource,
            "growth": self.binding.growth,
            "growth_source": "measured" if settings.growth is None else "given",
            "seasonal": bool(outlook and np.ptp(outlook.seasons)),
            "hosts_to_order": sum(order.hosts for order in self.placed),
            "tested_s": test.weeks * WEEK if test else 0,
            "rent": settings.rent,
        }
        for name, level in (("runs_out", MEDIAN), ("runs_out_early", HIGH), ("runs_out_late", LOW)):
            row[name] = None if (day := self._short_day(level)) is None else self._date(day)
        if test:
            row |= {
                "backtest_folds": test.folds,
                "backtest_above": float(test.above[-1]),
                "backtest_rule": test.rule,
                "backtest_loss_ratio": test.loss_ratio,
            }
        if (cost := self.host_cost) is not None:
            row |= {
                "currency": next(
                    (p.currency for p in (self.price, running) if p and p.currency), None
                ),
                "host_cost": cost,
                "bill": cost * self.own,
                "idle_cost": self.tenants["idle_cost"].sum(),
                "possible_saving": cost * self._surplus(),
            }
        if settings.rent and len(cpu := self._fleet("cpu").drop_nulls("mean")):
            first = ahead.demands[0]
            added = first.projects_hosts(ahead.projects, ahead.days) * (first.need.per_host or 0)
            row |= commitment(cpu, self.calendar, settings.rent, settings.growth, added[1::7])
        return row

    @property
    def _weeks(self) -> int:
        return -(-self.projection.days // 7)

    def _fleet(self, resource: str) -> pl.DataFrame:
        return self.rollups.filter(pl.col("series").is_null(), resource=resource)

    def _date(self, day: int) -> datetime:
        return moment(self.calendar.origin_s + day * DAY)

    def _short_day(self, level: float) -> int | None:
        return first_short_day(self.projection.hosts(level)[:-1], self.owned[:-1])

    def _costs(self, hosts: np.ndarray) -> np.ndarray:
        return hosts * (np.nan if self.host_cost is None else self.host_cost)

    def _surplus(self) -> int:
        """The hosts that are not needed before an order could bring them back."""
        settings = self.projection.settings
        days = (settings.lead_time + settings.order_every) // DAY + 1
        spare = self.owned - self.projection.hosts(settings.confidence)
        return max(int(spare[:days].min()), 0)
