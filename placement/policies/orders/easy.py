"""EASY backfilling."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import islice

import numpy as np
from pydantic import PositiveInt

from slackwater.core.units import DAY
from slackwater.placement.cluster.job import CPU, SLOTS, Job
from slackwater.placement.cluster.state import free_on
from slackwater.placement.policies.orders._queues import Queue, Queued
from slackwater.placement.policies.orders._reservation import Endings, Reservation, reserve

# The first jobs that must wait, each with its reservation once that has been needed.
Blocked = dict[Job, Reservation | None]


class Easy(Queued):
    """FIFO, but later jobs may start if, by users' time limits, they cannot delay a queue's first.

    Such a job ends before the first one's reservation, or fits beside it. Only `depth` jobs are
    looked at in one pass. Variants change who is `first`, the `followers` and what is `in_time`.
    """

    def __init__(self, depth: PositiveInt = 1000) -> None:
        self.depth = depth

    def begin(self) -> None:
        super().begin()
        self.needs: dict[Job, list[float]] = {}  # of each waiting job's cores
        self._limits = self.view.limits
        self._endings = Endings()
        self._resized: dict[Job, None] = {}
        self._kept: dict[Job, Reservation] = {}  # they hold until a host's load changes
        # The kinds of job that were found to have no room in this pass, beside these reservations.
        self._shut_out: set[Hashable] = set()
        self._kinds: dict[Job, Hashable] = {}
        self._stretchy = False  # whether a sizing may make room

    def first(self, queue: Queue) -> Job:
        return next(iter(queue.jobs))

    def followers(self, queue: Queue) -> Iterable[Job]:
        return queue.jobs

    def limit_s(self, job: Job) -> float:
        return job.time_limit_s or DAY

    def in_time(self, job: Job, stretch: float, first: Job, start_s: float) -> bool:
        """Whether a job, slowed `stretch` times, may use room that `first` needs at `start_s`."""
        return self.view.now_s + stretch * self.limit_s(job) <= start_s

    def submitted(self, job: Job) -> None:
        super().submitted(job)
        self.needs[job] = (job.core * job.demand[:SLOTS]).tolist()
        self._kinds[job] = job.demand.tobytes(), id(job.allowed), job.core, job.spread
        self._stretchy |= job.elastic > 0

    def started(self, job: Job) -> None:
        super().started(job)
        self.needs.pop(job, None)
        self._kinds.pop(job, None)

    def placed(self, job: Job, host: int) -> None:
        self._resized[job] = None
        self._kept.clear()

    def removed(self, job: Job, host: int) -> None:
        super().removed(job, host)
        self._resized[job] = None
        self._kept.clear()

    def ended(self, job: Job) -> None:
        self._endings.forget(job)
        self._resized.pop(job, None)

    def serve(self, queues: list[Queue]) -> Iterator[Job]:
        blocked: Blocked = {}
        self._shut_out.clear()
        while queues := [queue for queue in queues if queue.jobs]:
            queue, first = self.next_of(queues)
            if not blocked:
                yield first
            elif self.may_fit(first, free := self.free(queue)):
                yield from self.offer(first, blocked, free[CPU])
            if first.waiting:
                blocked[first] = None
                queues.remove(queue)
        for first in list(blocked):
            if len(self.queue_of(first).jobs) > 1:
                yield from self.backfill(first, blocked)

    def free(self, queue: Queue) -> tuple[float, float, float]:
        return free_on(self._limits, self.view.cluster.used, queue.allowed)

    def may_fit(self, job: Job, free: tuple[float, float, float]) -> bool:
        needs = self.needs[job]
        enough = needs[0] <= free[0] and needs[1] <= free[1] and needs[2] <= free[2]
        return enough and self._kinds[job] not in self._shut_out

    def backfill(self, first: Job, blocked: Blocked) -> Iterator[Job]:
        queue, needs = self.queue_of(first), self.needs
        cpu, _, gpu = free = self.free(queue)
        looked_at = islice(self.followers(queue), self.depth)
        for job in [job for job in looked_at if needs[job][0] <= cpu and needs[job][2] <= gpu]:
            if job is not first and self.may_fit(job, free):
                yield from self.offer(job, blocked, free[CPU])
                if not job.waiting:
                    free = self.free(queue)

    def offer(self, job: Job, blocked: Blocked, cpu: float) -> Iterator[Job]:
        """Offer a job the room that it can take without delaying any of the blocked ones."""
        cramped = job.elastic and cpu < job.size * job.demand[CPU]
        gets = cpu // job.demand[CPU] if cramped else job.size
        stretch = job.size / max(gets, job.core)
        held: np.ndarray | None = None
        counted_on = {}
        for first, known in blocked.items():
            blocked[first] = reservation = known or self._reserve(first)
            if self.in_time(job, stretch, first, reservation.start_s):
                counted_on[first] = reservation
            elif first.allowed is job.allowed and self.needs[job][CPU] > cpu - reservation.cores:
                return
            else:
                held = reservation.held if held is None else held + reservation.held
        cluster, kind = self.view.cluster, self._kinds[job]
        attempt = kind, *(first in counted_on for first in blocked)
        if attempt in self._shut_out:
            return
        try:
            cluster.reserved = held
            yield job
            if job.waiting and self._lacks_room(job):
                cluster.reserved = None
                self._shut_out.add(kind if self._lacks_room(job) else attempt)
        finally:
            cluster.reserved = None
        if not job.waiting:
            self._shut_out.clear()
            blocked |= {first: kept.counting_on(job) for first, kept in counted_on.items()}

    def _lacks_room(self, job: Job) -> bool:
        """As opposed to being refused by the placement, which may take another of its kind."""
        return not self._stretchy and self.view.cluster.room(job, self.view.cpu_ratio) < job.core

    def endings(self) -> Endings:
        now_s = self.view.now_s
        for job in self._resized:
            self._endings.forget(job)
            if job.hosts and not job.service:
                left_s = (self.limit_s(job) - job.progress_s(now_s)) * job.size / len(job.hosts)
                self._endings.add(job, now_s + left_s)
        self._resized.clear()
        return self._endings

    def _reserve(self, first: Job) -> Reservation:
        if first not in self._kept:
            self._kept[first] = reserve(first, self.endings(), self.view)
        return self._kept[first]


POLICY = Easy
