"""Profiles and the fleet's load, as DuckDB queries over the files of readings."""

import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.parallel import parallel_map
from slackwater.core.resources import RESOURCE_ORDER
from slackwater.core.silence import Silence
from slackwater.core.tables.profiles import FLEET_LOAD, PROFILES
from slackwater.core.units import DAY, HOUR
from slackwater.warehouse.shard_queries import US, Shard, shards_of, spilling_session
from slackwater.warehouse.trace import Trace

IDLE_FRACTION = 0.02
MIN_TREND_DAYS = 3

# The trend is Theil and Sen's slope through whole days, which a daily cycle or one wild day cannot
# tilt. Days count back from the end, and one that is mostly gaps is left out.
_PROFILES = """
WITH wide AS MATERIALIZED (
    SELECT workload, corr(cpu, memory) AS correlation, <<
        avg({r.name}) AS {r.name}_mean, stddev_pop({r.name}) AS {r.name}_deviation,
        max({r.peak}) AS {r.name}_peak,
        quantile_cont({r.name}, [0.5, 0.95, 0.99]) AS {r.name}_percentiles>>
    FROM readings GROUP BY workload
), sized AS MATERIALIZED (
    SELECT *, <<{idle_fraction} * if({r.request} > 0, {r.request}, {r.name}_peak) AS {r.name}_idle>>
    FROM wide JOIN workloads USING (workload)
), summary AS (
    SELECT id, workload, correlation, unnest([<<struct_pack(
        resource := '{r.name}', mean := {r.name}_mean, deviation := {r.name}_deviation,
        peak := {r.name}_peak, percentiles := {r.name}_percentiles, request := {r.request}
    )>>], max_depth := 2) FROM sized
), days AS MATERIALIZED (
    SELECT id, ({end_us} - 1 - time_us) // {day_us} AS days_ago, unnest([<<struct_pack(
        resource := '{r.name}', mean := avg({r.name}), readings := count({r.name}),
        idle := count_if({r.name} <= {r.name}_idle),
        first_us := min(if({r.name} IS NULL, NULL, time_us)),
        last_us := max(if({r.name} IS NULL, NULL, time_us))
    )>>], max_depth := 2)
    FROM readings JOIN sized USING (workload) GROUP BY id, days_ago
), counts AS (
    SELECT id, resource, sum(readings)::BIGINT AS readings, sum(idle) / sum(readings) AS idle_share,
        sum(readings) / ((max(last_us) - min(first_us)) // {step_us} + 1) AS coverage
    FROM days WHERE readings > 0 GROUP BY ALL
), whole_days AS (
    FROM days WHERE days_ago < {trend_days} AND 2 * readings * {step_us} > {day_us}
), trends AS (
    SELECT id, resource,
        median((late.mean - early.mean) / (early.days_ago - late.days_ago)) AS trend_per_day
    FROM whole_days early JOIN whole_days late USING (id, resource)
    WHERE early.days_ago > late.days_ago GROUP BY ALL
)
SELECT * EXCLUDE (id, correlation, deviation, percentiles),
    percentiles[1] AS p50, percentiles[2] AS p95, percentiles[3] AS p99,
    peak / nullif(mean, 0) AS peak_to_mean,
    (deviation - mean) / nullif(deviation + mean, 0) AS burstiness,
    1 - p95 / nullif(request, 0) AS slack,
    correlation AS cpu_memory_correlation
FROM summary JOIN counts USING (id, resource) LEFT JOIN trends USING (id, resource)
"""

_STEP_TOTALS = """
FROM (
    SELECT time_us, unnest([<<struct_pack(
        resource := '{r.name}', use := sum({r.name} * cover),
        requested := coalesce(sum(if({r.name} IS NULL, 0, {r.request} * cover)), 0),
        workloads := sum(if({r.name} IS NULL, 0, cover))
    )>>], max_depth := 2)
    FROM counted GROUP BY time_us
) WHERE workloads > 0
"""

_HOURLY_LOAD = f"""
SELECT to_timestamp(floor(time_us / {HOUR * US}) * {HOUR}) AS time, resource, avg(use) AS mean,
    max(use) AS peak, avg(requested) AS requested, avg(workloads) AS workloads
FROM (
    SELECT time_us, resource,
        sum(use) AS use, sum(requested) AS requested, sum(workloads) AS workloads
    FROM totals GROUP BY ALL
)
GROUP BY ALL
"""


def aggregate(trace: Trace, fleet: Fleet) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tables `profiles` and `fleet_load`, over the fleet's window. It needs no values."""
    if not trace.info.resources:
        return PROFILES.empty(), FLEET_LOAD.empty()
    silence = Silence.of(fleet)
    shards = shards_of(trace, fleet, silence)
    profiles, totals = zip(*parallel_map(_query_shard, shards, "Shards", threads=True), strict=True)
    with spilling_session() as session:
        session.register("totals", pl.concat(totals))
        load = FLEET_LOAD.conform(session.sql(_HOURLY_LOAD).pl())
    states = {
        "workload": fleet.names.tolist(),
        "too_new": fleet.too_new(),
        "alive": silence.alive,
        "state": silence.states.tolist(),
        "cadence_s": silence.cadence_s,
    }
    rows = PROFILES.conform(pl.concat(profiles).join(pl.DataFrame(states), "workload"))
    rows = rows.with_columns(pl.col("cpu_memory_correlation").clip(-1, 1))
    return rows.sort(PROFILES.key), load.sort(RESOURCE_ORDER, "time")


def _query_shard(shard: Shard) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The shard's profiles, and its totals in each step."""
    days = (shard.end_s - shard.start_s) // DAY
    with shard.queries(shard.trace.info.resources) as query:
        profiles = query(
            _PROFILES,
            day_us=DAY * US,
            trend_days=days if days >= MIN_TREND_DAYS else 0,
            idle_fraction=IDLE_FRACTION,
        )
        return profiles.pl(), query(_STEP_TOTALS).pl()
