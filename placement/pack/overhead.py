"""DaemonSets are not placed: each takes its share of every host of the types that it covers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slackwater.bundle.as_of import Bundle
from slackwater.core.errors import NotApplicable
from slackwater.core.hosts import HostType
from slackwater.core.kubernetes import daemon_set_of, pod_of
from slackwater.core.silence import Silence
from slackwater.core.units import counted
from slackwater.placement.pack.problem import memory_text
from slackwater.placement.pack.spec import PlanSpec
from slackwater.predictors.demand import sizing

COVERS = 0.8  # of the nodes; some are always starting or leaving


@dataclass(frozen=True)
class Overhead:
    """What the DaemonSets take of one host."""

    cpu: float
    memory: float
    pods: int

    def __str__(self) -> str:
        return f"{self.cpu:.3g} cores, {memory_text(self.memory)} and {counted(self.pods, 'pod')}"

    def taken_from(self, kind: HostType) -> HostType | None:
        """None if nothing is left."""
        left = replace(
            kind,
            cpu=kind.cpu - self.cpu,
            memory=kind.memory and kind.memory - self.memory,
            workloads=kind.workloads and kind.workloads - self.pods,
        )
        full = any(n is not None and n <= 0 for n in (left.cpu, left.memory, left.workloads))
        return None if full else left


@dataclass(frozen=True)
class DaemonSets:
    """`by_type` is their overhead, and `on_hosts` the alive containers that make it up.

    Those `beside` the plan have a node of their own, of none of its types. The pods of any other
    DaemonSet that runs on only some nodes are placed like ordinary ones.
    """

    by_type: Sequence[Overhead] = ()
    on_hosts: Sequence[str] = ()
    beside: Sequence[str] = ()
    nodes_beside: int = 0


def without_daemon_sets(bundle: Bundle, spec: PlanSpec) -> tuple[Bundle, PlanSpec, DaemonSets]:
    """The other workloads, and hosts made smaller by the largest pod of each DaemonSet."""
    fleet = bundle.fleet
    owner = np.array([daemon_set_of(name) or "" for name in fleet.names], object)
    if not (daemon := owner != "").any():
        return bundle, spec, DaemonSets()
    alive, host = Silence.of(fleet).alive, np.array(fleet.attributes["host"].to_list(), object)
    if not (running := daemon & alive).any():
        return bundle.on(fleet=fleet.take(~daemon)), spec, DaemonSets()
    demand = bundle.on(fleet=fleet.take(running)).demand(replace(spec, arrivals=False))
    pods = demand.sizes.select(
        "name",
        "owner",
        "host",
        cpu=np.fmax(demand.cpu_request, sizing.percentile(demand.usage)),
        memory=np.maximum(demand.memory(by_request=True), demand.memory(by_request=False)),
    )
    nodes = _Nodes(bundle.inputs.hosts, set(host[alive]) - {None}, spec)
    taken, counted_pods = np.zeros((len(spec.types), 3)), set()
    for _, own in pods.group_by("owner", maintain_order=True):
        for kind, there in nodes.covered(own["host"].to_list()).items():
            taken[kind] += *own.filter(there).select("cpu", "memory").max().row(0), 1
            counted_pods |= set(own["name"].filter(there))
    on_hosts = running & np.array([pod_of(name) in counted_pods for name in fleet.names])
    busy = {None, *host[alive & ~daemon], *nodes.kind}
    beside = running & ~on_hosts & np.array([name not in busy for name in host])
    by_type = [Overhead(cpu, memory, int(count)) for cpu, memory, count in taken.tolist()]
    listed = (fleet.names[mask].tolist() for mask in (on_hosts, beside))
    found = DaemonSets(by_type, next(listed), next(listed), len(set(host[beside])))
    placed = ~daemon | (running & ~on_hosts & ~beside)
    return bundle.on(fleet=fleet.take(placed)), _smaller(spec, by_type), found


def _smaller(spec: PlanSpec, by_type: list[Overhead]) -> PlanSpec:
    left = [overhead.taken_from(kind) for overhead, kind in zip(by_type, spec.types, strict=True)]
    if not any(left):
        raise NotApplicable(
            f"DaemonSets take {by_type[0]}, which fills a host of {spec.types[0].describe()}"
        )
    types = [
        room or replace(kind, cpu=1e-6, memory=1e-6)
        for room, kind in zip(left, spec.types, strict=True)
    ]
    return replace(spec, types=types)


class _Nodes:
    """Today's nodes, and the plan's types that they stand for."""

    def __init__(self, hosts: pl.DataFrame, in_use: set[str], spec: PlanSpec) -> None:
        self._types, self._count = spec.types, len(hosts) or len(in_use)
        self.kind = {name: kind for kind, names in spec.host_names.items() for name in names}
        self._pool = dict(hosts["host", "pool"].drop_nulls().rows())
        self._sizes = Counter([*self._pool.values(), *self.kind.values()])

    def covered(self, hosts: list[str | None]) -> dict[int, list[bool]]:
        """The types that a DaemonSet on these nodes covers, each with a mask of the pods on it."""
        on: dict[object, list[bool]] = defaultdict(lambda: [False] * len(hosts))
        for number, name in enumerate(hosts):
            on[self._pool.get(name or "")][number] = on[self.kind.get(name or "")][number] = True
        found: dict[int, list[bool]] = {}
        everywhere = len(hosts) >= COVERS * self._count
        for kind, each in enumerate(self._types):
            groups = [group for group in (each.pool, kind) if self._sizes[group]]
            if not groups or not any(hosts):
                found |= {kind: [True] * len(hosts)} if everywhere else {}
            elif whole := [g for g in groups if sum(on[g]) >= COVERS * self._sizes[g]]:
                found[kind] = on[whole[0]]
        return found
