from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.settings import Settings
from slackwater.core.settings.plan import PlanSettings
from slackwater.core.tables import plans as tables
from slackwater.pipelines.runner import HomePath, Runner
from slackwater.pipelines.steps.plan import STEP
from slackwater.reports.text import capacity, purchase


@dataclass(frozen=True)
class CapacityPlan:
    """`placement` has a row for each known workload, and `summary` is the plan's row of
    `plan_summaries`. `str()` gives the answer in words, and `report` is set if it was written."""

    placement: pl.DataFrame
    hosts: pl.DataFrame
    summary: dict[str, Any]
    backtests: pl.DataFrame
    drivers: pl.DataFrame
    growth: pl.DataFrame
    report: Path | None = None

    def __str__(self) -> str:
        opening = [capacity.answer(self.summary), capacity.host_size(self.summary)]
        notes = [f"Note: {warning}" for warning in capacity.warnings(self.summary)]
        others = " ".join(purchase.alternatives(self.summary))
        return "\n".join(filter(None, [*opening, *capacity.details(self.summary), others, *notes]))

    @property
    def what_to_have(self) -> str:
        """The plan's count, with what its hosts are for."""
        return purchase.what_to_have(self.summary)


def plan(
    *,
    home: HomePath = None,
    trace: str | None = None,
    settings: Mapping[str, Any] | None = None,
    report: bool = False,
    **options: Any,
) -> CapacityPlan:
    """The fewest hosts at a risk, or the least overload on so many hosts, and what goes where.

    `options` are the `[plan]` settings, as in `plan(host="cpu=64,memory=512Gi", risk="1%")`.
    `report=True` also writes the report, with this plan in it.
    """
    if options.get("risk") is not None and options.get("hosts") is not None:
        raise InputError(
            "give --risk for the fewest hosts or --hosts for the least overload, not both"
        )
    runner = Runner(home, trace, settings).configure(PlanSettings, **options)
    if options.get("risk") is not None:  # it also overrides a count fixed in slackwater.toml
        given = runner.settings.given
        runner.settings = Settings({**given, "plan": {**given["plan"], "hosts": None}})
    result = runner.result(STEP)
    return CapacityPlan(
        result.table(tables.PLANS),
        result.table(tables.PLAN_HOSTS),
        result.table(tables.PLAN_SUMMARIES).row(0, named=True),
        result.table(tables.PLAN_BACKTESTS),
        result.table(tables.PLAN_DRIVERS),
        result.table(tables.PLAN_GROWTH),
        _report_of(runner) if report else None,
    )


def _report_of(runner: Runner) -> Path:
    from slackwater.pipelines.api.report import write_report  # which loads every step

    return write_report(runner)
