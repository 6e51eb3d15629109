"""Who was on the hosts after an origin, for how long, and what was known of them on arrival."""

import numpy as np
import polars as pl

from slackwater.core.aggregates import mean_use
from slackwater.core.fleet import Fleet
from slackwater.core.kubernetes import pod_of
from slackwater.placement.pack.kernel import NOWHERE
from slackwater.placement.pack.problem import Problem
from slackwater.predictors.demand.demand import PLACEHOLDER
from slackwater.predictors.demand.sizes import cpu_column, gpus_held, split_over_hosts

_JOB = ("name", "share", "row", "submitted_s", "run_s", "cpu", "cpu_request", "memory", "gpu")


def stays_in(problem: Problem, future: Fleet) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The stays in order of arrival, and the pairs of a `stay` and a `workload` of the future.

    A stay is a pod's, or that of one host's `share` of a job. `row` is the problem's, or NOWHERE
    for a newcomer, and one that is `fluid` takes free cores on any hosts. Left out are the
    workloads that fit no host, and in a closed plan the newcomers.
    """
    first, stop = future.spans()
    asked = future.changes.group_by("workload").agg(
        pl.col("cpu_request", "memory_request").drop_nulls().first()
    )
    seen = (
        future.attributes.select("workload")
        .join(asked, "workload", "left", maintain_order="left")
        .select(
            "cpu_request",
            "memory_request",
            workload=pl.int_range(pl.len()),
            name=pl.Series(map(pod_of, future.names), dtype=pl.String),
            stated=future.stated,
            cpu_mean=mean_use(future, cpu_column(future)),
            gpu=gpus_held(future, problem.spec),
            first=first,
            stop=stop,
        )
        .filter(pl.col("stop") > 0)
    )
    requests = (pl.when(pl.col(n).count() > 0).then(pl.sum(n)) for n in asked.columns[1:])
    pods = seen.group_by("name", maintain_order=True).agg(
        *requests,
        pl.sum("cpu_mean", "gpu"),
        pl.min("first"),
        pl.max("stop"),
        pl.col("stated").all(),
    )
    parts = [_known(problem, pods)]
    if problem.spec.arrivals:
        unknown = pods.join(parts[0], "name", "anti", maintain_order="left")
        parts.append(
            _newcomers(problem, unknown.filter(~pl.col("name").is_in([*problem.unplaced])))
        )
    timed = (
        part.with_columns(
            submitted_s=future.start_s + pl.col("first") * future.step_s,
            run_s=(pl.col("stop") - pl.col("first")) * future.step_s,
        ).select(*_JOB, "stated", "fluid")
        for part in parts
    )
    allowed = {name: "|".join(sorted(labels)) for name, labels in problem.spec.allowed.items()}
    stays = pl.concat(timed, how="vertical_relaxed").sort("submitted_s", maintain_order=True)
    stays = stays.with_columns(
        allowed=pl.col("name").replace_strict(allowed, default=None, return_dtype=pl.String)
    )
    members = stays.select("name").with_row_index("stay").join(seen, "name", maintain_order="left")
    return stays, members.select("stay", "workload")


def _known(problem: Problem, pods: pl.DataFrame) -> pl.DataFrame:
    """A known workload keeps its place from the origin until it is last seen."""
    need = problem.need(by_request=False)
    rows = problem.demand.sizes.select(
        "name",
        "share",
        "role",
        "stated",
        "cpu_request",
        row=pl.int_range(pl.len()),
        cpu="cpu_mean",
        memory=need[:, 0],
        gpu=need[:, 1],
        fluid=False,
    ).filter(pl.col("role") != PLACEHOLDER)
    return rows.join(pods.select("name", "stop", first=0), "name", maintain_order="left")


def _newcomers(problem: Problem, pods: pl.DataFrame) -> pl.DataFrame:
    """Each is expected to use as much of its request as earlier ones did, or else to be like them.

    Only for a table's workload is the size itself given.
    """
    demand, spec = problem.demand, problem.spec
    expected = pl.coalesce(pl.col("cpu_request") * demand.newcomer.used_share, demand.newcomer.cpu)
    sized = pods.with_columns(
        cpu_mean=pl.when("stated").then("cpu_mean").otherwise(expected),
        memory_request=pl.col("memory_request").fill_null(np.median(demand.memory(False))),
        own_cpu_request=0.0,
        memory_peak=0.0,
    )
    # A batch scheduler gives a wide job that names no count of nodes whichever cores are free.
    wide = pl.col("cpu_mean") > problem.cpu.max()
    fluid = pl.col("stated") & wide & ~pl.col("name").is_in([*spec.nodes]) & (pl.col("gpu") == 0)
    sized = sized.with_columns(fluid=fluid)
    whole = sized.filter("fluid").with_columns(share=1.0, memory_request=0.0)
    pieces = pl.concat(
        [split_over_hosts(sized.filter(~pl.col("fluid")), spec), whole], how="diagonal_relaxed"
    )
    pieces = pieces.with_columns(row=NOWHERE, cpu="cpu_mean", memory="memory_request")
    return pieces.filter(_fit_some_host(problem, pieces))


def _fit_some_host(problem: Problem, pieces: pl.DataFrame) -> np.ndarray:
    labelled = problem.spec.labelled(pieces["name"].to_list())
    fits = pieces.select("memory", "gpu").to_numpy()[:, None] <= problem.room[:, :2]
    return (labelled & fits.all(axis=2)).any(axis=1)
