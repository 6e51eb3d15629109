"""What the long-range forecasts of workloads and of totals share."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.schema import Table
from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.tables.scores import SCORES
from slackwater.core.units import HOUR, WEEK
from slackwater.pipelines.step import Output
from slackwater.predictors.long_range.backtest import backtests
from slackwater.predictors.long_range.frames import forecast_frame, score_frame
from slackwater.predictors.long_range.history import Calendar, LongHistory
from slackwater.predictors.long_range.outlook import Outlook
from slackwater.reports.text.long_range import verdict

MAX_VALUES = 40_000_000
WORKLOADS = "workloads"


def check(settings: ForecastSettings, calendar: Calendar, series: int) -> None:
    if not settings.is_long_range:
        raise NotApplicable("it is for a forecast.horizon of over four weeks")
    if settings.model != "auto":
        raise InputError(f"the model {settings.model} reaches four weeks; leave out --model")
    periods = max(settings.hours, len(calendar.observed)) // settings.period_hours
    if series * periods * len(settings.quantiles) > MAX_VALUES:
        raise InputError(
            f"{series:,} series by the {settings.per} make over {MAX_VALUES:,} values; forecast "
            "--per day or week, --by tenant or fleet, or fewer --quantiles"
        )


def histories(
    settings: ForecastSettings, calendar: Calendar, rollups: pl.DataFrame
) -> dict[str, LongHistory]:
    """One for each resource that is asked for and has been used."""
    parts = rollups.drop_nulls("mean").partition_by("resource", as_dict=True)
    return {
        resource: LongHistory.of_rollups(rows, calendar, settings.period_hours * HOUR, settings.of)
        for (resource,), rows in parts.items()
        if settings.resource in ("all", resource)
    }


def forecast(
    settings: ForecastSettings,
    by_resource: Mapping[str, LongHistory],
    table: Table,
    wanted: set[str] | None = None,
) -> Output:
    """`wanted` names the workloads to forecast; without it the series are totals."""
    if not by_resource:
        kind = "usage" if settings.resource == "all" else settings.resource
        raise NotApplicable(f"no workload has {kind} readings")
    levels, weeks = np.array(settings.quantiles), -(-settings.hours * HOUR // WEEK)
    frames, scores, metadata = [], [], {}
    for resource, history in by_resource.items():
        fleet = np.array([name is None for name in history.names])
        asked = np.array([wanted is None or name in wanted for name in history.names])
        groups = {"the fleet": fleet, "tenants": ~fleet} if wanted is None else {WORKLOADS: ~fleet}
        single = wanted is not None
        outlook = Outlook.of(history, weeks, workloads=single)
        tests = backtests(history, weeks, levels, list(groups.values()), workloads=single)
        for (group, rows), test in zip(groups.items(), tests, strict=True):
            if (rows & asked).any():
                frame = forecast_frame(history, outlook, rows & asked, settings, test)
                frames.append(frame.with_columns(resource=pl.lit(resource)))
                scores.append(
                    score_frame(test, levels, f"long-range forecast of {group}", resource)
                )
                name = f"{resource} of {group}".removesuffix(f" of {WORKLOADS}")
                metadata[f"{name} verdict"] = verdict(test, levels, settings.per, weeks)
    if not frames:
        raise NotApplicable("every workload has ended")
    made = pl.concat(frames).sort("resource", "series", "time").rename({"series": table.key[0]})
    return Output({table: made, SCORES: pl.concat(scores)}, metadata)
