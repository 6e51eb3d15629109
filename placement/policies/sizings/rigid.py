"""All or nothing."""

from collections.abc import Iterator

from slackwater.placement.policies.base import Order, Resize, Sizing


class Rigid(Sizing):
    """A job starts when all its components fit, and keeps them to the end."""

    def resizes(self, order: Order) -> Iterator[Resize]:
        for job in order.candidates():
            size = job.core + job.elastic
            yield Resize(job, size, size)


POLICY = Rigid
