"""Checking the forecasts that were issued against the readings that have arrived since."""

from dataclasses import replace

import numpy as np
import polars as pl

from slackwater.core.backtest.metrics.quantiles import coverage
from slackwater.core.tables.forecasts import FORECASTS
from slackwater.core.units import HOUR, WEEK
from slackwater.pipelines.step import Check, Result, Step
from slackwater.pipelines.steps import forecasts
from slackwater.predictors.forecast.history import History

# Fewer workload-hours than this say little.
MIN_HOURS = 200
MAX_BELOW_MEDIAN = 0.85
_MAX_RESULTS = 60


def _issued(result: Result, since_s: int) -> pl.DataFrame:
    """For each hour, the last forecast that the result's model made of it."""
    trace, model = result.trace, result.metadata["model"]
    kept = [r for r in trace.stored.results if r.step == result.stored.step and not r.skipped]
    wanted = (pl.col("time").dt.epoch("s") >= since_s) & (pl.col("time") < trace.info.end_time)
    parts = (
        Result(trace, stored).table(FORECASTS).filter(wanted, model=model, basis="history")
        for stored in kept[-_MAX_RESULTS:]
    )
    return pl.concat(parts).sort("origin").unique(FORECASTS.key, keep="last")


def live_coverage(result: Result) -> dict[str, tuple[int, float, float]]:
    """By resource, over the last week: hours scored, and the shares within q95 and below q50."""
    trace, found = result.trace, {}
    assert trace.info.end_time is not None
    issued = _issued(result, int(trace.info.end_time.timestamp()) - WEEK)
    for (resource,), rows in issued.group_by("resource"):
        names = rows["workload"].unique().to_list()
        fleet = trace.fleet([f"{resource}_max"], history_s=WEEK, workloads=names)
        if not fleet.values:
            continue
        history = History.of(fleet, str(resource))
        rows = rows.with_columns(
            row=pl.col("workload").replace_strict(list(fleet.names), range(len(fleet)), default=-1),
            hour=(pl.col("time").dt.epoch("s") - history.start_s) // HOUR,
        ).filter(pl.col("row") >= 0, pl.col("hour") < (fleet.end_s - history.start_s) // HOUR)
        actual = history.hourly[rows["row"].to_numpy(), rows["hour"].to_numpy()]
        q50, q95 = (rows[name].to_numpy().astype(np.float32) for name in ("q50", "q95"))
        below = 1 - coverage(actual, np.array(np.inf), q50)
        found[str(resource)] = (int(np.isfinite(actual).sum()), coverage(actual, q95), below)
    return found


def drift(result: Result) -> str | None:
    for resource, (hours, covered, below) in sorted(live_coverage(result).items()):
        scored = f"of the last week's {hours:,} workload-hours"
        if hours >= MIN_HOURS and covered < forecasts.LOWEST_Q95_COVERAGE:
            return f"{resource}: q95 covered only {covered:.0%} {scored}"
        if hours >= MIN_HOURS and below > MAX_BELOW_MEDIAN:
            return f"{resource}: q50 was too high in {below:.0%} {scored}"
    return None


LIVE_COVERAGE = Check(
    "live_coverage", "Past forecasts covered what then happened as often as they said.", drift
)


def watched(step: Step) -> Step:
    """The step, with the check on live coverage if it is the one that forecasts."""
    return replace(step, checks=(*step.checks, LIVE_COVERAGE)) if step is forecasts.STEP else step
