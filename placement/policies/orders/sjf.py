"""Shortest job first."""

from collections import defaultdict
from heapq import heappop, heappush

from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.orders._queues import Queue
from slackwater.placement.policies.orders._sized import Sized


class Sjf(Sized):
    """The smallest job goes next, and the oldest of equals."""

    def begin(self) -> None:
        super().begin()
        self._heaps: dict[Queue, list[tuple[tuple[float, int], Job]]] = defaultdict(list)

    def submitted(self, job: Job) -> None:
        super().submitted(job)
        heappush(self._heaps[self.queue_of(job)], (self.rank(job), job))

    def rank(self, job: Job) -> tuple[float, int]:
        return self.size(job), job.index

    def first(self, queue: Queue) -> Job:
        heap = self._heaps[queue]
        while not heap[0][1].waiting:
            heappop(heap)
        return heap[0][1]


POLICY = Sjf
