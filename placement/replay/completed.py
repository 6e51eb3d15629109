"""Performance as a policy can know it: a few probes of each newcomer, and matrix completion."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.performance import CRAWL, Curve, Performance
from slackwater.placement.cluster.state import Cluster

if TYPE_CHECKING:
    from slackwater.predictors.completion.held_out import Completions


class CompletedPerformance(Performance):
    """One replay's beliefs. What is learned from a running job is kept for that job alone."""

    def __init__(self, completions: "Completions", labels: Sequence[frozenset[str]]) -> None:
        super().__init__(completions.matrices, labels)
        self._completions = completions
        self._job_curves: dict[int, Curve | None] = {}
        self._seen_sizes: dict[int, dict[str, float]] = {}
        self._seen_pairs: dict[tuple[int, int], float] = {}

    def curve(self, job: Job) -> Curve | None:
        if job.index not in self._job_curves:
            program, curve = self.program(job), None
            if program and (sizes := self.measured_sizes(program)):
                seen = self._seen_sizes.get(job.index, {})
                curve = Curve(self._completions.values(program, sizes[0], seen))
            self._job_curves[job.index] = curve
        return self._job_curves[job.index]

    def pair(self, victim: Job, neighbour: Job) -> float:
        if seen := self._seen_pairs.get((victim.index, neighbour.index)):
            return seen
        names = self.program(victim), self.program(neighbour)
        return self._completions.pair(names[0], names[1]) if names[0] and names[1] else 1.0

    def learn(self, job: Job, cluster: Cluster) -> None:
        """Alone, its pace is a new cell of its row. Otherwise its neighbours take the blame."""
        assert job.target
        pace = math.inf if job.speed == CRAWL else job.target / job.speed
        machines, nodes = set(self.machines[job.hosts]), len(job.hosts)
        neighbours = {o for host in job.hosts for o in cluster.residents[host] if o is not job}
        curve, alone = self.curve(job), self.value(job, machines, nodes)
        if not neighbours and curve and len(machines) == 1:
            if setting := curve.settings.get((machines.pop(), nodes)):
                self._seen_sizes.setdefault(job.index, {})[setting] = float(f"{pace:.9g}")
                del self._job_curves[job.index]
        elif alone < math.inf:
            for other in neighbours:
                self._seen_pairs[job.index, other.index] = max(pace / alone, 1.0)
