"""From settings and a trace's tables to a question, with a note on whatever was assumed."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.fleet import Fleet
from slackwater.core.hosts import HostType, assumed_host, split_labels
from slackwater.core.kubernetes import pod_of
from slackwater.core.settings.plan import PlanSettings
from slackwater.core.trace import TraceInfo
from slackwater.core.units import GIB
from slackwater.placement.plans.demand import Demand
from slackwater.placement.plans.question import Question


def ask(
    settings: PlanSettings,
    info: TraceInfo,
    fleet: Fleet,
    hosts: pl.DataFrame,
    workloads: pl.DataFrame,
) -> tuple[Question, str]:
    """The question, and where its hosts come from: `given`, `table` or `assumed`."""
    known = workloads.filter(pl.col("workload").is_in(fleet.names.tolist()))
    pods = known.with_columns(pod=pl.Series(map(pod_of, known["workload"]), dtype=pl.String))
    allowed = pods.select("pod", "allowed").drop_nulls().iter_rows()
    gpus = pods.filter(pl.col("gpu_request") > 0).group_by("pod").agg(pl.sum("gpu_request"))
    question = Question(
        settings.host_types,
        settings.risk,
        settings.horizon,
        settings.hosts,
        settings.policy,
        settings.spare,
        settings.moves,
        settings.replicas_per_host,
        memory_held=info.memory_kind == "held",
        allowed={name: split_labels(labels) for name, labels in allowed},
        gpus=dict(gpus.iter_rows()),
    )
    if settings.host:
        _check_memory_given(question, info.has_memory or bool((fleet.request("memory") > 0).any()))
        source = "given"
    elif len(hosts):
        question, source = _on_table(question, hosts), "table"
    else:
        question, source = _on_assumed(question, fleet, info), "assumed"
    return (question if settings.moves is None else _from_today(question, fleet)), source


def _check_memory_given(question: Question, has_memory: bool) -> None:
    for kind in question.types:
        if has_memory and kind.memory is None:
            raise InputError(
                f"the trace has memory, so --host must give it, as in cpu={kind.cpu:g},"
                "memory=512Gi; to plan on CPU alone, say memory=any"
            )


def _on_table(question: Question, hosts: pl.DataFrame) -> Question:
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
        )
        alike.setdefault(kind, []).append(row["host"])
    if not alike:
        raise InputError("no host in the hosts table has any CPU; give --host")
    types = [replace(kind, count=len(names)) for kind, names in alike.items()]
    return replace(question, types=types, host_names=dict(enumerate(alike.values())))


def _on_assumed(question: Question, fleet: Fleet, info: TraceInfo) -> Question:
    """A usual host, grown to fit the largest workload, with every label and enough GPUs."""
    demand, usual = Demand.of(fleet, question), assumed_host(info.normalised)
    alive, unit = demand.fleet.alive(), 1 if info.normalised else GIB
    cpu = np.fmax(demand.cpu_request, demand.cpu_peak)[alive].max()
    memory = np.maximum(demand.memory(False), demand.memory(True))[alive].max()
    host = HostType(
        max(usual.cpu, math.ceil(cpu)),
        max(usual.memory or 0, math.ceil(memory / unit) * unit) if memory else None,
        gpu=max(8, *question.gpus.values()) if question.gpus else 0,
    )
    return replace(question, types=[host], allowed={})


def _from_today(question: Question, fleet: Fleet) -> Question:
    """Today's hosts that no table describes are of the first type."""
    today = set(fleet.attributes.filter(fleet.alive())["host"].drop_nulls())
    if not today:
        raise InputError("--moves starts from today's placement, but the readings have no host")
    if not question.host_names:
        return replace(question, host_names={0: sorted(set(fleet.changes["host"].drop_nulls()))})
    if missing := today.difference(*question.host_names.values()):
        raise InputError(
            f"--moves: workloads run on {min(missing)}, which is not in the hosts table; add it, "
            "or describe today's hosts with --host"
        )
    return question
