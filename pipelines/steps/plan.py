import polars as pl

from slackwater.core.settings.plan import PlanSettings
from slackwater.core.tables import plans as tables
from slackwater.core.tables.runways import PLAN_NEEDS
from slackwater.core.tables.scores import SCORES
from slackwater.core.units import format_share
from slackwater.pipelines.planning import plan_tables
from slackwater.pipelines.step import Check, Context, Output, Result, Step
from slackwater.pipelines.steps._planning import (
    CONDITIONAL_DEPS,
    SETTINGS,
    load_plan_inputs,
)
from slackwater.pipelines.steps.history import INPUT_FILTERS, INPUTS

HEADLINE = ("hosts", "hosts_by_request", "overload", "margin", "policy", "binding", "unplaced")


def compute(context: Context) -> Output:
    stragglers = context.trace.stragglers if context.info.readings else 0
    made = plan_tables(load_plan_inputs(context), context.settings[PlanSettings], stragglers)
    summary = made[tables.PLAN_SUMMARIES].row(0, named=True)
    headline = {name.replace("_", " "): summary[name] for name in HEADLINE}
    return Output(made | {SCORES: _scores(made[tables.PLAN_BACKTESTS])}, headline)


def _scores(backtests: pl.DataFrame) -> pl.DataFrame:
    latest = backtests.filter(pl.col("origin") == pl.col("origin").max())
    latest = latest.select("hosts", "overload", "unserved", model="policy", count="hosts")
    return latest.unpivot(index=["model", "count"], variable_name="metric").with_columns(
        task=pl.lit("plan"), target=pl.lit("cpu"), slice=pl.lit("all")
    )


def _risk_broken(result: Result) -> str | None:
    summary = result.table(tables.PLAN_SUMMARIES).row(0, named=True)
    if summary["risk"] and (summary["overload"] or 0) > summary["risk"]:
        overload, risk = format_share(summary["overload"]), format_share(summary["risk"])
        return f"the backtest had {overload} overload, against a risk of {risk}"
    if summary["risk"] and (summary["turned_away"] or 0) > summary["risk"]:
        return f"the backtest turned away {format_share(summary['turned_away'])} of the newcomers"
    return None


def _some_unplaced(result: Result) -> str | None:
    count = result.metadata["unplaced"]
    return f"{count:,} workloads fit no host; `plans` has the reasons" if count else None


STEP = Step(
    "plan",
    "The fewest hosts at the stated risk, what goes where, and how that would have gone.",
    "placement",
    compute,
    writes=(
        tables.PLANS,
        tables.PLAN_HOSTS,
        tables.PLAN_POOLS,
        tables.PLAN_SUMMARIES,
        tables.PLAN_BACKTESTS,
        tables.PLAN_LOAD,
        tables.PLAN_DRIVERS,
        tables.PLAN_GROWTH,
        PLAN_NEEDS,
        SCORES,
    ),
    reads=INPUTS,
    input_filters=INPUT_FILTERS,
    settings=SETTINGS,
    conditional_deps=CONDITIONAL_DEPS,
    keep=True,
    checks=(
        Check("risk_held", "The backtest's overload is within the risk.", _risk_broken),
        Check("all_placed", "Every known workload has a host.", _some_unplaced),
    ),
)
