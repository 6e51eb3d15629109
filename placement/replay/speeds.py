"""How fast jobs really run. The engine knows this, and policies do not."""

from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.performance import CRAWL, Performance
from slackwater.placement.cluster.state import Cluster


class Speeds:
    """Speed grows in step with components, wherever they are, and is 1 with all of them."""

    depends_on_neighbours = False

    def of(self, job: Job, cluster: Cluster) -> float:
        """The speed of a job that has at least its core components."""
        return len(job.hosts) / (job.core + job.elastic)


class MeasuredSpeeds(Speeds):
    """A job with a target has speed 1 when it just meets it.

    Any other job's recorded run time already reflects its platform and its neighbours, so only
    its scale-out curve applies.
    """

    def __init__(self, performance: Performance, any_target: bool = True) -> None:
        self._performance, self.depends_on_neighbours = performance, any_target

    def of(self, job: Job, cluster: Cluster) -> float:
        if job.target and self._performance.has_target(job):
            return job.target / self._performance.pace(job, cluster) or CRAWL
        if len(job.hosts) != job.size and (curve := self._performance.curve(job)):
            return curve.speedup(len(job.hosts), job.size)
        return super().of(job, cluster)
