"""Which stated rows are one run of a job, and what each run is called.

Rows are one run if they have the same id, tenant and submission, and do not disagree on when it
ran. So a later dump completes a run, while a reused id or an array's tasks are runs of their own.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from slackwater.core.tables.inputs import WORKLOADS
from slackwater.warehouse.ingest.conflicts import require_agreement
from slackwater.warehouse.ingest.layers import Changes, Layers, first_of_each
from slackwater.warehouse.ingest.ledger import Origins

_ID, _SUBMITTED, _STARTED, _ENDED = map(pl.col, ("workload", "submitted", "started", "ended"))
_STAMP = _SUBMITTED.dt.strftime("@%Y-%m-%dT%H:%M:%S")
# Rows without an id go by their name, if they have one.
_JOB = ["workload", "alias", "tenant", "submitted"]
_PENDING, _RUNNING, _FINISHED = range(3)


@dataclass(frozen=True)
class Runs:
    """A row for each run, and how many runs share an id.

    A run that is one row as it was stated keeps its `origin`. `stated` has the rows of the others.
    """

    rows: pl.DataFrame
    stated: pl.DataFrame
    changes: Changes
    repeated: int = 0


def plain_ids(stated: pl.DataFrame) -> pl.DataFrame:
    """Without the suffix that tells an id's runs apart, as in rows that were exported."""
    if not stated["workload"].str.contains("@", literal=True).any():
        return stated
    numbered = _ID.str.replace(r"(@[\d:T-]{19})#\d+$", "$1")
    plain = pl.when(numbered.str.ends_with(_STAMP)).then(numbered.str.strip_suffix(_STAMP))
    return stated.with_columns(workload=plain.fill_null(_ID))


def repeated_ids(ids: pl.Series) -> np.ndarray:
    """Whether each row's id is missing, or another row's too."""
    if not ids.has_nulls() and ids.n_unique() == len(ids):
        return np.zeros(len(ids), bool)
    return (ids.is_duplicated() | ids.is_null()).to_numpy()


def find_runs(stated: pl.DataFrame, ids: pl.Series, shared: np.ndarray, origins: Origins) -> Runs:
    """`ids` are the rows' names, with tenants where needed; `shared` is their `repeated_ids`."""
    altered = (ids.ne_missing(stated["workload"]) | stated["submitted"].is_null()).to_numpy()
    rows = stated.with_columns(workload=ids)
    runs = rows.with_columns(pl.when(pl.Series(~altered)).then(pl.col("origin")))
    if not shared.any():
        return Runs(runs, stated.filter(altered), Changes())
    alone, columns = runs.filter(~shared), WORKLOADS.schema.names()
    marked = rows.with_columns(strict=origins.is_strict(rows)).with_row_index("row").filter(shared)
    marked = _numbered(_as_jobs(marked))
    live = _still_open(marked).sort("run", "progress", "row")

    names = [name for name in columns if name not in _JOB]
    new = origins.is_new(live)
    # A state that a run has left behind, such as `running`, is outgrown rather than replaced.
    stages = Layers(live, first_of_each(live, ["run", "progress"]))
    require_agreement(stages, names, origins, len(stated))
    within_stages = stages.changes(names, new)
    layers = Layers(live, first_of_each(live, ["run"]))
    # New rows were merged unless they add a run or correct one.
    old_runs = marked.filter(~origins.is_new(marked))["run"].n_unique()
    added = max(live["run"].n_unique() - old_runs, 0)
    corrections = np.count_nonzero(new & ~stages.first) - within_stages.merged
    merged = np.count_nonzero(origins.is_new(rows) & shared) - added - corrections

    needed = altered & ~shared
    needed[marked.filter("array")["row"]] = True
    needed[live["row"].filter(layers.worth_keeping(columns))] = True
    runs = _named(layers.top().select(columns))
    repeated = runs["workload"].str.contains("@", literal=True).sum()
    changes = Changes(max(int(merged), 0), within_stages.replaced)
    return Runs(
        pl.concat([alone, runs], how="diagonal"), stated.filter(needed), changes, int(repeated)
    )


def _as_jobs(rows: pl.DataFrame) -> pl.DataFrame:
    """Fill in what one row of a job leaves out of its key and another gives."""
    tenant = pl.col("tenant")
    only = pl.when(tenant.drop_nulls().n_unique() == 1).then(tenant.drop_nulls().first())
    identified = _ID.is_not_null()
    if rows["submitted"].has_nulls():
        known = pl.when(identified, _ENDED.is_not_null()).then(_SUBMITTED).min().over(_ID, _ENDED)
        rows = rows.with_columns(_SUBMITTED.fill_null(known))
    if 0 < rows["tenant"].null_count() < len(rows):
        known = pl.when(identified).then(only.over(_ID, _SUBMITTED))
        rows = rows.with_columns(tenant.fill_null(known))
    if rows["censored_start"].any():
        rows = _continued(rows)
    return rows.with_columns(
        alias=pl.when(~identified).then("name"),
        progress=pl.when(_ENDED.is_not_null())
        .then(_FINISHED)
        .when(_STARTED.is_not_null())
        .then(_RUNNING)
        .otherwise(_PENDING),
    )


def _continued(rows: pl.DataFrame) -> pl.DataFrame:
    """A run that was under way when one piece of a log began is the one left open before it."""
    rows = rows.sort(_ID, _SUBMITTED, "row")
    open_before = (_ID.shift() == _ID) & _ENDED.shift().is_null()
    goes_on = (pl.col("censored_start") & open_before).fill_null(False)
    run = (~goes_on).cum_sum()
    return rows.with_columns(
        pl.col("submitted", "censored_start").first().over(run),
        pl.when(_STARTED.is_not_null()).then(_STARTED.min().over(run)),
    ).sort("row")


def _numbered(rows: pl.DataFrame) -> pl.DataFrame:
    """Without a file's own repeats, and with each row's `run`."""
    # Published logs and Slurm give a run's id only once, so another row is a newer state of it.
    strict, progress = pl.col("strict"), pl.col("progress")
    whole = pl.struct(pl.exclude("row")).is_last_distinct()
    latest = pl.struct(*_JOB, "started", "origin", "progress").is_last_distinct()
    rows = rows.filter(_ID.is_null() | pl.when(strict).then(whole).otherwise(latest))
    rows = rows.with_columns(job=_groups(*_JOB))
    several = pl.struct("job", "origin", progress).is_duplicated()
    array = _ID.is_null() | (several.any() | (_STARTED.min() != _STARTED.max())).over("job")
    rows = rows.with_columns(array=array.fill_null(False))
    task = [pl.when("array").then(time).alias(f"task {time}") for time in ("started", "ended")]
    nth = pl.int_range(pl.len()).over("job", "origin", _STARTED, _ENDED)
    return rows.with_columns(nth=nth).with_columns(run=_groups("job", *task, "nth"))


def _groups(*key: str | pl.Expr) -> pl.Expr:
    """The same number for rows with the same key."""
    return pl.col("row").min().over(key)


def _still_open(rows: pl.DataFrame) -> pl.DataFrame:
    """Without the array tasks that another file shows further on."""
    if not (rows["array"] & (rows["progress"] != _FINISHED)).any():
        return rows
    progress, run = pl.col("progress"), pl.col("run")
    rows = rows.with_columns(begun=(progress > _PENDING).sum().over("job", "origin"))
    for stage, key in ((_RUNNING, ["job", "started"]), (_PENDING, ["job"])):
        further = progress > stage
        own = pl.col("begun") if stage == _PENDING else further.sum().over(*key, "origin")
        elsewhere = run.filter(further).n_unique().over(key).cast(pl.Int64) - own
        waiting = (progress == stage).sum().over(*key, "origin")
        rows = rows.remove("array", progress == stage, pl.col("nth") >= waiting - elsewhere)
    return rows


def _named(runs: pl.DataFrame) -> pl.DataFrame:
    """An id's latest run keeps it, and the earlier ones gain their time of submission."""
    order = ["workload", "submitted", "started", "ended"]
    runs = runs.sort(*order, pl.exclude(order))
    number = pl.int_range(1, pl.len() + 1)
    earlier = _ID.shift(-1) == _ID
    tied = pl.when(pl.len().over(_ID, _SUBMITTED) > 1).then(number.over(_ID, _SUBMITTED))
    dated = pl.concat_str(_ID, _STAMP, "#" + tied.cast(pl.String), ignore_nulls=True)
    dated = pl.when(_SUBMITTED.is_null() & tied.is_null()).then(_ID + "#1").otherwise(dated)
    name = pl.when(earlier).then(dated).otherwise(_ID)
    return runs.with_columns(workload=name.fill_null("#" + number.cast(pl.String)))
