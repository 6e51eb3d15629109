"""EASY backfilling."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import islice

from pydantic import PositiveInt

from slackwater.placement.cluster.job import CPU, SLOTS, Job
from slackwater.placement.cluster.predictions import Predictions
from slackwater.placement.cluster.state import ROUNDING
from slackwater.placement.policies.base import Order
from slackwater.placement.policies.orders._reservation import Endings, Reservation, reserve

DECLARED = Predictions()


class Easy(Order):
    """FIFO, but later jobs may start if, by users' time limits, they cannot delay the first.

    Such a job ends before the first one's reservation, or fits beside it. Only `depth` jobs are
    looked at in one pass. Variants change who is `first`, the `followers` and what is `in_time`.
    """

    def __init__(self, depth: PositiveInt = 1000) -> None:
        self.depth = depth

    def begin(self) -> None:
        self.queue: OrderedDict[Job, list[float]] = OrderedDict()  # with what its cores need
        self._capacity = self.view.limits.sum(axis=0)
        self._endings = Endings()
        self._resized: dict[Job, None] = {}
        self._kept: tuple[Job, Reservation] | None = None  # holds until a host's load changes

    def first(self) -> Job:
        return next(iter(self.queue))

    def followers(self) -> Iterable[Job]:
        return self.queue

    def limit_s(self, job: Job) -> float:
        return DECLARED.run_time(job).q90

    def in_time(self, job: Job, stretch: float, first: Job, start_s: float) -> bool:
        """Whether a job, slowed `stretch` times, may use room that `first` needs at `start_s`."""
        return self.view.now_s + stretch * self.limit_s(job) <= start_s

    def submitted(self, job: Job) -> None:
        self.queue[job] = (job.core * job.demand[:SLOTS]).tolist()

    def started(self, job: Job) -> None:
        self.queue.pop(job, None)

    def placed(self, job: Job, host: int) -> None:
        self._resized[job], self._kept = None, None

    removed = placed

    def ended(self, job: Job) -> None:
        self._endings.forget(job)
        self._resized.pop(job, None)

    def candidates(self) -> Iterator[Job]:
        while self.queue:
            first = self.first()
            yield first
            if first.waiting:
                yield from self._backfill(first)
                return

    def _backfill(self, first: Job) -> Iterator[Job]:
        cluster, queue, reservation = self.view.cluster, self.queue, None
        cpu, memory, gpu, _ = self._free()
        small = [job for job in islice(self.followers(), self.depth) if queue[job][CPU] <= cpu]
        for job in small:
            needs = queue[job]
            if job is first or needs[0] > cpu or needs[1] > memory or needs[2] > gpu:
                continue
            reservation = reservation or self._reserve(first)
            cramped = job.elastic and cpu < job.size * job.demand[CPU]
            gets = cpu // job.demand[CPU] if cramped else job.size
            in_time = self.in_time(job, job.size / max(gets, job.core), first, reservation.start_s)
            if not in_time and needs[CPU] > cpu - reservation.cores:
                continue
            try:
                cluster.reserved = None if in_time else reservation.held
                yield job
            finally:
                cluster.reserved = None
            if not job.waiting:
                cpu, memory, gpu, _ = self._free()
                if in_time:
                    reservation = reservation.counting_on(job)

    def _free(self) -> list[float]:
        return (self._capacity * ROUNDING - self.view.cluster.used.sum(axis=0)).tolist()

    def _reserve(self, first: Job) -> Reservation:
        if self._kept and self._kept[0] is first:
            return self._kept[1]
        now_s = self.view.now_s
        for job in self._resized:
            self._endings.forget(job)
            if job.hosts and not job.service:
                left_s = (self.limit_s(job) - job.progress_s(now_s)) * job.size / len(job.hosts)
                self._endings.add(job, now_s + left_s)
        self._resized.clear()
        self._kept = first, reserve(first, self._endings, self.view)
        return self._kept[1]


POLICY = Easy
