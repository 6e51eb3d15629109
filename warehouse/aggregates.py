"""Profiles and the fleet's load, as DuckDB queries over the files of readings.

Shards are queried one by one, so the readings need not fit in memory. The window, the requests and
the gaps to fill come from a fleet without values, so that each is decided in one place.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.parallel import parallel_map
from slackwater.core.resources import GPU, REQUESTS, RESOURCE_ORDER, RESOURCES
from slackwater.core.silence import Silence
from slackwater.core.tables.inputs import READINGS
from slackwater.core.tables.profiles import FLEET_LOAD, PROFILES
from slackwater.core.units import DAY, HOUR
from slackwater.warehouse.catalog import open_session, scan
from slackwater.warehouse.trace import CHUNK_S, Trace, shard_of

IDLE_FRACTION = 0.02
MIN_TREND_DAYS = 3
_US = 1_000_000
# One thread adds in one order, so the same readings always give the same last digits. Joins run as
# written, with the small side on the right; DuckDB would otherwise build a hash table of readings.
_CONFIG = {"threads": 1, "disabled_optimizers": "join_order,build_side_probe_side"}

# In these queries, a part between << and >> is repeated for each resource `r`, so that one scan
# serves them all.
_READINGS = """
CREATE VIEW readings AS
SELECT workload, epoch_us(time) AS time_us, {columns}
FROM ({files}) WHERE time >= make_timestamptz({start_us}) AND time < make_timestamptz({end_us})
"""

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

# A row of `fills` repeats one reading over a gap if it is `held`, and otherwise copies a stretch.
_STEP_TOTALS = """
WITH sources AS (
    SELECT workload, time_us - source_us AS lag_us, if(held, length_us, 1) AS lasts_us,
        <<{r.request}>>, source_us + unnest(range(0, if(held, 1, length_us), {step_us})) AS time_us
    FROM (FROM fills ASOF LEFT JOIN requests USING (workload, time_us))
), counted AS (
    SELECT time_us, covered_s, <<{r.name}, {requests}.{r.request}>> FROM readings {join_requests}
    UNION ALL
    SELECT time_us + lag_us + unnest(range(0, lasts_us, {step_us})), covered_s,
        <<{r.name}, sources.{r.request}>>
    FROM readings JOIN sources USING (workload, time_us)
), totals AS (
    SELECT time_us, unnest([<<struct_pack(
        resource := '{r.name}', use := sum({r.name} * cover),
        requested := coalesce(sum(if({r.name} IS NULL, 0, {r.request} * cover)), 0),
        workloads := sum(if({r.name} IS NULL, 0, cover))
    )>>], max_depth := 2)
    FROM (SELECT *, least(covered_s * 1e6 / {step_us}, 1) AS cover FROM counted) GROUP BY time_us
)
FROM totals WHERE workloads > 0
"""

_HOURLY_LOAD = f"""
SELECT to_timestamp(floor(time_us / {HOUR * _US}) * {HOUR}) AS time, resource, avg(use) AS mean,
    max(use) AS peak, avg(requested) AS requested, avg(workloads) AS workloads
FROM (
    SELECT time_us, resource,
        sum(use) AS use, sum(requested) AS requested, sum(workloads) AS workloads
    FROM totals GROUP BY ALL
)
GROUP BY ALL
"""


@dataclass(frozen=True)
class _Shard:
    """The workloads that are stored together: their last requests, the log of those, their gaps."""

    number: int
    workloads: pl.DataFrame
    requests: pl.DataFrame
    fills: pl.DataFrame


def aggregate(trace: Trace, fleet: Fleet) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tables `profiles` and `fleet_load`, over the fleet's window. It needs no values."""
    if not trace.info.resources:
        return PROFILES.empty(), FLEET_LOAD.empty()
    silence = Silence.of(fleet)
    work = partial(_query_shard, trace, fleet.start_s, fleet.end_s)
    shards = _shards(fleet, silence, trace.stored.shards)
    profiles, totals = zip(*parallel_map(work, shards, "Shards", threads=True), strict=True)
    with open_session(**_CONFIG) as session:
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


def _shards(fleet: Fleet, silence: Silence, count: int) -> list[_Shard]:
    names = fleet.attributes["workload"]
    filled = silence.filled.segments
    source = fleet.segments.step_at(filled.offset)
    gaps, source = filled[source != filled.start], source[source != filled.start]
    fills = {
        "workload": names.gather(gaps.row),
        "time_us": (fleet.start_s + gaps.start * fleet.step_s) * _US,
        "source_us": (fleet.start_s + source * fleet.step_s) * _US,
        "length_us": gaps.length * fleet.step_s * _US,
        "held": gaps.held,
    }
    frames = (
        fleet.attributes.select("workload", *REQUESTS),
        fleet.changes.select("workload", *REQUESTS, time_us=pl.col("time_s") * _US),
        pl.DataFrame(fills),
    )
    numbers = np.array([shard_of(name, count) for name in fleet.names])
    shard = pl.col("workload").replace_strict(names, numbers)
    parts = [
        frame.with_columns(shard=shard).partition_by("shard", as_dict=True, include_key=False)
        for frame in frames
    ]
    return [
        _Shard(*key, *(part.get(key, f.clear()) for part, f in zip(parts, frames, strict=True)))
        for key in sorted(parts[0])
    ]


def _query_shard(
    trace: Trace, start_s: int, end_s: int, shard: _Shard
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The shard's profiles, and its totals in each step."""
    files = scan(
        trace.home.locate(file)
        for file in trace.files(READINGS)
        if file.shard == shard.number and file.chunk >= start_s // CHUNK_S
    )
    days = (end_s - start_s) // DAY
    # Where readings stop stating a request, the last one holds. Looking that up sorts them.
    requests = shard.requests.with_columns(pl.col(REQUESTS).forward_fill().over("workload"))
    lapses = not requests.equals(shard.requests)
    fill_in = partial(
        _fill_in,
        resources=trace.info.resources,
        start_us=start_s * _US,
        end_us=end_s * _US,
        step_us=(trace.info.step_s or 0) * _US,
        day_us=DAY * _US,
        trend_days=days if days >= MIN_TREND_DAYS else 0,
        idle_fraction=IDLE_FRACTION,
        requests="requests" if lapses else "readings",
        join_requests="ASOF LEFT JOIN requests USING (workload, time_us)" if lapses else "",
    )
    with TemporaryDirectory() as spill, open_session(temp_directory=spill, **_CONFIG) as session:
        stored = session.sql(files).columns
        amounts = (column.name for column in READINGS.columns if column.kind == "float")
        sources = {name: name if name in stored else "NULL::DOUBLE" for name in amounts}
        if GPU.peak not in stored:  # format 1 kept only the mean
            sources[GPU.peak] = sources[GPU.name]
        columns = ", ".join(f"{source} AS {name}" for name, source in sources.items())
        session.execute(fill_in(_READINGS, files=files, columns=columns))
        session.register("workloads", shard.workloads.with_row_index("id"))
        session.register("requests", requests)
        session.register("fills", shard.fills)
        return session.sql(fill_in(_PROFILES)).pl(), session.sql(fill_in(_STEP_TOTALS)).pl()


def _fill_in(query: str, resources: Sequence[str], **values: object) -> str:
    def for_each(part: re.Match[str]) -> str:
        return ", ".join(part[1].format(r=RESOURCES[name], **values) for name in resources)

    return re.sub("<<(.*?)>>", for_each, query, flags=re.DOTALL).format(**values)
