"""How fast jobs really run. The engine knows this, and policies do not."""

from slackwater.placement.replay.cluster import Cluster
from slackwater.placement.replay.job import Job


class Speeds:
    """Speed grows in step with components, wherever they are, and is 1 with all of them."""

    depends_on_neighbours = False

    def of(self, job: Job, cluster: Cluster) -> float:
        """The speed of a job that has at least its core components."""
        return len(job.hosts) / (job.core + job.elastic)
