from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from slackwater.core.backtest.track_record import SUMS, Claim
from slackwater.core.errors import NotApplicable
from slackwater.core.tables.inputs import READINGS
from slackwater.core.tables.long_range import TRACK_RECORD
from slackwater.core.times import moment
from slackwater.core.units import DAY
from slackwater.pipelines.step import Context, Output, Result, Step
from slackwater.pipelines.steps import (
    _claims,
    custom_forecasts,
    custom_total_forecasts,
    forecasts,
    long_range_forecasts,
    long_range_total_forecasts,
    plan,
    rollups,
    runway,
    total_forecasts,
)
from slackwater.warehouse.rollups import map_workload_rollups

FORECASTS = (
    forecasts.STEP,
    total_forecasts.STEP,
    custom_forecasts.STEP,
    custom_total_forecasts.STEP,
    long_range_forecasts.STEP,
    long_range_total_forecasts.STEP,
)


def _open_claims(context: Context, settled: set[str]) -> Iterator[Claim]:
    def of(step: Step) -> list[Result]:
        return [kept for kept in context.earlier(step) if kept.stored.result_id not in settled]

    for result in of(plan.STEP):
        yield from _claims.of_plan(result)
    for result in of(runway.STEP):
        yield from _claims.of_runway(result)
    for step in FORECASTS:
        for result in of(step):
            yield from _claims.of_forecast(result, step.writes[0])


def _scores(claims: Sequence[Claim], end_s: int, tick_s: int, hours: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(
        claim.score(hours, end_s, tick_s).with_columns(
            kind=pl.lit(claim.kind),
            scored_result_id=pl.lit(claim.result_id),
            subject=pl.lit(claim.subject),
            origin=moment(claim.origin_s),
            horizon_s=pl.lit(claim.horizon_s, pl.Int64),
            scored_s=pl.lit(claim.scored_s(end_s), pl.Int64),
            allowed_above=pl.lit(claim.allowed_above, pl.Float64),
        )
        for claim in claims
    )


def compute(context: Context) -> Output:
    """A score is final once its horizon has passed, so a new day costs no more than the last."""
    final = context.previous(TRACK_RECORD).filter(pl.col("scored_s") == pl.col("horizon_s"))
    rolled = context.result(rollups.STEP)
    claims = _open_claims(context, set(final["scored_result_id"]))
    due = [claim for claim in claims if claim.scored_s(rolled.metadata["end_s"])]
    if not (due or len(final)):
        raise NotApplicable("no data has come since an earlier plan, forecast or runway")
    record = pl.concat([final, *([_scored(context, rolled, due)] if due else [])])
    record = record.sort("origin", "kind", *TRACK_RECORD.key)
    return Output({TRACK_RECORD: record}, {"answers scored": record["scored_result_id"].n_unique()})


def _scored(context: Context, rolled: Result, claims: Sequence[Claim]) -> pl.DataFrame:
    end_s = rolled.metadata["end_s"]
    hours, calendar = rollups.load(rolled)
    of_workloads = [claim for claim in claims if claim.subject == _claims.WORKLOADS]
    of_totals = [claim for claim in claims if claim.subject != _claims.WORKLOADS]
    parts = [_scores(of_totals, end_s, calendar.tick_s, hours)] if of_totals else []
    if of_workloads:
        since_s = min(claim.origin_s for claim in of_workloads) - DAY
        fleet = context.fleet((), history_s=end_s - since_s)
        work = partial(_scores, of_workloads, end_s, calendar.tick_s)
        parts += map_workload_rollups(context.trace, fleet, work)
    summed = pl.concat(parts).group_by(pl.exclude(SUMS))
    record = summed.agg(pl.when(pl.col(SUMS).count() > 0).then(pl.col(SUMS).sum())).with_columns(
        above=pl.col("above") / pl.col("periods"),
        error=pl.when(pl.col("actual") > 0).then(pl.col("error") / pl.col("actual")),
    )
    return TRACK_RECORD.conform(record.drop("actual"))


STEP = Step(
    "track_record",
    "How earlier plans, forecasts and runways fared on the data that has come since.",
    "reports",
    compute,
    writes=(TRACK_RECORD,),
    reads=(READINGS,),
    deps=(rollups.STEP,),
    scores=(plan.STEP, runway.STEP, *FORECASTS),
)
