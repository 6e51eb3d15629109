"""What is predicted about a new workload: Resource Central's six targets, and the queue wait."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from slackwater.core.units import DAY, HOUR, MINUTE


@dataclass(frozen=True)
class Target:
    """A value is in the first bucket whose edge it does not exceed.

    `cuts` divide the range more finely, for quantiles, and include the edges.
    """

    name: str
    title: str
    kind: Literal["seconds", "share", "size", "class"]
    edges: tuple[float, ...]
    buckets: tuple[str, ...]
    cuts: tuple[float, ...]

    @cached_property
    def edge_cuts(self) -> tuple[int, ...]:
        """Where the edges lie among the cuts."""
        return tuple(self.cuts.index(edge) for edge in self.edges)


_SHARES = (
    (0.25, 0.5, 0.75),
    ("0-25%", "25-50%", "50-75%", "75-100%"),
    (0.01, 0.02, 0.05, 0.1, 0.17, 0.25, 0.33, 0.41, 0.5, 0.62, 0.75, 0.85, 0.95, 1, 1.5, 2, 4),
)
_SIZES = (
    (1, 10, 100),
    ("1", "2-10", "11-100", "over 100"),
    (1, 2, 3, 4, 6, 8, 10, 16, 32, 64, 100, 200, 400, 1000),
)
LIFETIME = Target(
    "lifetime",
    "Lifetime",
    "seconds",
    (15 * MINUTE, HOUR, DAY),
    ("up to 15 min", "15 min to 1 h", "1 to 24 h", "over 24 h"),
    (
        *(3, 10, 30),
        *(minutes * MINUTE for minutes in (1, 2, 4, 7, 11, 15, 22, 33, 45)),
        *(hours * HOUR for hours in (1, 1.5, 2.25, 3.25, 4.5, 6.5, 9, 13, 17, 24)),
        *(days * DAY for days in (1.5, 2.5, 4, 8, 16, 32)),
    ),
)
WAIT = replace(LIFETIME, name="wait", title="Queue wait")
CPU_MEAN = Target("cpu_mean", "Mean CPU", "share", *_SHARES)
CPU_P95 = Target("cpu_p95", "P95 CPU", "share", *_SHARES)
DEPLOYMENT_VMS = Target("deployment_vms", "Deployment size in VMs", "size", *_SIZES)
DEPLOYMENT_CORES = Target("deployment_cores", "Deployment size in cores", "size", *_SIZES)
WORKLOAD_CLASS = Target(
    "workload_class",
    "Workload class",
    "class",
    (0.5,),
    ("delay-insensitive", "interactive"),
    (0.5,),
)

OF_WORKLOADS = (LIFETIME, CPU_MEAN, CPU_P95, WORKLOAD_CLASS)
OF_DEPLOYMENTS = (DEPLOYMENT_VMS, DEPLOYMENT_CORES)
TARGETS = {target.name: target for target in (LIFETIME, WAIT, *OF_WORKLOADS, *OF_DEPLOYMENTS)}
