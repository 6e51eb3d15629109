"""Slurm's multifactor priority and backfill scheduler, with the options of slurm.conf."""

import math
from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np

from slackwater.core.units import MINUTE
from slackwater.placement.cluster.job import CPU, SLOTS, Job
from slackwater.placement.policies.orders._fair_tree import Associations
from slackwater.placement.policies.orders._profile import next_to_start
from slackwater.placement.policies.orders._queues import Queue, Queued
from slackwater.placement.policies.orders.easy import Blocked, Easy
from slackwater.placement.policies.slurm_conf import SlurmConf

# A job's row starts with its cores, memory and GPUs. FIXED is the priority that never changes.
LIMIT, ELIGIBLE, TIER, FIXED, USER, PRIORITY = range(SLOTS, SLOTS + 6)


class Slurm(Easy):
    """By partition tier, then by a weighted sum of age, fair share, size, partition and QOS.

    A job is backfilled if, by time limits, it delays no job of a higher priority that could start
    within `bf_window`. The first of each queue reserves hosts, and the others amounts.
    """

    preset: ClassVar[str] = ""

    def __init__(self, **options: str) -> None:
        self.options = dict(pair.split("=") for pair in self.preset.split(",") if pair) | options
        self.conf = SlurmConf.of(self.options)

    def inherit(self, site: Mapping[str, str]) -> None:
        """Take from a site's slurm.conf whatever the policy's own options do not set."""
        own = {name.lower() for name in self.options}
        kept = {name: value for name, value in site.items() if name.lower() not in own}
        if any(name.startswith("priorityweight") for name in own):
            kept.pop("PriorityType", None)  # weights would do nothing under priority/basic
        self.conf = SlurmConf.of(kept | self.options)

    def begin(self) -> None:
        super().begin()
        conf = self.conf
        self._weighted = conf.PriorityType == "priority/multifactor"
        self._users = Associations(conf.Fairshare, conf.PriorityDecayHalfLife)
        self._fair = np.zeros(0)  # each user's weighted factor
        self._cores = float(self.view.cluster.capacity[:, CPU].sum())
        self._rows = np.zeros((64, PRIORITY + 1))  # by the job's index
        self._waiting: dict[int, Job] = {}
        self._ranked: dict[Queue, list[int]] = defaultdict(list)
        self._period = -math.inf

    def _size_factor(self, job: Job, limit_s: float) -> float:
        hosts = len(self.view.cluster)
        by_cores = job.size * job.demand[CPU] / self._cores
        by_nodes = min(job.size if job.spread else 1, hosts) / hosts if hosts > 1 else by_cores
        factor = (by_nodes + by_cores) / 2
        if "SMALL_RELATIVE_TO_TIME" in self.conf.PriorityFlags:
            factor = max(by_nodes, by_cores) / math.ceil(limit_s / MINUTE)
        return min(max(1 - factor if self.conf.PriorityFavorSmall else factor, 0), 1)

    def _fixed_priority(self, job: Job, limit_s: float) -> float:
        conf = self.conf
        partition, qos = conf.PriorityJobFactor, conf.QOS
        return (
            conf.PriorityWeightJobSize * self._size_factor(job, limit_s)
            + conf.PriorityWeightPartition
            * (partition.get(job.category or "", 1) / max([1, *partition.values()]))
            + conf.PriorityWeightQOS * qos.get(job.qos or "", 0) / max([1, *qos.values()])
        )

    def _prioritise(self, indexes: np.ndarray) -> None:
        if not self._weighted:
            return
        conf, rows = self.conf, self._rows[indexes]
        age = np.minimum((self.view.now_s - rows[:, ELIGIBLE]) / max(conf.PriorityMaxAge, 1), 1)
        total = rows[:, FIXED] + conf.PriorityWeightAge * age
        if conf.PriorityWeightFairshare:
            if len(self._fair) < len(self._users):
                self._share_out()
            total += self._fair[rows[:, USER].astype(int)]
        self._rows[indexes, PRIORITY] = np.maximum(np.floor(total), 1)

    def _share_out(self) -> None:
        conf, now_s = self.conf, self.view.now_s
        self._fair = conf.PriorityWeightFairshare * (
            self._users.classic(now_s, conf.FairShareDampeningFactor)
            if "NO_FAIR_TREE" in conf.PriorityFlags
            else self._users.fair_tree(now_s)
        )

    def _recalculate(self) -> None:
        """As in Slurm, priorities stand for a `PriorityCalcPeriod`."""
        period = self.view.now_s // self.conf.PriorityCalcPeriod
        if period == self._period or not self._weighted:
            return
        self._period, self._fair = period, np.zeros(0)
        for ranked in self._ranked.values():
            if ranked:
                self._prioritise(indexes := np.array(ranked))
                tier, priority = self._rows[indexes][:, [TIER, PRIORITY]].T
                ranked[:] = indexes[np.lexsort((indexes, -priority, -tier))].tolist()

    def _key(self, index: int) -> tuple[float, float, int]:
        return -self._rows.item(index, TIER), -self._rows.item(index, PRIORITY), index

    def rank(self, job: Job) -> tuple[float, float, int]:
        return self._key(job.index)

    def submitted(self, job: Job) -> None:
        super().submitted(job)
        self._recalculate()
        if job.index >= len(self._rows):
            self._rows = np.pad(self._rows, ((0, job.index + 1), (0, 0)))
        limit_s, tier = self.limit_s(job), self.conf.PriorityTier.get(job.category or "", 1)
        facts = limit_s, job.submitted_s, tier, self._fixed_priority(job, limit_s)
        self._rows[job.index] = *self.needs[job], *facts, self._users.of(job), 0
        self._prioritise(np.array([job.index]))
        self._waiting[job.index] = job
        insort(self._ranked[self.queue_of(job)], job.index, key=self._key)

    def started(self, job: Job) -> None:
        super().started(job)
        if self._waiting.pop(job.index, None):
            self._ranked[self.queue_of(job)].remove(job.index)

    def placed(self, job: Job, host: int) -> None:
        super().placed(job, host)
        if self.conf.PriorityWeightFairshare:
            self._users.hold(job, job.demand[CPU], self.view.now_s)

    def removed(self, job: Job, host: int) -> None:
        super().removed(job, host)
        if self.conf.PriorityWeightFairshare:
            self._users.hold(job, -job.demand[CPU], self.view.now_s)

    def first(self, queue: Queue) -> Job:
        return self._waiting[self._ranked[queue][0]]

    def in_time(self, job: Job, stretch: float, first: Job, start_s: float) -> bool:
        beyond = start_s > self.view.now_s + self.conf.bf_window * MINUTE
        return beyond or super().in_time(job, stretch, first, start_s)

    def serve(self, queues: list[Queue]) -> Iterator[Job]:
        self._recalculate()
        if self.conf.SchedulerType == "sched/builtin":
            return Queued.serve(self, queues)
        return super().serve(queues)

    def _tested(self, queue: Queue) -> np.ndarray:
        """The jobs that one backfill pass looks at."""
        most, each = self.conf.bf_max_job_test, self.conf.bf_max_job_user
        if not each:
            return np.array(self._ranked[queue][:most])
        ranked = np.array(self._ranked[queue])
        users = self._rows[ranked, USER]
        by_user = users.argsort(kind="stable")
        earlier = np.arange(len(users)) - np.searchsorted(users[by_user], users[by_user])
        return ranked[np.sort(by_user[earlier < each])[:most]]

    def backfill(self, first: Job, blocked: Blocked) -> Iterator[Job]:
        queue, now_s = self.queue_of(first), self.view.now_s
        tested, tried = self._tested(queue), 1
        while tried < len(tested):
            free = self.free(queue)
            found = next_to_start(
                np.array(free),
                self.endings().table(),
                queue.allowed,
                float(now_s),
                float(self.conf.bf_window * MINUTE),
                self._rows[tested],
                tried,
            )
            if found < 0:
                return
            job = self._waiting[tested.item(found)]
            yield from self.offer(job, blocked, free[CPU])
            tested, tried = (
                (tested, found + 1) if job.waiting else (np.delete(tested, found), found)
            )


POLICY = Slurm
