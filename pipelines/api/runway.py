from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from slackwater.core.settings.plan import PlanSettings
from slackwater.core.settings.runway import RunwaySettings
from slackwater.core.tables import runways as tables
from slackwater.pipelines.runner import HomePath, Runner
from slackwater.pipelines.steps.runway import STEP
from slackwater.reports.text import runway as words


@dataclass(frozen=True)
class CapacityRunway:
    """`months` has the hosts of each month, and `summary` is the row of `runway_summaries`.
    `str()` gives the answer in words, and `report` is set if it was written."""

    months: pl.DataFrame
    orders: pl.DataFrame
    tenants: pl.DataFrame
    demand: pl.DataFrame
    summary: dict[str, Any]
    report: Path | None = None

    def __str__(self) -> str:
        summary = self.summary
        lines = [
            words.answer(summary),
            f"Hosts: {summary['host_size']}.",
            words.outlook(summary, self.months),
            words.growth_by_tenant(self.tenants),
            *words.what_to_order(summary, self.orders),
            *words.money(summary),
            *words.trust(summary),
            *(f"Note: {note}" for note in summary["notes"].splitlines()),
        ]
        return "\n".join(filter(None, lines))


def runway(
    horizon: str | int | None = None,
    *,
    host: str | Sequence[str] | None = None,
    risk: str | float | None = None,
    spare: int | None = None,
    home: HomePath = None,
    trace: str | None = None,
    settings: Mapping[str, Any] | None = None,
    report: bool = False,
    **options: Any,
) -> CapacityRunway:
    """Hosts month by month, when today's run out, what to order by when, and what it costs.

    `host`, `risk` and `spare` are the plan's, and `options` are the `[runway]` settings, as in
    `runway("12mo", own=40, lead_time="8w", price="12000 EUR")`.
    """
    runner = Runner(home, trace, settings).configure(RunwaySettings, horizon=horizon, **options)
    table = runner.configure(PlanSettings, host=host, risk=risk, spare=spare).result(STEP).table
    made = CapacityRunway(
        table(tables.RUNWAYS),
        table(tables.RUNWAY_ORDERS),
        table(tables.RUNWAY_TENANTS),
        table(tables.RUNWAY_DEMAND),
        table(tables.RUNWAY_SUMMARIES).row(0, named=True),
    )
    if not report:
        return made
    from slackwater.pipelines.api.report import write_report  # which loads every step

    return replace(made, report=write_report(runner))
