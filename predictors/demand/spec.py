"""What a forecast of demand depends on, besides the past."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from slackwater.core.fleet import Fleet
from slackwater.core.hosts import HostType
from slackwater.core.units import WEEK

# Gives each workload's request of cpu and of memory from a fleet's past; NaN where it has none.
Requests = Callable[[Fleet], Mapping[str, np.ndarray]]


@dataclass(frozen=True)
class DemandSpec:
    """With `requests`, the requests on a host must also fit it, as Kubernetes demands. `gpus` and
    `nodes` go by the name of the pod, for containers. Without `arrivals`, only the known workloads
    count."""

    types: Sequence[HostType]
    risk: float = 0.01
    horizon_s: int = WEEK
    arrivals: bool = True
    memory_held: bool = False
    requests: Requests | None = None
    gpus: Mapping[str, float] = field(default_factory=dict)
    nodes: Mapping[str, int] = field(default_factory=dict)

    @property
    def by_request(self) -> bool:
        """Whether full requests must fit."""
        return self.requests is not None
