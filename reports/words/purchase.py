"""From a plan to the number of hosts to have, with each addition named."""

import math
from dataclasses import dataclass

import polars as pl

from slackwater.core.units import counted, format_duration, format_share
from slackwater.reports.words.capacity import Row


@dataclass(frozen=True)
class Purchase:
    """`rate` is the highest growth that was asked about, taken once."""

    working: int
    for_busier_days: int
    for_growth: int
    for_failures: int
    rate: float | None

    @classmethod
    def of(cls, plan: Row, growth: pl.DataFrame) -> "Purchase":
        spares = plan["spare_hosts"]
        working = base = plan["hosts"] - spares
        # Hardware outlasts a quiet week, so it must cover what the backtest's plan took as well.
        if plan["risk"] and (plan["backtest_cpu"] or 0) > (plan["cpu"] or 0):
            base = max(working, plan["backtest_hosts"])
        grown, rate = base, None
        if len(growth):
            rate, hosts = growth.filter(quarter=1).sort("rate")["rate", "hosts"].row(-1)
            grown = hosts - spares if base == working else math.ceil(base * (1 + rate) - 1e-6)
        standby = spares or plan["hosts_with_one_failed"] - working
        return cls(working, base - working, grown - base, standby, rate)

    @property
    def hosts(self) -> int:
        return self.working + self.for_busier_days + self.for_growth + self.for_failures


def what_to_have(plan: Row, growth: pl.DataFrame) -> str:
    purchase = Purchase.of(plan, growth)
    earlier = format_duration(plan["backtest_s"] or 0)
    additions = {
        f"because the fleet took that many more {earlier} ago": purchase.for_busier_days,
        f"for {format_share(purchase.rate or 0)} growth": purchase.for_growth,
        "in case a host fails": purchase.for_failures,
    }
    parts = [f"{purchase.working:,} for today's work"]
    parts += [f"{count:,} {reason}" for reason, count in additions.items() if count]
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    text = f"Have {counted(purchase.hosts)}: {listed}."
    if (today := plan["hosts_today"]) and (more := purchase.hosts - today):
        text += f" That is {abs(more):,} {'more' if more > 0 else 'fewer'} than are in use today."
    if plan["cost"]:
        text += f" They cost about {plan['cost'] * purchase.hosts / plan['hosts']:,.0f} in all."
    return text


def if_growth_goes_on(growth: pl.DataFrame) -> str:
    rate, quarter, hosts = growth.sort("rate", "quarter")["rate", "quarter", "hosts"].row(-1)
    return (
        f"Growth is an assumption, and is not tested. At {format_share(rate)} every quarter, "
        f"today's plan grows to {counted(hosts)} in {counted(quarter, 'quarter')}."
    )
