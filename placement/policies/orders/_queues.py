"""A queue for each partition: the waiting jobs that may use the same hosts."""

import math
from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from slackwater.placement.cluster.job import SLOTS, Job
from slackwater.placement.policies.base import Order


@dataclass(slots=True, eq=False)
class Queue:
    """`jobs` is in order of arrival. `group` numbers the queues that compete for hosts."""

    allowed: np.ndarray
    group: int
    jobs: OrderedDict[Job, None] = field(default_factory=OrderedDict)


class Queued(Order):
    """The `first` job of each queue goes next, and one that does not fit holds up its own queue.

    Where queues share hosts, their first jobs go by `rank`, and one that must wait also keeps its
    hosts from those that rank below it, as in Slurm. Others never affect each other.
    """

    def begin(self) -> None:
        self._queues: dict[int, Queue] = {}
        self._groups: dict[int, list[Queue]] = {}
        self._group_of = np.full(len(self.view.cluster), -1)  # each host
        self._stirred: set[int] = set()  # groups in which something has changed

    @abstractmethod
    def first(self, queue: Queue) -> Job:
        """Of a queue that is not empty."""

    def queue_of(self, job: Job) -> Queue:
        return self._queues.get(id(job.allowed)) or self._open(job.allowed)

    def _open(self, allowed: np.ndarray) -> Queue:
        number = len(self._queues)
        self._queues[id(allowed)] = opened = Queue(allowed, number)
        joined = sorted(set(self._group_of[allowed].tolist()) - {-1})
        self._groups[number] = [*(q for group in joined for q in self._groups.pop(group)), opened]
        for queue in self._groups[number]:
            queue.group = number
        self._group_of[allowed | np.isin(self._group_of, joined)] = number
        self._stirred.update(self._groups)
        return opened

    def submitted(self, job: Job) -> None:
        queue = self.queue_of(job)
        queue.jobs[job] = None
        self._stirred.add(queue.group)

    def started(self, job: Job) -> None:
        if not job.service:
            del self.queue_of(job).jobs[job]

    def removed(self, job: Job, host: int) -> None:
        if len(self._groups) > 1:
            self._stirred.add(self._group_of.item(host))

    def candidates(self) -> Iterator[Job]:
        if not self.view.queued:
            return iter(())
        if len(self._groups) == 1:
            return self.serve(*self._groups.values())
        return self._serve_stirred()

    def _serve_stirred(self) -> Iterator[Job]:
        # If nothing has changed, the time itself may be the news.
        stirred = self._stirred & self._groups.keys() if self.view.running else None
        for group in sorted(stirred or self._groups):
            yield from self.serve(self._groups[group])
        self._stirred.clear()

    def next_of(self, queues: list[Queue]) -> tuple[Queue, Job]:
        if len(queues) == 1:
            return queues[0], self.first(queues[0])
        return min(((q, self.first(q)) for q in queues), key=lambda pair: self.rank(pair[1]))

    def serve(self, queues: list[Queue]) -> Iterator[Job]:
        """The candidates of one group."""
        return self._serve_alone(queues[0]) if len(queues) == 1 else self._serve_shared(queues)

    def _serve_alone(self, queue: Queue) -> Iterator[Job]:
        """The usual case, and the engine's hottest loop."""
        while queue.jobs:
            yield (job := self.first(queue))
            if job.waiting:
                return

    def _serve_shared(self, queues: list[Queue]) -> Iterator[Job]:
        cluster, closed = self.view.cluster, None
        while queues := [queue for queue in queues if queue.jobs]:
            queue, job = self.next_of(queues)
            try:
                cluster.reserved = closed
                yield job
            finally:
                cluster.reserved = None
            if job.waiting:
                closed = np.zeros_like(cluster.used) if closed is None else closed
                closed[queue.allowed, SLOTS] = math.inf
                still_open = closed[:, SLOTS] == 0
                queues = [other for other in queues if other.allowed.dot(still_open)]
