"""All that a policy can see."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.predictions import Predictions
from slackwater.placement.cluster.readings import Readings
from slackwater.placement.cluster.state import Cluster


class Costs(NamedTuple):
    """How long a running job stands still when it gains or loses components, and when it moves."""

    resize_s: float = 0.0
    move_s: float = 0.0


@dataclass(slots=True, eq=False)
class View:
    """The present. `running` holds the started jobs by index, and `queued` counts the waiting.

    `cpu_ratio` is how many times the policy's placement lets each core be requested.
    """

    cluster: Cluster
    predictions: Predictions
    random: np.random.Generator
    _usage: Readings | None = None
    cpu_ratio: float = 1.0
    costs: Costs = field(default_factory=Costs)
    now_s: float = -math.inf
    running: dict[int, Job] = field(default_factory=dict)
    queued: int = 0
    alarms: list[float] = field(default_factory=list)

    @property
    def limits(self) -> np.ndarray:
        """Hosts x resources: the most that may be requested."""
        return self.cluster.capacity * (self.cpu_ratio, 1, 1, 1)

    def has_readings(self, job: Job) -> bool:
        return self._usage is not None and self._usage.rows[job.index] >= 0

    def recent_cpu(
        self, jobs: Sequence[Job], span_s: float, until_s: float = math.inf
    ) -> np.ndarray:
        """Jobs x steps: the latest readings before now, or before `until_s`. Gaps are NaN."""
        if self._usage is None:
            return np.full((len(jobs), 1), np.nan)
        steps = math.ceil(span_s / self._usage.step_s)
        return self._usage.recent(jobs, self.now_s, min(until_s, self.now_s), steps)

    def wake_at(self, time_s: float) -> None:
        """Schedule again then, even if nothing arrives or ends."""
        if time_s > self.now_s:
            heapq.heappush(self.alarms, time_s)
