"""From the `workloads` table to the jobs of a scenario."""

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.times import seconds
from slackwater.core.units import format_share
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.job import CPU, GPU
from slackwater.placement.cluster.state import ROUNDING, components_in

MAX_MISFITS = 0.1
# Kept beside the engine's columns: what the predictor is told, at submission and at the end.
FACTS = ("owner", "deployment", "nodes", "cpu_request", "memory_request", "gpu_request")


def jobs_from(workloads: pl.DataFrame, start_s: float, end_s: float, pooled: bool) -> pl.DataFrame:
    """The jobs that had not ended at `start_s`, in order. Those already there arrive then.

    A job that was still running at `end_s` runs for as long as it was seen to. On a `pooled`
    machine a job's nodes are one piece. A job that was held arrives when it became eligible.
    """
    started_s = seconds("started")
    eligible_s = seconds("eligible").clip(upper_bound=started_s)
    submitted_s = pl.max_horizontal(seconds("submitted"), eligible_s)
    ended_s = seconds("ended").fill_null(end_s)
    age_s = (start_s - started_s).clip(0)
    nodes = pl.col("nodes").fill_null(1).clip(1)
    in_components = pl.col("core").is_not_null() | (pl.col("elastic").fill_null(0) > 0)
    pieces = 1 if pooled else nodes
    core = pl.when(in_components).then(pl.col("core").fill_null(1).clip(1)).otherwise(pieces)
    elastic = pl.col("elastic").fill_null(0).clip(0)
    size = core + elastic
    present = workloads.filter((ended_s > start_s) | (submitted_s >= start_s))
    return present.sort(age_s == 0, submitted_s, maintain_order=True).select(
        *("workload", "tenant", "name", "category", "allowed", "target", "cpu_mean", "cpu_p95"),
        *FACTS,
        "qos",
        "account",
        submitted_s=submitted_s.clip(start_s),
        recorded_s=started_s + age_s,
        recorded_wait_s=(started_s - submitted_s).clip(0),
        age_s=age_s,
        carried_over=submitted_s < start_s,
        run_s=(ended_s - started_s - age_s).clip(0),
        time_limit_s=(pl.col("time_limit_s") - age_s).clip(1),
        core=core,
        elastic=elastic,
        spread=~in_components & (core > 1),
        cpu=pl.coalesce("cpu_request", pl.max_horizontal(nodes, size)) / size,
        cpu_use=pl.col("cpu_mean") / size,
        memory=pl.col("memory_request").fill_null(0) / size,
        gpu=pl.col("gpu_request").fill_null(0) / size,
        service=False,
    )


def as_gangs(jobs: pl.DataFrame, hosts: Hosts) -> pl.DataFrame:
    """Split over the fewest hosts each job that no host can hold, if it does not state its nodes.

    A VM or a pod cannot span hosts, so it takes too many GPUs or a time limit to mark such a job.
    """
    texts, needs = jobs["allowed"].fill_null(""), []
    for name, resource in (("cpu", CPU), ("gpu", GPU)):
        most = {t: hosts.capacity[hosts.mask(t), resource].max(initial=0) for t in texts.unique()}
        largest = pl.lit(texts.replace_strict(most, return_dtype=pl.Float64).cast(pl.Float64))
        needs.append(pl.when(largest > 0).then((pl.col(name) / largest / ROUNDING).ceil()))
    whole = pl.col("nodes").is_null() & (pl.col("core") + pl.col("elastic") == 1)
    batch = (needs[-1] > 1) | pl.col("time_limit_s").is_not_null()
    pieces = pl.when(whole, batch, len(hosts) > 1).then(pl.max_horizontal(1, *needs)).otherwise(1)
    jobs = jobs.with_columns(pieces=pieces.cast(pl.Int64))
    jobs = jobs.with_columns(
        pl.col("cpu", "cpu_use", "memory", "gpu") / pl.col("pieces"),
        core=pl.col("core") * pl.col("pieces"),
        spread=pl.col("spread") | (pl.col("pieces") > 1),
    )
    gpu = pl.col("gpu")  # each host of a gang gives whole devices
    return jobs.with_columns(gpu=pl.when(gpu > 1).then((gpu / ROUNDING).ceil()).otherwise(gpu))


def that_fit(jobs: pl.DataFrame, hosts: Hosts) -> pl.DataFrame:
    """Without the jobs that do not fit on the empty cluster, which would block a queue for ever.

    A job with more elastic components than fit gets fewer, and runs for longer in proportion.
    """
    room = pl.Series(_room(jobs, hosts)).clip(0, 1e15).cast(pl.Int64)
    size = pl.col("core") + pl.col("elastic")
    misfits = jobs.filter(room < pl.col("core"))
    work = (pl.col("cpu") * size * pl.col("run_s")).sum()
    share = max(
        len(misfits) / max(len(jobs), 1),
        misfits.select(work).item() / (jobs.select(work).item() or 1),
    )
    if share > MAX_MISFITS:
        raise InputError(
            f"{format_share(share)} of the work fits nowhere, even with every host empty: "
            f"{_needs(misfits.row(0, named=True))}; give larger hosts with --host, or more of them"
        )
    kept = pl.min_horizontal(size, room)
    stretched = pl.col("run_s", "time_limit_s") * size / kept
    return jobs.with_columns(stretched, elastic=kept - pl.col("core")).filter(room >= jobs["core"])


def _room(jobs: pl.DataFrame, hosts: Hosts) -> np.ndarray:
    """How many components of each job the empty cluster holds."""
    gpu = pl.col("gpu")
    devices = pl.when(gpu < 1).then(1 / (1 / gpu + 1e-9).floor()).otherwise(gpu.ceil())
    shapes = jobs.select("allowed", "spread", "cpu", "memory", gpu=devices)
    rooms = {}
    for (allowed,), group in shapes.unique().group_by("allowed"):
        types, counts = np.unique(hosts.capacity[hosts.mask(allowed)], axis=0, return_counts=True)
        for shape in group.iter_rows():
            each = components_in(types, np.array([*shape[2:], 1]))
            rooms[shape] = float(np.minimum(each, 1 if shape[1] else np.inf) @ counts)
    return np.fromiter(map(rooms.get, shapes.iter_rows()), float, len(jobs))


def _needs(job: dict) -> str:
    amounts = [f"{name}={job[name]:g}" for name in ("cpu", "memory", "gpu") if job[name]]
    where = f" on hosts labelled {job['allowed']!r}" if job["allowed"] else ""
    return f"{job['workload']!r} needs {job['core']} x {','.join(amounts)}{where}"
