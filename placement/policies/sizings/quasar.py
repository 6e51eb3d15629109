"""Quasar (Delimitrou and Kozyrakis, ASPLOS 2014), as we read it: targets, not reservations."""

import math
from collections.abc import Iterator
from typing import Annotated, NamedTuple

from pydantic import Field

from slackwater.core.units import DAY
from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.performance import ANY_MACHINE, TARGET_ROUNDING, Performance
from slackwater.placement.policies.base import Order, Resize, Sizing


class Option(NamedTuple):
    """Hosts for a job: the speed expected on them, and how many of them are empty."""

    hosts: list[int]
    speed: float
    opened: int


class Quasar(Sizing):
    """Chooses size and hosts together: the least that meets the target and harms no neighbour.

    A job that is seen to fall behind is reclassified after `review_s`, and moved if that helps.
    Jobs without a measured target get what they ask for.
    """

    uses = ("performance",)
    needs_targets = True
    usual_placement = "least-loaded"

    def __init__(
        self, reclassify: bool = True, review_s: Annotated[float, Field(ge=1, le=1e9)] = 60
    ) -> None:
        self.reclassify, self.review_s = reclassify, review_s

    def begin(self) -> None:
        self._review_at: dict[Job, float] = {}

    def ended(self, job: Job) -> None:
        self._review_at.pop(job, None)

    def resizes(self, order: Order) -> Iterator[Resize]:
        beliefs = self.view.predictions.performance
        if beliefs and self.reclassify:
            yield from self._review(beliefs)
        for job in order.candidates():
            if beliefs is None or not beliefs.has_target(job):
                yield Resize(job, job.size, job.size)
            elif option := self._best(beliefs, job):
                yield from self._move(job, option.hosts)
            elif not self.view.running:  # nothing is thought to work, and waiting will not help
                yield Resize(job, job.size, job.size)

    def _review(self, beliefs: Performance) -> Iterator[Resize]:
        now_s = self.view.now_s
        due = [job for job, time_s in self._review_at.items() if time_s <= now_s and job.speed]
        behind = [job for job in due if job.speed * TARGET_ROUNDING < self._needed_speed(job)]
        for job in behind:  # before any move, while speeds still match placements
            beliefs.learn(job, self.view.cluster)
        for job in behind:
            self._review_at[job] = now_s + self.review_s
            before = list(job.hosts)
            yield Resize(job, 0, 0)
            option = self._best(beliefs, job)
            if option and option.hosts != before and self._pays(job, option):
                yield from self._move(job, option.hosts)
            if not job.hosts:
                yield Resize(job, len(before), len(before), before)
            if not job.hosts:  # the placement no longer accepts it where it was
                yield Resize(job, job.core, job.size)

    def _pays(self, job: Job, option: Option) -> bool:
        """Whether it would end sooner there, though it stands still while it moves."""
        left_s = (job.time_limit_s or DAY) - job.progress_s(self.view.now_s)
        saved_s = max(left_s, self.review_s) * (1 / job.speed - TARGET_ROUNDING / option.speed)
        return saved_s > self.view.costs.move_s

    def _move(self, job: Job, hosts: list[int]) -> Iterator[Resize]:
        yield Resize(job, len(hosts), len(hosts), hosts)
        if job.hosts and self.reclassify:
            moving_s = self.view.costs.move_s if job.started_s != self.view.now_s else 0
            self._review_at[job] = self.view.now_s + moving_s + self.review_s
            self.view.wake_at(self._review_at[job])

    def _needed_speed(self, job: Job, after_s: float = 0.0) -> float:
        """1 keeps to the target. With a time limit, time that was lost has to be made up."""
        if job.time_limit_s is None:
            return 1.0
        now_s = max(self.view.now_s + after_s, job.changed_s)
        left_s = job.submitted_s + job.time_limit_s - now_s
        work_s = job.time_limit_s - job.progress_s(self.view.now_s)
        return work_s / left_s if left_s > 0 else 1.0

    def _best(self, beliefs: Performance, job: Job) -> Option | None:
        """Of the options that are fast enough the thriftiest; failing that, the fastest."""
        needed = self._needed_speed(job, 0 if job.waiting else self.view.costs.move_s)
        options = list(self._options(beliefs, job, needed))
        if enough := [option for option in options if option.speed * TARGET_ROUNDING >= needed]:
            return min(enough, key=lambda option: (len(option.hosts), option.opened, option.speed))
        return max(options, key=lambda option: option.speed, default=None)

    def _options(self, beliefs: Performance, job: Job, needed: float) -> Iterator[Option]:
        """For each machine type and size: the least disturbed hosts, and the busiest that do."""
        assert job.target
        residents, curve = self.view.cluster.residents, beliefs.curve(job)
        slowdowns = {
            host: beliefs.slowdown(job, residents[host])
            for host in self.view.cluster.candidates(job, self.view.cpu_ratio).tolist()
            if all(self._can_bear(beliefs, other, host, job) for other in residents[host])
        }
        calm_first = sorted(slowdowns, key=slowdowns.__getitem__)
        for machine, nodes in curve.settings if curve else [(ANY_MACHINE, job.size)]:
            fitting = [h for h in calm_first if machine in (ANY_MACHINE, beliefs.machines[h])]
            alone = job.target / beliefs.value(job, [machine], nodes)
            bearable = [
                host for host in fitting if alone / slowdowns[host] * TARGET_ROUNDING >= needed
            ]
            busy_first = sorted(bearable, key=lambda host: not residents[host])
            for hosts in (fitting[:nodes], busy_first[:nodes]):
                if len(hosts) == nodes >= job.core:
                    speed = alone / max(slowdowns[host] for host in hosts)
                    if speed > 0:
                        yield Option(hosts, speed, sum(not residents[host] for host in hosts))

    def _can_bear(self, beliefs: Performance, resident: Job, host: int, newcomer: Job) -> bool:
        added = beliefs.pair(resident, newcomer)
        if not resident.target or not beliefs.has_target(resident):
            return added < math.inf
        alone = beliefs.value(resident, [beliefs.machines[host]], len(resident.hosts))
        slowdown = beliefs.slowdown(resident, self.view.cluster.residents[host]) * added
        speed = resident.target / (alone * slowdown)
        return added <= 1 or speed * TARGET_ROUNDING >= self._needed_speed(resident)


POLICY = Quasar
