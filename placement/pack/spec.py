"""What a plan is asked for."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from slackwater.predictors.demand.spec import DemandSpec

DEFAULT_POLICY = "joint"


@dataclass(frozen=True)
class PlanSpec(DemandSpec):
    """The hosts on offer, the risk, and the limits that a placement must keep.

    `host_names` lists the machines of each type that exist already. `hosts` fixes the count in
    place of the risk. A `policy` of None is `joint`, unless a rule beats it in the backtest.
    No two workloads of a set in `anti_affinity` share a host. `allowed` has each pod's labels.
    """

    hosts: int | None = None
    policy: str | None = None
    spare: int = 0
    moves: int | None = None
    replicas_per_host: int | None = None
    host_names: Mapping[int, Sequence[str]] = field(default_factory=dict)
    allowed: Mapping[str, frozenset[str]] = field(default_factory=dict)
    anti_affinity: Sequence[Collection[str]] = ()

    @property
    def by_request(self) -> bool:
        return super().by_request or self.policy in ("request", "requests")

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
