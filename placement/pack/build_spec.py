"""From settings and a trace's tables to a question, with a note on whatever was assumed."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from slackwater.core.aggregates import highest
from slackwater.core.errors import InputError
from slackwater.core.fleet import Fleet
from slackwater.core.hosts import HostType, assumed_host, split_labels
from slackwater.core.kubernetes import pod_of
from slackwater.core.settings.plan import PlanSettings
from slackwater.core.silence import Silence
from slackwater.core.trace import TraceInfo
from slackwater.core.units import GIB
from slackwater.placement.pack.pools import Pools
from slackwater.placement.pack.spec import PlanSpec
from slackwater.predictors.demand.sizes import (
    cpu_column,
    memory_to_reserve,
    pod_sizes,
    workload_sizes,
)


def build_spec(
    settings: PlanSettings,
    info: TraceInfo,
    fleet: Fleet,
    hosts: pl.DataFrame,
    workloads: pl.DataFrame,
) -> tuple[PlanSpec, str]:
    """The question, and where its hosts come from: `given`, `table` or `assumed`."""
    known = workloads.filter(pl.col("workload").is_in(fleet.names.tolist()))
    known = known.filter(pl.any_horizontal(pl.col("allowed", "gpu_request", "nodes").is_not_null()))
    pods = known.with_columns(pod=pl.Series(map(pod_of, known["workload"]), dtype=pl.String))
    allowed = pods.select("pod", "allowed").drop_nulls().iter_rows()
    gpus = pods.filter(pl.col("gpu_request") > 0).group_by("pod").agg(pl.sum("gpu_request"))
    spec = PlanSpec(
        settings.host_types,
        settings.risk,
        settings.horizon,
        hosts=settings.hosts,
        policy=settings.policy,
        spare=settings.spare,
        moves=settings.moves,
        replicas_per_host=settings.replicas_per_host,
        memory_held=info.memory_kind == "held",
        allowed={name: split_labels(labels) for name, labels in allowed},
        gpus=dict(gpus.iter_rows()),
        nodes=dict(pods.select("pod", "nodes").drop_nulls().iter_rows()),
        arrivals=settings.arrivals,
    )
    if settings.host:
        _check_memory_given(spec, info.has_memory or bool((fleet.request("memory") > 0).any()))
        types, confined = Pools(hosts, fleet).on_given(spec.types)
        spec, source = replace(spec, types=types, allowed={**confined, **spec.allowed}), "given"
    elif len(hosts):
        labelled, confined = Pools(hosts, fleet).on_table(hosts)
        spec = replace(_on_table(spec, labelled), allowed={**confined, **spec.allowed})
        source = "table"
    else:
        spec, source = _on_assumed(spec, fleet, info), "assumed"
    if not any(kind.labels for kind in spec.types):  # such hosts stand for every partition
        spec = replace(spec, allowed={})
    return (spec if settings.moves is None else _from_today(spec, fleet)), source


def _check_memory_given(spec: PlanSpec, has_memory: bool) -> None:
    for kind in spec.types:
        if has_memory and kind.memory is None:
            raise InputError(
                f"the trace has memory, so --host must give it, as in cpu={kind.cpu:g},"
                "memory=512Gi; to plan on CPU alone, say memory=any"
            )


def _on_table(spec: PlanSpec, hosts: pl.DataFrame) -> PlanSpec:
    """Hosts that are alike in everything but their name are one type."""
    alike: dict[HostType, list[str]] = {}
    for row in hosts.filter(pl.col("cpu") > 0).sort("host").iter_rows(named=True):
        kind = HostType(
            row["cpu"],
            row["memory"],
            row["workloads"],
            gpu=row["gpu"] or 0.0,
            price=row["price"] or None,
            labels=split_labels(row["labels"]),
            pool=row["pool"],
        )
        alike.setdefault(kind, []).append(row["host"])
    if not alike:
        raise InputError("no host in the hosts table has any CPU; give --host")
    types = [replace(kind, count=len(names)) for kind, names in alike.items()]
    return replace(spec, types=types, host_names=dict(enumerate(alike.values())))


def _on_assumed(spec: PlanSpec, fleet: Fleet, info: TraceInfo) -> PlanSpec:
    """A usual host, grown to fit the largest workload, with every label and enough GPUs."""
    silence, usual = Silence.of(fleet), assumed_host(info.normalised)
    sizes, unit = workload_sizes(silence, spec), 1 if info.normalised else GIB
    peaks = np.bincount(sizes["pod"], np.nan_to_num(highest(fleet, cpu_column(fleet))))
    pods = pod_sizes(sizes, fleet)
    nodes = np.array([max(spec.nodes.get(name, 1), 1) for name in pods["name"]])
    # Where nothing is running, the workloads that ended are all there is to go by.
    counted = np.bincount(sizes["pod"], silence.known | (spec.arrivals & fleet.stated)) > 0
    counted |= not counted.any()
    cpu, memory, gpu = (
        (amounts / nodes)[counted].max()
        for amounts in (
            np.fmax(pods["cpu_request"].to_numpy(), peaks),
            np.maximum(memory_to_reserve(pods, spec.memory_held), memory_to_reserve(pods, False)),
            pods["gpu"].to_numpy(),
        )
    )
    host = HostType(
        max(usual.cpu, math.ceil(cpu)),
        max(usual.memory or 0, math.ceil(memory / unit) * unit) if memory else None,
        gpu=max(8, math.ceil(gpu)) if sizes["gpu"].sum() else 0,
    )
    return replace(spec, types=[host])


def _from_today(spec: PlanSpec, fleet: Fleet) -> PlanSpec:
    """Today's hosts that no table describes are of the first type."""
    today = set(fleet.attributes.filter(Silence.of(fleet).alive)["host"].drop_nulls())
    if not today:
        raise InputError("--moves starts from today's placement, but the readings have no host")
    if not spec.host_names:
        return replace(spec, host_names={0: sorted(set(fleet.changes["host"].drop_nulls()))})
    if missing := today.difference(*spec.host_names.values()):
        raise InputError(
            f"--moves: workloads run on {min(missing)}, which is not in the hosts table; add it, "
            "or describe today's hosts with --host"
        )
    return spec
