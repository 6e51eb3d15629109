"""DuckDB sessions over one shard of the readings, so that aggregates need not fit in memory.

The window, the requests and the gaps to fill come from a fleet without values, so that each is
decided in one place. In a query, a part between << and >> is repeated for each resource `r`, so
that one scan serves them all.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.resources import GPU, REQUESTS, RESOURCES
from slackwater.core.silence import Silence
from slackwater.core.tables.inputs import READINGS
from slackwater.warehouse.catalog import open_session, scan
from slackwater.warehouse.trace import CHUNK_S, Trace, shard_of

US = 1_000_000
# One thread adds in one order, so the same readings always give the same last digits. Joins run as
# written, with the small side on the right; DuckDB would otherwise build a hash table of readings.
_CONFIG = {"threads": 1, "disabled_optimizers": "join_order,build_side_probe_side"}

_READINGS = """
CREATE VIEW readings AS
SELECT workload, epoch_us(time) AS time_us, {columns}
FROM ({files}) WHERE time >= make_timestamptz({start_us}) AND time < make_timestamptz({end_us})
"""

# A row of `fills` repeats one reading over a gap if it is `held`, and otherwise copies a stretch.
_COUNTED = """
CREATE VIEW counted AS
WITH sources AS (
    SELECT workload, time_us - source_us AS lag_us, if(held, length_us, 1) AS lasts_us,
        <<{r.request}>>, source_us + unnest(range(0, if(held, 1, length_us), {step_us})) AS time_us
    FROM (FROM fills ASOF LEFT JOIN requests USING (workload, time_us))
)
SELECT *, least(covered_s * 1e6 / {step_us}, 1) AS cover FROM (
    SELECT workload, time_us, covered_s, <<{r.name}, {r.peak}, {requests}.{r.request}>>
    FROM readings {join_requests}
    UNION ALL
    SELECT workload, time_us + lag_us + unnest(range(0, lasts_us, {step_us})), covered_s,
        <<{r.name}, {r.peak}, sources.{r.request}>>
    FROM readings JOIN sources USING (workload, time_us)
)
"""


@dataclass(frozen=True)
class Shard:
    """The workloads that are stored together: their attributes, their requests' log, their gaps."""

    trace: Trace
    number: int
    start_s: int
    end_s: int
    workloads: pl.DataFrame
    requests: pl.DataFrame
    fills: pl.DataFrame

    @contextmanager
    def queries(self, resources: Sequence[str]) -> Iterator[Callable[..., duckdb.DuckDBPyRelation]]:
        """Runs queries on `workloads`, `readings` and `counted`, which has the gaps filled."""
        trace = self.trace
        files = scan(
            trace.home.locate(file)
            for file in trace.files(READINGS)
            if file.shard == self.number and file.chunk >= self.start_s // CHUNK_S
        )
        # Where readings stop stating a request, the last one holds. Looking that up sorts them.
        requests = self.requests.with_columns(pl.col(REQUESTS).forward_fill().over("workload"))
        lapses = not requests.equals(self.requests)
        known = {
            "start_us": self.start_s * US,
            "end_us": self.end_s * US,
            "step_us": (trace.info.step_s or 0) * US,
            "requests": "requests" if lapses else "readings",
            "join_requests": "ASOF LEFT JOIN requests USING (workload, time_us)" * lapses,
        }
        with spilling_session() as session:

            def query(text: str, **values: object) -> duckdb.DuckDBPyRelation:
                return session.sql(fill_in(text, resources, **known, **values))

            stored = session.sql(files).columns
            amounts = (column.name for column in READINGS.columns if column.kind == "float")
            sources = {name: name if name in stored else "NULL::DOUBLE" for name in amounts}
            if GPU.peak not in stored:  # format 1 kept only the mean
                sources[GPU.peak] = sources[GPU.name]
            columns = ", ".join(f"{source} AS {name}" for name, source in sources.items())
            session.register("workloads", self.workloads.with_row_index("id"))
            session.register("requests", requests)
            session.register("fills", self.fills)
            query(_READINGS, files=files, columns=columns)
            query(_COUNTED)
            yield query


@contextmanager
def spilling_session() -> Iterator[duckdb.DuckDBPyConnection]:
    with TemporaryDirectory() as spill, open_session(temp_directory=spill, **_CONFIG) as session:
        yield session


def fill_in(query: str, resources: Sequence[str], **values: object) -> str:
    def for_each(part: re.Match[str]) -> str:
        return ", ".join(part[1].format(r=RESOURCES[name], **values) for name in resources)

    return re.sub("<<(.*?)>>", for_each, query, flags=re.DOTALL).format(**values)


def shards_of(trace: Trace, fleet: Fleet, silence: Silence) -> list[Shard]:
    names = fleet.attributes["workload"]
    filled = silence.filled.segments
    source = fleet.segments.step_at(filled.offset)
    gaps, source = filled[source != filled.start], source[source != filled.start]
    fills = {
        "workload": names.gather(gaps.row),
        "time_us": (fleet.start_s + gaps.start * fleet.step_s) * US,
        "source_us": (fleet.start_s + source * fleet.step_s) * US,
        "length_us": gaps.length * fleet.step_s * US,
        "held": gaps.held,
    }
    frames = (
        fleet.attributes.select("workload", "tenant", *REQUESTS),
        fleet.changes.select("workload", *REQUESTS, time_us=pl.col("time_s") * US),
        pl.DataFrame(fills),
    )
    numbers = np.array([shard_of(name, trace.stored.shards) for name in fleet.names])
    shard = pl.col("workload").replace_strict(names, numbers)
    parts = [
        frame.with_columns(shard=shard).partition_by("shard", as_dict=True, include_key=False)
        for frame in frames
    ]
    return [
        Shard(
            trace,
            key[0],
            fleet.start_s,
            fleet.end_s,
            *(part.get(key, frame.clear()) for part, frame in zip(parts, frames, strict=True)),
        )
        for key in sorted(parts[0])
    ]
