"""Start small and grow."""

from collections.abc import Iterator

from slackwater.placement.policies.base import Order, Resize
from slackwater.placement.policies.sizings._elastic import Elastic


class Malleable(Elastic):
    """A job starts once its cores fit, is topped up before the next starts, and never shrinks."""

    def resizes(self, order: Order) -> Iterator[Resize]:
        yield from self.top_up(order)
        for job in order.candidates():
            yield Resize(job, job.core, job.size)


POLICY = Malleable
