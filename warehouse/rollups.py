"""Hourly means and peaks over the whole history: of the fleet, of tenants and of workloads.

Rows have a `series`, which is empty for the whole fleet. With steps of over an hour, there is a
row for each step. The fleets given here need no values.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.core.parallel import parallel_map
from slackwater.core.resources import CPU, RESOURCES
from slackwater.core.silence import Silence
from slackwater.core.units import HOUR
from slackwater.warehouse.catalog import scan
from slackwater.warehouse.shard_queries import US, Shard, fill_in, shards_of, spilling_session
from slackwater.warehouse.trace import Trace

T = TypeVar("T")

_TENANT_STEPS = """
SELECT tenant AS series, time_us, <<sum({r.name} * cover) AS {r.name},
    sum(counted.{r.request} * cover) AS {r.request}>>
FROM counted JOIN workloads USING (workload) GROUP BY ALL
"""

# A total's peak is that of its steps' means, since workloads do not peak in the same second.
_TOTALS = """(
    SELECT *, 1 AS cover, <<{r.name} AS {r.peak}>> FROM (
        SELECT {series} AS series, time_us,
            <<sum({r.name}) AS {r.name}, sum({r.request}) AS {r.request}>>
        FROM parts {where} GROUP BY ALL
    )
)"""

# A step without a row had no demand, so means are over all of the hour's steps in the window.
_HOURS = """
FROM (
    SELECT series, make_timestamptz(hour_us) AS time, unnest([<<struct_pack(
        resource := '{r.name}', mean := sum({r.name} * cover) / steps, peak := max({r.peak}),
        requested := sum({r.request} * cover) / steps, requested_peak := max({r.request})
    )>>], max_depth := 2)
    FROM (
        SELECT *, floor(time_us / {tick_us})::BIGINT * {tick_us} AS hour_us,
            ceil(least(hour_us + {tick_us}, {end_us}) / {step_us})
                - ceil(greatest(hour_us, {first_us}) / {step_us}) AS steps
        FROM {source}
    ) GROUP BY series, hour_us, steps
) WHERE mean IS NOT NULL OR requested > 0
"""


def total_rollups(trace: Trace, read: Fleet | None, stated: Fleet) -> pl.DataFrame:
    """The fleet's and each tenant's. `stated` has the workloads without readings, on one grid."""
    with TemporaryDirectory() as folder, spilling_session() as session:
        shards = shards_of(trace, read, Silence.of(read)) if read else []
        parts = chain(
            parallel_map(_tenant_steps, shards, "Shards", threads=True), _stated_steps(stated)
        )
        for number, part in enumerate(parts):
            part.write_parquet(f"{folder}/{number:06}.parquet")
        if not (files := sorted(Path(folder).iterdir())):
            raise NotApplicable("no workload used or requested anything")
        session.execute(f"CREATE VIEW parts AS {scan(files)}")
        first = min(fleet.spans()[0].min() for fleet in (read, stated) if fleet)
        grid = _grid(stated, first) | {"end_us": stated.end_s * US, "step_us": stated.step_s * US}
        levels = {"NULL::VARCHAR": "", "series": "WHERE series <> ''"}
        sources = (fill_in(_TOTALS, list(RESOURCES), series=s, where=w) for s, w in levels.items())
        queries = (fill_in(_HOURS, list(RESOURCES), source=source, **grid) for source in sources)
        hours = pl.concat(session.sql(query).pl() for query in queries)
    return _in_utc(hours).sort("series", "resource", "time")


def map_workload_rollups(trace: Trace, fleet: Fleet, work: Callable[[pl.DataFrame], T]) -> list[T]:
    """`work`'s answer for the rollups of each shard's workloads."""
    answer = partial(_of_workloads, work, _grid(fleet, fleet.spans()[0].min()))
    shards = shards_of(trace, fleet, Silence.of(fleet))
    return list(parallel_map(answer, shards, "Shards", threads=True))


def _tenant_steps(shard: Shard) -> pl.DataFrame:
    with shard.queries(list(RESOURCES)) as query:
        return query(_TENANT_STEPS).pl()


def _of_workloads(work: Callable[[pl.DataFrame], T], grid: dict[str, int], shard: Shard) -> T:
    with shard.queries(shard.trace.info.resources) as query:
        hours = query(_HOURS, source="(SELECT *, workload AS series FROM counted)", **grid).pl()
    return work(_in_utc(hours))


def _grid(fleet: Fleet, first_step: int) -> dict[str, int]:
    first_s = fleet.start_s + int(first_step) * fleet.step_s
    return {"tick_us": max(HOUR, fleet.step_s) * US, "first_us": first_s * US}


def _in_utc(hours: pl.DataFrame) -> pl.DataFrame:
    return hours.with_columns(pl.col("time").dt.convert_time_zone("UTC"))


def _stated_steps(fleet: Fleet, batch: int = 32) -> Iterator[pl.DataFrame]:
    """Each tenant's totals in each step, from the moments at which its workloads came and went.

    They use what they request, unless their mean CPU use is stated.
    """
    if not len(fleet):
        return
    runs, amounts = fleet.segments, [n for r in RESOURCES.values() for n in (r.name, r.request)]
    sizes = fleet.attributes[runs.row].select(
        *(pl.col(r.request) for r in RESOURCES.values()),
        *(pl.col(r.request).alias(r.name) for r in RESOURCES.values() if r is not CPU),
        cpu=pl.Series(fleet.values["cpu"][runs.offset], dtype=pl.Float64, nan_to_null=True),
        series="tenant",
        cover=1.0 if fleet.cover is None else fleet.cover[runs.offset],
    )
    events = pl.concat(
        sizes.select("series", pl.col(amounts).fill_null(0) * pl.col("cover") * sign, step=steps)
        for sign, steps in ((1, runs.start), (-1, runs.stop))
    )
    totals = events.group_by("series", "step", maintain_order=True).sum().sort("series", "step")
    total = pl.col(amounts).cum_sum().over("series")
    totals = totals.with_columns(
        # What is left of a sum when all have gone is rounding.
        pl.when(total > 1e-9 * pl.col(amounts).abs().max()).then(total),
        stop=pl.col("step").shift(-1).over("series"),
        batch=pl.col("series").rle_id() // batch,
    )
    for part in totals.filter(pl.any_horizontal(pl.col(amounts) > 0)).partition_by("batch"):
        steps = part.select("series", *amounts, step=pl.int_ranges("step", "stop")).explode("step")
        time_us = (fleet.start_s + pl.col("step") * fleet.step_s) * US
        yield steps.drop_nulls("step").select("series", *amounts, time_us=time_us)
