"""First in, first out."""

from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.orders._queues import Queue, Queued


class Fifo(Queued):
    """Jobs start in order of arrival, and one that does not fit holds up the rest of its queue."""

    def first(self, queue: Queue) -> Job:
        return next(iter(queue.jobs))


POLICY = Fifo
