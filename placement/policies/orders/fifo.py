"""First in, first out."""

from collections import deque
from collections.abc import Iterator

from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.base import Order


class Fifo(Order):
    """Jobs start in order of arrival, and one that does not fit holds up the rest."""

    def begin(self) -> None:
        self._queue: deque[Job] = deque()

    def submitted(self, job: Job) -> None:
        self._queue.append(job)

    def candidates(self) -> Iterator[Job]:
        queue = self._queue
        while queue:
            if queue[0].waiting:
                yield queue[0]
            if queue[0].waiting:
                return
            queue.popleft()


POLICY = Fifo
