"""Backfilling for the least mean wait, on predicted run times alone."""

import math
from bisect import bisect_right
from collections import OrderedDict, defaultdict
from collections.abc import Hashable, Iterator
from statistics import fmean

from slackwater.core.settings.fields import Duration
from slackwater.core.units import DAY, MINUTE
from slackwater.placement.cluster.job import CPU, Job
from slackwater.placement.policies.orders._queues import Queue
from slackwater.placement.policies.orders._remaining import remaining_s
from slackwater.placement.policies.orders._reservation import Endings
from slackwater.placement.policies.orders._sized import devices
from slackwater.placement.policies.orders.easy import Blocked, Easy

# Chosen on Helios. At 1, which is QSSF's, short gangs starve behind narrow jobs that run for days.
WIDTH_POWER = 0.5
REPREDICT_S = 15 * MINUTE
Batch = OrderedDict[Job, None]


class LeastWait(Easy):
    """Hosts are reserved for the job with the least expected run time x the root of its devices.

    Another job may use them if the wait that it saves outweighs the delay that it is expected to
    cause, each counted once for every job of the same batch. A batch is a tenant's waiting jobs of
    one size, which keep their order. A job that has waited for `max_wait` goes before all others.
    """

    uses = ("run_time",)

    def __init__(self, max_wait: Duration = 5 * DAY) -> None:
        super().__init__()
        self.max_wait = max_wait

    def begin(self) -> None:
        super().begin()
        self._batches: dict[Queue, dict[Hashable, Batch]] = defaultdict(dict)
        self._batch_of: dict[Job, Batch] = {}
        self._run_times: dict[Job, list[float]] = {}
        self._sizes: dict[Job, float] = {}
        self._predicted_s = -math.inf

    def submitted(self, job: Job) -> None:
        super().submitted(job)
        batch = self._batches[self.queue_of(job)].setdefault(_kind(job), OrderedDict())
        batch[job], self._batch_of[job] = None, batch
        self._run_times[job] = run_times = self.view.predictions.run_times(job).tolist()
        self._sizes[job] = fmean(run_times) * devices(job) ** WIDTH_POWER

    def started(self, job: Job) -> None:
        super().started(job)
        if batch := self._batch_of.pop(job, None):
            del batch[job]
            if not batch:
                del self._batches[self.queue_of(job)][_kind(job)]

    def ended(self, job: Job) -> None:
        super().ended(job)
        self._run_times.pop(job, None)
        self._sizes.pop(job, None)

    def _overdue(self, job: Job) -> bool:
        return job.waiting and self.view.now_s - job.submitted_s > self.max_wait

    def rank(self, job: Job) -> tuple[float, int]:
        return -1 if self._overdue(job) else self._sizes[job], job.index

    def _heads(self, queue: Queue) -> list[Job]:
        return [next(iter(batch)) for batch in self._batches[queue].values()]

    def first(self, queue: Queue) -> Job:
        return min(self._heads(queue), key=self.rank)

    def backfill(self, first: Job, blocked: Blocked) -> Iterator[Job]:
        queue = self.queue_of(first)
        free = self.free(queue)
        heads = [job for job in self._heads(queue) if job is not first and self.may_fit(job, free)]
        for batch in [self._batch_of[job] for job in sorted(heads, key=self.rank)]:
            while batch and self.may_fit(job := next(iter(batch)), free):
                yield from self.offer(job, blocked, free[CPU])
                if job.waiting:
                    break
                free = self.free(queue)

    def limit_s(self, job: Job) -> float:
        """The median, given how long it has run."""
        now_s = self.view.now_s
        return job.progress_s(now_s) + remaining_s(job, self._run_times[job], now_s)

    def endings(self) -> Endings:
        if self.view.now_s > self._predicted_s + REPREDICT_S:
            self._predicted_s = self.view.now_s
            self._resized |= dict.fromkeys(self.view.running.values())
        return super().endings()

    def in_time(self, job: Job, stretch: float, first: Job, start_s: float) -> bool:
        gap_s = max(start_s - self.view.now_s, 0)
        run_times = self._run_times[job]
        longer = run_times[bisect_right(run_times, gap_s / stretch) :]
        overrun_s = (stretch * sum(longer) - gap_s * len(longer)) / len(run_times)
        if self._overdue(first):
            return not longer
        return overrun_s * len(self._batch_of[first]) <= gap_s * len(self._batch_of[job])


def _kind(job: Job) -> Hashable:
    return job.tenant, job.size, job.demand.tobytes(), job.time_limit_s


POLICY = LeastWait
