from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.progress import progress_bars
from slackwater.core.schema import Table
from slackwater.core.settings import Settings
from slackwater.core.settings.plan import PlanSettings
from slackwater.core.tables import plans as tables
from slackwater.pipelines.fitting import FittedBundle
from slackwater.pipelines.planning import plan_inputs, plan_tables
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
    pools: pl.DataFrame
    report: Path | None = None
    # What breaks the risk, in words. A plan on a fixed count is held to the risk in the settings.
    faults: tuple[str, ...] = ()

    def __str__(self) -> str:
        opening = [capacity.answer(self.summary), capacity.host_size(self.summary)]
        notes = [f"Note: {warning}" for warning in capacity.warnings(self.summary)]
        others = " ".join(purchase.alternatives(self.summary))
        pools = capacity.by_pool(self.pools.to_dicts(), self.summary["horizon_s"])
        details = [*capacity.details(self.summary), *pools, others]
        return "\n".join(filter(None, [*opening, *details, *notes]))

    @property
    def what_to_have(self) -> str:
        """The plan's count, with what its hosts are for."""
        return purchase.what_to_have(self.summary)


def plan(
    *,
    home: HomePath = None,
    trace: str | None = None,
    settings: Mapping[str, Any] | None = None,
    bundle: Path | str | None = None,
    report: bool = False,
    **options: Any,
) -> CapacityPlan:
    """The fewest hosts at a risk, or the least overload on so many hosts, and what goes where.

    `options` are the `[plan]` settings, as in `plan(host="cpu=64,memory=512Gi", risk="1%")`.
    `report=True` also writes the report, with this plan in it. With `bundle`, the plan is made from
    that exported folder, and no home is read or written.
    """
    if options.get("risk") is not None and options.get("hosts") is not None:
        raise InputError(
            "give --risk for the fewest hosts or --hosts for the least overload, not both"
        )
    if bundle is not None:
        if report or home or trace:
            raise InputError("a plan from --bundle has no home, and so no --trace or --report")
        chosen = _configured(Settings(settings or {}), options)
        return _as_plan(_from_bundle(Path(bundle), chosen), chosen)
    runner = Runner(home, trace, settings)
    runner.settings = _configured(runner.settings, options)
    made = _as_plan(runner.result(STEP).table, runner.settings)
    return replace(made, report=_report_of(runner)) if report else made


def _configured(settings: Settings, options: Mapping[str, Any]) -> Settings:
    settings = settings.override(PlanSettings, **options)
    if options.get("risk") is None:
        return settings
    given = settings.given  # a risk also overrides a count fixed in slackwater.toml
    return Settings({**given, "plan": {**given["plan"], "hosts": None}})


def _from_bundle(folder: Path, settings: Settings) -> Callable[[Table], pl.DataFrame]:
    chosen = settings[PlanSettings]
    if chosen.requests == "advice":
        raise InputError("--requests advice needs a home; with --bundle, give --requests current")
    given = plan_inputs(FittedBundle.load(folder), chosen, None)
    with progress_bars():
        return plan_tables(given, chosen).__getitem__


def _as_plan(table: Callable[[Table], pl.DataFrame], settings: Settings) -> CapacityPlan:
    hosts, summary = table(tables.PLAN_HOSTS), table(tables.PLAN_SUMMARIES).row(0, named=True)
    expected = hosts.select(pl.mean("expected_overload")).item() or 0.0
    return CapacityPlan(
        table(tables.PLANS),
        hosts,
        summary,
        table(tables.PLAN_BACKTESTS),
        table(tables.PLAN_DRIVERS),
        table(tables.PLAN_GROWTH),
        table(tables.PLAN_POOLS),
        faults=tuple(capacity.faults(summary, settings[PlanSettings].risk, expected)),
    )


def _report_of(runner: Runner) -> Path:
    from slackwater.pipelines.api.report import write_report  # which loads every step

    return write_report(runner)
