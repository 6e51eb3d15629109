"""What the sizings that stretch jobs have in common."""

from collections.abc import Iterator
from heapq import heapify, heappop, heappush

from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.base import Order, Resize, Sizing


class Elastic(Sizing):
    """`stretchy` holds the running jobs that have elastic components."""

    def begin(self) -> None:
        self.stretchy: dict[Job, None] = {}

    def started(self, job: Job) -> None:
        if job.elastic and not job.service:
            self.stretchy[job] = None

    def ended(self, job: Job) -> None:
        self.stretchy.pop(job, None)

    def wanted(self, job: Job) -> int:
        """The components that a job should have if there is room."""
        return job.size

    def short(self) -> list[Job]:
        return [job for job in self.stretchy if len(job.hosts) < self.wanted(job)]

    def top_up(self, order: Order) -> Iterator[Resize]:
        """Hand out free room in order. One at a time, as a fair order's ranks move with each."""
        turns = [(order.rank(job), job.index, job) for job in self.short()]
        heapify(turns)
        while turns:
            job = heappop(turns)[-1]
            had = len(job.hosts)
            yield Resize(job, had, had + 1 if turns else self.wanted(job))
            if turns and had < len(job.hosts) < self.wanted(job):
                heappush(turns, (order.rank(job), job.index, job))
