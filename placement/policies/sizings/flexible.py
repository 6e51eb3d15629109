"""Cores first, elastic components from what is left."""

from collections.abc import Iterator, Sequence

import numpy as np

from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.state import ROUNDING, components_in
from slackwater.placement.policies.base import Order, Resize
from slackwater.placement.policies.sizings._elastic import Elastic


class Flexible(Elastic):
    """Jobs are admitted on their cores until together they could fill the cluster.

    Elastic components go to the running jobs in order, and are taken back from the last. With
    `preempt`, a job is also admitted to a full cluster at the cost of those that rank below it.
    Core components are never taken.
    """

    def __init__(self, preempt: bool = True) -> None:
        self.preempt = preempt

    def resizes(self, order: Order) -> Iterator[Resize]:
        yield from self.top_up(order)
        for job in order.candidates():
            yield Resize(job, job.core, job.core)
            changed = not job.waiting
            if job.waiting and self.stretchy:
                for resize in self._make_room(job, self._donors(job, order)):
                    changed = True
                    yield resize
            if changed:
                yield from self.top_up(order)
        yield from self._rebalance(order)

    def _holders(self, order: Order) -> list[Job]:
        """The jobs that hold elastic components, the least deserving first."""
        holders = [job for job in self.stretchy if len(job.hosts) > job.core]
        return sorted(holders, key=order.rank, reverse=True)

    def _donors(self, job: Job, order: Order) -> list[Job]:
        if not self._saturated(job):
            return self._holders(order)
        if not self.preempt:
            return []
        rank = order.rank(job)
        return [holder for holder in self._holders(order) if order.rank(holder) > rank]

    def _saturated(self, job: Job) -> bool:
        """Whether the running jobs already want all that there is of something this one needs."""
        if any(job.allowed[other.hosts].any() for other in self.short()):
            return True
        room = self._room(slack=1 / ROUNDING)[job.allowed].clip(0).sum(axis=0)
        return bool((room[job.demand > 0] == 0).any())

    def _room(self, slack: float = 1.0) -> np.ndarray:
        return self.view.limits * slack - self.view.cluster.used

    def _make_room(self, job: Job, donors: Sequence[Job]) -> Iterator[Resize]:
        """Take elastic components until a waiting job starts, unless even all would not do."""
        if not donors:
            return
        room = self._room()
        for donor in donors:
            np.add.at(room, donor.hosts[donor.core :], donor.demand)
        fits = components_in(room, job.demand) * job.allowed
        if np.minimum(fits, 1 if job.spread else np.inf).sum() < job.core:
            return
        for donor in donors:
            for host in donor.hosts[donor.core :][::-1]:
                if fits[host]:
                    yield _without(donor, host)
                    yield Resize(job, job.core, job.core)
                    if not job.waiting:
                        return

    def _rebalance(self, order: Order) -> Iterator[Resize]:
        """Move elastic components from jobs that rank lower to those that are short of them."""
        takers = sorted(self.short(), key=order.rank)
        donors, moved = self._holders(order) if takers else [], False
        for job in takers:
            for donor in donors:
                if not self._deserves(job, donor, order):
                    break
                for resize in self._transfer(donor, job, order):
                    moved = True
                    yield resize
            donors = self._holders(order) if moved else donors
        if moved:
            yield from self.top_up(order)

    def _deserves(self, job: Job, donor: Job, order: Order) -> bool:
        return len(job.hosts) < self.wanted(job) and order.rank(job) < order.rank(donor)

    def _transfer(self, donor: Job, job: Job, order: Order) -> Iterator[Resize]:
        for host in donor.hosts[donor.core :][::-1]:
            if not self._deserves(job, donor, order):
                return
            if job.allowed[host] and not (job.spread and host in job.hosts):
                yield _without(donor, host)
                if order.rank(donor) < order.rank(job):  # under a fair order they would only swap
                    yield Resize(donor, 0, len(donor.hosts) + 1, [host])
                    return
                yield Resize(job, 0, self.wanted(job))


def _without(job: Job, host: int) -> Resize:
    return Resize(job, 0, len(job.hosts) - 1, [host])


POLICY = Flexible
