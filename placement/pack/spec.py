"""What a plan is asked for."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from slackwater.core.fleet import Fleet
from slackwater.core.hosts import HostType
from slackwater.core.units import WEEK

# Gives each workload's request of cpu and of memory from a fleet's past; NaN where it has none.
Requests = Callable[[Fleet], Mapping[str, np.ndarray]]


@dataclass(frozen=True)
class PlanSpec:
    """The hosts on offer, the risk, and the limits that a placement must keep.

    `host_names` lists the machines of each type that exist already. `hosts` fixes the count in
    place of the risk. A `policy` of None is `joint`, unless a rule beats it in the backtest.
    No two workloads of a set in `anti_affinity` share a host. With `requests`, the requests on a
    host must also fit it, as a scheduler that admits by request demands. `allowed`, `gpus` and
    `nodes` go by the name of the pod, for containers. Without `arrivals`, only the known
    workloads are planned.
    """

    types: Sequence[HostType]
    risk: float = 0.01
    horizon_s: int = WEEK
    hosts: int | None = None
    policy: str | None = None
    spare: int = 0
    moves: int | None = None
    replicas_per_host: int | None = None
    memory_held: bool = False
    host_names: Mapping[int, Sequence[str]] = field(default_factory=dict)
    allowed: Mapping[str, frozenset[str]] = field(default_factory=dict)
    gpus: Mapping[str, float] = field(default_factory=dict)
    anti_affinity: Sequence[Collection[str]] = ()
    requests: Requests | None = None
    nodes: Mapping[str, int] = field(default_factory=dict)
    arrivals: bool = True

    def labelled(self, names: Iterable[str]) -> np.ndarray:
        """Workloads x host types: whether the type has a label that the workload asks for."""
        allowed = [self.allowed.get(name) for name in names]
        masks = {
            labels: [not labels or bool(labels & kind.labels) for kind in self.types]
            for labels in set(allowed)
        }
        return np.array([masks[labels] for labels in allowed], bool).reshape(-1, len(self.types))

    def with_stock(self, factor: float) -> "PlanSpec":
        """With so many times the hosts of each type on offer."""
        counts = [None if math.isinf(n) else math.ceil(n) for n in self.stock * factor]
        types = [replace(kind, count=n) for kind, n in zip(self.types, counts, strict=True)]
        return replace(self, types=types)

    @property
    def stock(self) -> np.ndarray:
        """How many hosts of each type can be had."""
        return np.array([np.inf if kind.count is None else kind.count for kind in self.types])

    @property
    def priced(self) -> bool:
        return all(kind.price is not None for kind in self.types)

    @property
    def prices(self) -> np.ndarray:
        """Of each type. Without a price for every type, each host counts as one."""
        return np.array([kind.price if self.priced else 1.0 for kind in self.types])
