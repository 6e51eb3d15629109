"""Highest response ratio next."""

from collections import defaultdict

import numpy as np

from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.orders._queues import Queue
from slackwater.placement.policies.orders._sized import Sized

SMALLEST = 1e-9


class Hrrn(Sized):
    """The highest 1 + wait / size goes next: small jobs are favoured, and none waits for ever."""

    def begin(self) -> None:
        super().begin()
        self._jobs: dict[Queue, list[Job]] = defaultdict(list)
        # Beside each of those jobs: its arrival and its size.
        self._facts: dict[Queue, np.ndarray] = defaultdict(lambda: np.zeros((64, 2)))

    def submitted(self, job: Job) -> None:
        super().submitted(job)
        jobs = self._jobs[queue := self.queue_of(job)]
        if len(jobs) == len(self._facts[queue]):
            self._facts[queue] = np.tile(self._facts[queue], (2, 1))
        self._facts[queue][len(jobs)] = job.submitted_s, max(self.size(job), SMALLEST)
        jobs.append(job)

    def rank(self, job: Job) -> tuple[float, int]:
        until_s = self.view.now_s if job.started_s is None else job.started_s
        return (job.submitted_s - until_s) / max(self.size(job), SMALLEST), job.index

    def first(self, queue: Queue) -> Job:
        jobs, facts = self._jobs[queue], self._facts[queue]
        while True:
            submitted_s, size = facts[: len(jobs)].T
            # An instant of waiting puts the smallest first among jobs that have just arrived.
            first = int(((self.view.now_s - submitted_s + 1e-6) / size).argmax())
            if jobs[first].waiting:
                return jobs[first]
            facts[first], jobs[first] = facts[len(jobs) - 1], jobs[-1]
            jobs.pop()


POLICY = Hrrn
