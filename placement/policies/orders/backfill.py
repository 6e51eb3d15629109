"""Backfilling by the whole predicted distribution of each job's run time."""

from collections.abc import Iterable
from itertools import chain, islice
from statistics import fmean
from typing import NamedTuple

from pydantic import PositiveInt

from slackwater.core.backtest.metrics.scheduling import SHORTEST_RUN_S
from slackwater.core.settings.fields import Duration
from slackwater.core.units import DAY, MINUTE
from slackwater.placement.cluster.job import CPU, Job
from slackwater.placement.policies.orders._queues import Queue
from slackwater.placement.policies.orders.sjbf import Sjbf

WIDTH_POWER, USUAL_WIDTH = 0.15, 0.01  # a job that is this wide ages by the clock
HALF_HEAD_START_S = 3 * MINUTE  # for a job that is sure to take the whole cluster for this long


class Guess(NamedTuple):
    """`urgency` is the slowdown that a second of waiting is expected to add.

    `size` is the expected work over that, which is the ratio of Smith's rule.
    """

    run_times: list[float]
    urgency: float
    size: float
    ageing: float
    head_start_s: float


class Backfill(Sjbf):
    """Gaps go first to the jobs whose waiting costs most slowdown for the work that they bring.

    Such jobs also count as up to `head_start` older, and wide jobs, which gaps never serve, age
    a little faster. A job may bet on ending before the reservation: one that is sure to run for
    `patience` may overrun by that long, one that runs half as long by twice that. Bets stop at
    the moment first promised to the reserved job, so they cannot put it off again and again.
    """

    uses = ("run_time",)

    def __init__(
        self,
        depth: PositiveInt = 1000,
        patience: Duration = 10 * MINUTE,
        head_start: Duration = DAY,
    ) -> None:
        super().__init__(depth)
        self.patience, self.head_start = patience, head_start

    def begin(self) -> None:
        super().begin()
        self._cores = float(self.view.cluster.capacity[:, CPU].sum())
        self._guesses: dict[Job, Guess] = {}
        self._promised_s: dict[Job, float] = {}

    def submitted(self, job: Job) -> None:
        run_times = self.view.predictions.run_times(job).tolist()
        urgency = fmean([1 / max(run_s, SHORTEST_RUN_S) for run_s in run_times])
        width = job.size * float(job.demand[CPU]) / self._cores or 1 / self._cores
        size = width * fmean(run_times) / urgency
        head_start_s = self.head_start / (1 + size**0.5 / HALF_HEAD_START_S)
        ageing = (width / USUAL_WIDTH) ** WIDTH_POWER
        self._guesses[job] = Guess(run_times, urgency, size, ageing, head_start_s)
        super().submitted(job)

    def ended(self, job: Job) -> None:
        super().ended(job)
        self._guesses.pop(job, None)
        self._promised_s.pop(job, None)

    def size(self, job: Job) -> float:
        return self._guesses[job].size

    def limit_s(self, job: Job) -> float:
        """Reservations rest on limits: made too early, they would be lost to bets."""
        run_times = self._guesses[job].run_times
        return (job.time_limit_s if len(run_times) > 1 else None) or run_times[-1]

    def first(self, queue: Queue) -> Job:
        candidates: Iterable[Job] = queue.jobs
        if len(queue.jobs) > self.depth:  # the oldest and the smallest
            ends = queue.jobs, self.followers(queue)
            candidates = chain(*(islice(jobs, self.depth) for jobs in ends))
        return max(candidates, key=self._age_s)

    def _age_s(self, job: Job) -> float:
        guess = self._guesses[job]
        return (self.view.now_s - job.submitted_s) * guess.ageing + guess.head_start_s

    def rank(self, job: Job) -> tuple[float, int]:
        return -self._age_s(job), job.index

    def in_time(self, job: Job, stretch: float, first: Job, start_s: float) -> bool:
        gap_s = min(start_s, self._promised_s.setdefault(first, start_s)) - self.view.now_s
        if super().in_time(job, stretch, first, start_s):
            return True
        run_times, urgency, *_ = self._guesses[job]
        overrun_s = sum(max(stretch * run_s - gap_s, 0) for run_s in run_times) / len(run_times)
        return gap_s > 0 and overrun_s < self.patience**2 * urgency


POLICY = Backfill
