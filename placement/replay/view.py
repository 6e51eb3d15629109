"""All that a policy can see."""

import heapq
from dataclasses import dataclass, field

import numpy as np

from slackwater.placement.replay.cluster import Cluster
from slackwater.placement.replay.job import Job
from slackwater.placement.replay.predictions import Predictions


@dataclass(slots=True, eq=False)
class View:
    """The present. `running` holds the started jobs by index, and `queued` counts the waiting.

    `cpu_ratio` is how many times the policy's placement lets each core be requested.
    """

    cluster: Cluster
    predictions: Predictions
    random: np.random.Generator
    cpu_ratio: float = 1.0
    now_s: float = 0.0
    running: dict[int, Job] = field(default_factory=dict)
    queued: int = 0
    alarms: list[float] = field(default_factory=list)

    def wake_at(self, time_s: float) -> None:
        """Schedule again then, even if nothing arrives or ends."""
        if time_s > self.now_s:
            heapq.heappush(self.alarms, time_s)
