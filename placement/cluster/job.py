"""A workload as a policy sees it: what was asked for, and what has happened to it so far."""

from dataclasses import dataclass, field

import numpy as np

# Positions in a demand or a capacity. A component takes one slot, of a host's `workloads` limit.
CPU, MEMORY, GPU, SLOTS = range(4)


@dataclass(slots=True, eq=False)
class Job:
    """Identical components, each on one host. Only the engine changes a job.

    It runs once it has its `core` components, and `elastic` ones make it faster. A `spread` job
    has at most one on any host. A `service` is known only from its readings: it cannot wait, so
    it passes the queue by. `allowed` is a mask of hosts, and `name` is shared by runs of one
    program. `index` counts arrivals.
    """

    index: int
    demand: np.ndarray
    allowed: np.ndarray
    workload: str
    submitted_s: float
    core: int
    elastic: int
    spread: bool
    service: bool
    tenant: str
    name: str | None
    category: str | None
    time_limit_s: float | None
    target: float | None
    qos: str | None = None
    account: str | None = None

    waiting: bool = True
    started_s: float | None = None
    hosts: list[int] = field(default_factory=list)  # of each component, the oldest first
    placed_s: list[float] = field(default_factory=list)  # when each component was placed
    speed: float = 0.0  # 1 is the pace at which its run time was recorded
    done_s: float = 0.0  # progress when its speed last changed, at `changed_s`
    changed_s: float = 0.0  # lies ahead while a resize or a move holds it up

    @property
    def size(self) -> int:
        """All the components that it can use."""
        return self.core + self.elastic

    def progress_s(self, now_s: float) -> float:
        """Work done so far, in seconds at speed 1."""
        return self.done_s + self.speed * max(now_s - self.changed_s, 0)
