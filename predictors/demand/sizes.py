"""What each workload takes of a host. Kubernetes places pods, so their containers are summed."""

from dataclasses import replace

import numpy as np
import polars as pl

from slackwater.core.aggregates import highest, mean_use
from slackwater.core.fleet import TOO_NEW_S, Fleet
from slackwater.core.kubernetes import INIT, SIDECAR, parse_container, pod_of
from slackwater.core.numerics import or_else
from slackwater.core.resources import DIVISIBLE, GPU
from slackwater.core.silence import Silence
from slackwater.predictors.demand import sizing
from slackwater.predictors.demand.spec import DemandSpec

# Columns that add up, over a pod's containers or over the hosts that a job spans.
AMOUNTS = ("cpu_mean", "cpu_request", "own_cpu_request", "memory_request", "memory_peak", "gpu")
MAX_PARTS = 32  # of a job, unless it takes more hosts than that


def cpu_column(fleet: Fleet) -> str:
    return sizing.usage_column("cpu", fleet.step_s)


def with_kills_as_demand(fleet: Fleet) -> Fleet:
    """Without its `oom` column: a workload killed for lack of memory wanted at least its limit."""
    values = {name: flat for name, flat in fleet.values.items() if name != "oom"}
    if "memory_max" in fleet and (rows := highest(fleet, "oom") > 0).any():
        killed, peaks = fleet.take(rows), fleet.values["memory_max"].copy()
        wanted = np.where(killed["oom"] > 0, killed.by_step("memory_limit"), np.nan)
        for row, steps, offsets in killed.segments.pieces():
            peaks[offsets] = np.fmax(peaks[offsets], wanted[row, steps])
        values["memory_max"] = peaks
    return replace(fleet, values=values)


def gpus_held(fleet: Fleet, spec: DemandSpec) -> np.ndarray:
    """Each workload's request, or else as many whole devices as it has used."""
    held = fleet.request(GPU.name)
    if spec.gpus:
        pods = pl.DataFrame({"pod": map(pod_of, fleet.names)}, {"pod": pl.String})
        asked = pl.col("pod").replace_strict(dict(spec.gpus), default=None, return_dtype=pl.Float64)
        unstated = pl.lit(pl.Series(np.isnan(held))).all().over("pod")
        share = pl.when(unstated).then(asked / pl.len().over("pod"))
        held = or_else(held, pods.select(share).to_series().to_numpy())
    return np.nan_to_num(or_else(held, np.ceil(highest(fleet, GPU.peak))))


def workload_sizes(silence: Silence, spec: DemandSpec) -> pl.DataFrame:
    """A row for each workload of the fleet. `pod` numbers the pods, and `name` is the pod's.

    The requests are those that the question puts in place of a workload's own, if it does.
    """
    fleet, (first, stop) = silence.filled, silence.lives
    requests = {resource: fleet.request(resource).copy() for resource in DIVISIBLE}
    if spec.requests and (read := ~fleet.stated).any():
        for resource, given in spec.requests(fleet.take(read)).items():
            requests[resource][read] = or_else(given, requests[resource][read])
    sizes = fleet.attributes.select(
        "owner",
        "host",
        "tenant",
        "container_type",
        *(f"init_{resource}_request" for resource in DIVISIBLE),
        name=pl.Series(map(pod_of, fleet.names), dtype=pl.String),
        own_cpu_request="cpu_request",
        cpu_request=requests["cpu"],
        memory_request=requests["memory"],
        cpu_mean=mean_use(fleet, cpu_column(fleet)),
        memory_peak=highest(fleet, "memory_max"),
        gpu=gpus_held(fleet, spec),
        stated=fleet.stated,
        too_new=((stop - first) * fleet.step_s < TOO_NEW_S) & ~fleet.stated,
    ).fill_nan(None)
    # An init container has ended before the others start; `pod_sizes` allows for its request.
    lasting = pl.col("container_type").ne_missing(INIT)
    sizes = sizes.with_columns(
        pl.when(lasting).then(pl.col("^(own_)?(cpu|memory)_request$", "memory_peak")),
        gpu=pl.col("gpu") * lasting,
    )
    name = pl.col("name")
    return sizes.with_columns(
        pl.col("cpu_request", "memory_request").replace(0, None),
        pod=name.cast(pl.Enum(sizes["name"].unique(maintain_order=True))).to_physical().cast(int),
        slots=1 / pl.len().over("name"),
        container=name != pl.Series(fleet.names.tolist(), dtype=pl.String),
    )


def pod_sizes(sizes: pl.DataFrame, fleet: Fleet) -> pl.DataFrame:
    """A row for each pod, in order of its number. Its owner is its controller.

    As for the scheduler, it requests what it runs with or what it starts with, whichever is more.
    """
    if not sizes["container"].any():
        return sizes.select("name", "owner", "host", "tenant", "stated", "too_new", *AMOUNTS)
    owners = [
        str(container.controller) if (container := parse_container(name)) else owner
        for name, owner in zip(fleet.names, sizes["owner"], strict=True)
    ]
    pods = sizes.with_columns(owner=pl.Series(owners, dtype=pl.String)).group_by("pod")
    summed: dict[str, pl.Expr] = {
        name: pl.when(pl.col(name).count() > 0).then(pl.sum(name)) for name in AMOUNTS
    }
    for name in (f"{resource}_request" for resource in DIVISIBLE):
        sidecars = pl.col(name).filter(pl.col("container_type") == SIDECAR).sum()
        summed[name] = pl.max_horizontal(summed[name], pl.max(f"init_{name}") + sidecars)
    described = pl.first("name", "owner", "host", "tenant"), pl.col("stated", "too_new").all()
    return pods.agg(*described, **summed).sort("pod").drop("pod")


def memory_to_reserve(sizes: pl.DataFrame, held: bool) -> np.ndarray:
    """One that is too new to learn from keeps at least its request."""
    request = sizes["memory_request"].to_numpy()
    size = sizing.memory_size(sizes["memory_peak"].to_numpy(), request, held)
    return np.nan_to_num(np.where(sizes["too_new"], np.fmax(size, request), size))


def split_over_hosts(sizes: pl.DataFrame, spec: DemandSpec) -> pl.DataFrame:
    """A row for each part of a job that a table states, with its `share` of the job.

    It has a part for each of its nodes. If those are unknown, very many or larger than a host, it
    fills whole hosts and a part of one more. A job on one node is never split.
    """
    most = {
        "cpu_mean": max(kind.cpu for kind in spec.types),
        "memory_request": max(kind.memory or np.inf for kind in spec.types),
        "gpu": max(kind.gpu for kind in spec.types) or np.inf,
    }
    if spec.by_request:
        most["cpu_request"] = most["cpu_mean"]
    nodes = pl.col("name").replace_strict(dict(spec.nodes), default=None, return_dtype=pl.Int64)
    filled = (pl.col(name) / room for name, room in most.items())
    hosts = pl.max_horizontal(1, nodes.clip(upper_bound=MAX_PARTS), *filled)
    divisible = pl.col("stated") & nodes.ne_missing(1)
    sizes = sizes.with_columns(hosts=pl.when(divisible).then(hosts).otherwise(1))
    pieces = sizes.with_columns(
        piece=pl.int_ranges((pl.col("hosts") - 1e-6).ceil().cast(pl.Int64))
    ).explode("piece")
    share = (pl.col("hosts") - pl.col("piece")).clip(0, 1) / pl.col("hosts")
    # Rounding must not make a host's worth a little more than a host.
    amounts = (pl.col(AMOUNTS) * share).round_sig_figs(12)
    capped = (pl.col(name).clip(upper_bound=room) for name, room in most.items())
    pieces = pieces.with_columns(amounts, share=share)
    return pieces.with_columns(
        pl.when(pl.col("hosts") > 1).then(cap).otherwise(name).alias(name)
        for name, cap in zip(most, capped, strict=True)
    ).drop("hosts", "piece")
