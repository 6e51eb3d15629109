"""What a plan is asked for."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from slackwater.core.fleet import Fleet
from slackwater.core.hosts import HostType
from slackwater.core.units import WEEK

# Gives each workload's request of cpu and of memory from a fleet's past; NaN where it has none.
Requests = Callable[[Fleet], Mapping[str, np.ndarray]]


@dataclass(frozen=True)
class Question:
    """The hosts on offer, the risk, and the limits that a placement must keep.

    `host_names` lists the machines of each type that exist already. `hosts` fixes the count in
    place of the risk. A `policy` of None is `joint`, unless a rule beats it in the backtest.
    No two workloads of a set in `apart` share a host. With `requests`, the requests on a host
    must also fit it, as a scheduler that admits by request demands. `allowed` and `gpus` go by
    the name of the pod, for containers.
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
    apart: Sequence[Collection[str]] = ()
    requests: Requests | None = None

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
