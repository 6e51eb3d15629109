"""Shortest job backfilled first."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable

from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.orders._queues import Queue
from slackwater.placement.policies.orders.easy import Easy


class Sjbf(Easy):
    """EASY, in which the jobs with the shortest time limits have the first pick of the gaps."""

    def begin(self) -> None:
        super().begin()
        self._sorted: dict[Queue, list[Job]] = defaultdict(list)
        self._keys: dict[Job, tuple[float, int]] = {}

    def size(self, job: Job) -> float:
        return self.limit_s(job)

    def submitted(self, job: Job) -> None:
        super().submitted(job)
        self._keys[job] = self.size(job), job.index
        insort(self._sorted[self.queue_of(job)], job, key=self._keys.__getitem__)

    def started(self, job: Job) -> None:
        super().started(job)
        if job in self._keys:
            jobs = self._sorted[self.queue_of(job)]
            del jobs[bisect_left(jobs, self._keys[job], key=self._keys.__getitem__)]
            del self._keys[job]

    def followers(self, queue: Queue) -> Iterable[Job]:
        return self._sorted[queue]


POLICY = Sjbf
