"""Highest response ratio next."""

from collections.abc import Iterator

import numpy as np

from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.orders._sized import Sized

SMALLEST = 1e-9


class Hrrn(Sized):
    """The highest 1 + wait / size goes next: small jobs are favoured, and none waits for ever."""

    def begin(self) -> None:
        self._queue: list[Job] = []
        self._facts = np.zeros((64, 2))  # beside each job of the queue: its arrival and its size

    def submitted(self, job: Job) -> None:
        if len(self._queue) == len(self._facts):
            self._facts = np.vstack([self._facts, self._facts])
        self._facts[len(self._queue)] = job.submitted_s, max(self.size(job), SMALLEST)
        self._queue.append(job)

    def rank(self, job: Job) -> tuple[float, int]:
        until_s = self.view.now_s if job.started_s is None else job.started_s
        return (job.submitted_s - until_s) / max(self.size(job), SMALLEST), job.index

    def candidates(self) -> Iterator[Job]:
        queue = self._queue
        while queue:
            submitted_s, size = self._facts[: len(queue)].T
            # An instant of waiting puts the smallest first among jobs that have just arrived.
            first = int(((self.view.now_s - submitted_s + 1e-6) / size).argmax())
            if queue[first].waiting:
                yield queue[first]
            if queue[first].waiting:
                return
            self._facts[first], queue[first] = self._facts[len(queue) - 1], queue[-1]
            queue.pop()


POLICY = Hrrn
