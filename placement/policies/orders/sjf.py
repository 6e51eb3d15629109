"""Shortest job first."""

from collections.abc import Iterator
from heapq import heappop, heappush

from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.orders._sized import Sized


class Sjf(Sized):
    """The smallest job goes next, and the oldest of equals."""

    def begin(self) -> None:
        self._queue: list[tuple[tuple[float, int], Job]] = []

    def submitted(self, job: Job) -> None:
        heappush(self._queue, (self.rank(job), job))

    def rank(self, job: Job) -> tuple[float, int]:
        return self.size(job), job.index

    def candidates(self) -> Iterator[Job]:
        while self._queue:
            job = self._queue[0][1]
            if job.waiting:
                yield job
            if job.waiting:
                return
            heappop(self._queue)


POLICY = Sjf
