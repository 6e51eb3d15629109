"""What the orders that go by a job's size have in common."""

from typing import Annotated

from pydantic import Field

from slackwater.placement.cluster.job import CPU, GPU, MEMORY, Job
from slackwater.placement.policies.orders._queues import Queued

Dimensions = Annotated[int, Field(ge=1, le=3)]


def devices(job: Job) -> float:
    """All of a job's GPUs, or its cores if it has none."""
    return job.size * float(job.demand[GPU] or job.demand[CPU] or 1)


class Sized(Queued):
    """Size is predicted run time; in 2 `dims` times components; in 3 times CPU and memory too.

    As in FIFO, a first job that does not fit holds up the rest of its queue.
    """

    uses = ("run_time",)

    def __init__(self, dims: Dimensions = 1) -> None:
        self.dims = dims

    def breadth(self, job: Job) -> float:
        if self.dims < 3:
            return job.size if self.dims == 2 else 1
        # A resource that is not requested must not make a job the smallest of all.
        return job.size * (job.demand[CPU] or 1) * (job.demand[MEMORY] or self._usual_memory(job))

    def _usual_memory(self, job: Job) -> float:
        cpu, memory = self.view.cluster.capacity[0, [CPU, MEMORY]]
        return (job.demand[CPU] or 1) * memory / cpu if memory < float("inf") else 1

    def size(self, job: Job) -> float:
        return self.view.predictions.run_time(job).q50 * self.breadth(job)
