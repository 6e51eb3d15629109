"""DaemonSets are not placed: each takes its share of every host."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slackwater.bundle.as_of import Bundle
from slackwater.core.errors import NotApplicable
from slackwater.core.hosts import HostType
from slackwater.core.kubernetes import daemon_set_of
from slackwater.core.silence import Silence
from slackwater.core.units import counted
from slackwater.placement.pack.problem import memory_text
from slackwater.placement.pack.spec import PlanSpec
from slackwater.predictors.demand import sizing


@dataclass(frozen=True)
class Overhead:
    """What the DaemonSets take of each host, and their alive containers."""

    cpu: float
    memory: float
    pods: int
    workloads: list[str]

    def __str__(self) -> str:
        return f"{self.cpu:.3g} cores, {memory_text(self.memory)} and {counted(self.pods, 'pod')}"

    def taken_from(self, kind: HostType) -> HostType:
        left = replace(
            kind,
            cpu=kind.cpu - self.cpu,
            memory=kind.memory and kind.memory - self.memory,
            workloads=kind.workloads and kind.workloads - self.pods,
        )
        if any(room is not None and room <= 0 for room in (left.cpu, left.memory, left.workloads)):
            raise NotApplicable(f"DaemonSets take {self}, which fills a host of {kind.describe()}")
        return left


def without_daemon_sets(bundle: Bundle, spec: PlanSpec) -> tuple[Bundle, PlanSpec, Overhead | None]:
    """The other workloads, and hosts made smaller by the largest pod of each DaemonSet."""
    fleet = bundle.fleet
    daemon = np.array([daemon_set_of(name) is not None for name in fleet.names])
    if not daemon.any():
        return bundle, spec, None
    if not (running := daemon & Silence.of(fleet).alive).any():
        return bundle.on(fleet=fleet.take(~daemon)), spec, None
    containers = fleet.take(running)
    demand = bundle.on(fleet=containers).demand(replace(spec, arrivals=False))
    sizes = pl.DataFrame(
        {
            "owner": demand.sizes["owner"],
            "cpu": np.fmax(demand.cpu_request, sizing.percentile(demand.usage)),
            "memory": np.maximum(demand.memory(by_request=True), demand.memory(by_request=False)),
        }
    )
    largest = sizes.group_by("owner", maintain_order=True).max()
    cpu, memory = largest.select("cpu", "memory").sum().row(0)
    overhead = Overhead(cpu, memory, len(largest), containers.names.tolist())
    types = [overhead.taken_from(kind) for kind in spec.types]
    return bundle.on(fleet=fleet.take(~daemon)), replace(spec, types=types), overhead
