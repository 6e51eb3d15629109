"""The number of hosts to have, what they are for, and the counts under other assumptions."""

from collections.abc import Iterator

import polars as pl

from slackwater.core.units import counted, format_share, listed
from slackwater.reports.text.capacity import Row

PARTS = {
    "hosts_for_today": "for today's work",
    "hosts_for_arrivals": "for arrivals and growth",
    "hosts_for_margin": "as a margin",
    "spare_hosts": "in case a host fails",
}


def what_to_have(plan: Row) -> str:
    parts = [f"{plan[column]:,} {purpose}" for column, purpose in PARTS.items() if plan[column]]
    text = f"Have {counted(plan['hosts'])}{f': {listed(parts)}' if plan['risk'] else ''}."
    if (today := plan["hosts_today"]) and (more := plan["hosts"] - today):
        text += f" That is {abs(more):,} {'more' if more > 0 else 'fewer'} than are in use today."
    if plan["cost"]:
        text += f" They cost {plan['cost']:,.10g} in all."
    return text


def alternatives(plan: Row) -> Iterator[str]:
    """What it takes without the plan's placement, and to survive a failure."""
    if plan["risk"]:
        count = plan["hosts_if_unmanaged"]
        takes = f"the same risk takes {counted(count)}" if count else "no count keeps the risk"
        yield f"If placement is left to an ordinary least-loaded scheduler, {takes}."
    if not plan["spare_hosts"]:
        yield f"To carry on with any one host failed takes {plan['hosts_with_one_failed']:,} hosts."


def if_growth_goes_on(growth: pl.DataFrame) -> str:
    rate, quarter, hosts = growth.sort("rate", "quarter")["rate", "quarter", "hosts"].row(-1)
    return (
        f"Growth is an assumption, and is not tested. At {format_share(rate)} a year, "
        f"today's plan grows to {counted(hosts)} in {counted(quarter, 'quarter')}."
    )
