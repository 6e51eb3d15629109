from typing import Any

import numpy as np
import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.core.progress import track
from slackwater.core.resources import DIVISIBLE, GPU
from slackwater.core.settings.rightsize import RightsizeSettings
from slackwater.core.tables.advice import ADVICE, IDLE_GPUS
from slackwater.core.tables.inputs import HOSTS, NAMESPACE_LIMITS, READINGS
from slackwater.core.tables.scores import SCORES
from slackwater.core.units import WEEK
from slackwater.pipelines.step import Check, Context, Output, Result, Step
from slackwater.pipelines.steps._silence import silence_figure
from slackwater.predictors.demand.sizing import percentile, usage_column
from slackwater.predictors.rightsizing.advice import (
    SizingContext,
    advise_fleet,
    unmatched_overrides,
)
from slackwater.predictors.rightsizing.backtest import as_scores, backtest, winner
from slackwater.predictors.rightsizing.gpus import idle_gpus
from slackwater.predictors.rightsizing.usage import FleetUsage
from slackwater.reports.text.advice import with_reasons


def _throttled(fleet: Fleet) -> dict[str, float]:
    """Each workload's share of throttled periods when it is busy."""
    recent = fleet.window(fleet.steps - 2 * WEEK // fleet.step_s, fleet.steps)
    return dict(zip(fleet.names, np.nan_to_num(percentile(recent["throttled"])), strict=True))


def _usage(context: Context, resource: str, history_s: int) -> FleetUsage:
    column = usage_column(resource, context.info.step_s or 0)
    fleet = context.fleet([column, *["oom"] * (resource == "memory")], history_s=history_s)
    return FleetUsage(fleet, resource, context.info.normalised)


def compute(context: Context) -> Output:
    settings = context.settings[RightsizeSettings]
    shards = context.by_shard(_throttled, ["throttled"])
    given = SizingContext(
        settings,
        context.info.memory_kind == "held",
        {name: share for shard in shards for name, share in shard.items()},
        context.table(HOSTS).select(pl.max(*DIVISIBLE)).row(0, named=True),
        context.table(NAMESPACE_LIMITS),
    )
    advice, scores = [ADVICE.empty()], [SCORES.empty()]
    metadata: dict[str, Any] = {}
    for resource in track([r for r in context.info.resources if r in DIVISIBLE], "Rightsizing"):
        usage = _usage(context, resource, settings.history)
        if usage_column(resource, usage.fleet.step_s) not in usage.fleet:
            continue
        results = backtest(usage)
        metadata |= silence_figure(context, usage.silence)
        usage = usage.without_ended()
        method = metadata[f"{resource} method"] = winner(results, resource)
        advice.append(with_reasons(advise_fleet(usage, method, given), usage.normalised))
        scores.append(as_scores(results, resource))
        metadata[f"{resource} saved"] = advice[-1]["saving"].sum()
    rows = pl.concat(advice).sort("workload", "resource")
    if rows.is_empty():
        raise NotApplicable("no workload that is still there has a reading of CPU or memory")
    metadata["unmatched overrides"] = ", ".join(unmatched_overrides(settings, rows)) or None
    tables = {ADVICE: rows, SCORES: pl.concat(scores)}
    if context.info.has_gpu:
        tables[IDLE_GPUS] = idle_gpus(context.fleet([GPU.peak], history_s=2 * WEEK))
    metadata["unsafe"] = rows["unsafe"].count()
    return Output(tables, metadata)


def _below_a_peak(result: Result) -> str | None:
    memory = result.table(ADVICE).filter(action="lower", resource="memory")
    low = memory.filter(pl.col("request") < pl.col("peak"))
    return f"{len(low):,} workloads, such as {low['workload'][0]}" if len(low) else None


STEP = Step(
    "advice",
    "Requests and limits for each workload, with a backtest beside KRR and VPA.",
    "predictors",
    compute,
    writes=(ADVICE, IDLE_GPUS, SCORES),
    reads=(READINGS, HOSTS, NAMESPACE_LIMITS),
    settings=(RightsizeSettings,),
    checks=(Check("covers_peaks", "No memory is lowered below a peak.", _below_a_peak),),
)
