"""Backfilling in the order of decayed fair-share priority, as many Slurm sites run it."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from heapq import merge
from typing import Annotated

from pydantic import Field, PositiveInt

from slackwater.core.settings.fields import Duration
from slackwater.core.units import WEEK
from slackwater.placement.cluster.job import CPU, Job
from slackwater.placement.policies.orders._queues import Queue
from slackwater.placement.policies.orders._weights import parse_weights
from slackwater.placement.policies.orders.easy import Easy

OLDEST_S = WEEK  # waiting for longer adds no priority


@dataclass(slots=True)
class Account:
    """`usage` is in decayed cores: what a tenant that always held that many would have."""

    weight: float
    held: float = 0.0
    usage: float = 0.0
    factor: float = 1.0


class FairShare(Easy):
    """Priority is 2^(-share of past use / share of weights), plus `age` for a week of waiting.

    Past use is the cores that a tenant held, forgotten with `half_life`.
    """

    def __init__(
        self,
        depth: PositiveInt = 1000,
        weights: str = "",
        half_life: Annotated[Duration, Field(gt=0)] = WEEK,
        age: Annotated[float, Field(ge=0, le=1e6)] = 1.0,
    ) -> None:
        super().__init__(depth)
        self.weights, self.half_life, self.age = parse_weights(weights), half_life, age

    def begin(self) -> None:
        super().begin()
        self._accounts: dict[str, Account] = {}
        self._by_tenant: dict[Queue, dict[str, OrderedDict[Job, None]]] = defaultdict(dict)
        self._settled_s: float | None = None

    def _account(self, job: Job) -> Account:
        self._settle()
        if job.tenant not in self._accounts:
            self._accounts[job.tenant] = Account(self.weights.get(job.tenant, 1))
        return self._accounts[job.tenant]

    def _settle(self) -> None:
        now_s, accounts = self.view.now_s, self._accounts.values()
        if self._settled_s is not None and now_s > self._settled_s:
            kept = 0.5 ** ((now_s - self._settled_s) / self.half_life)
            for account in accounts:
                account.usage = kept * account.usage + (1 - kept) * max(account.held, 0)
            usage, weight = sum(a.usage for a in accounts), sum(a.weight for a in accounts)
            for account in accounts if usage else ():
                account.factor = 0.5 ** (account.usage / usage * weight / account.weight)
        self._settled_s = now_s

    def submitted(self, job: Job) -> None:
        super().submitted(job)
        self._account(job)
        self._by_tenant[self.queue_of(job)].setdefault(job.tenant, OrderedDict())[job] = None

    def started(self, job: Job) -> None:
        super().started(job)
        if not job.service:
            tenants = self._by_tenant[self.queue_of(job)]
            del tenants[job.tenant][job]
            if not tenants[job.tenant]:
                del tenants[job.tenant]

    def placed(self, job: Job, host: int) -> None:
        super().placed(job, host)
        self._account(job).held += float(job.demand[CPU])

    def removed(self, job: Job, host: int) -> None:
        super().removed(job, host)
        self._account(job).held -= float(job.demand[CPU])

    def rank(self, job: Job) -> tuple[float, int]:
        age = min((self.view.now_s - job.submitted_s) / OLDEST_S, 1)
        return -self._accounts[job.tenant].factor - self.age * age, job.index

    def first(self, queue: Queue) -> Job:
        self._settle()
        return min((next(iter(jobs)) for jobs in self._by_tenant[queue].values()), key=self.rank)

    def followers(self, queue: Queue) -> Iterable[Job]:
        return merge(*self._by_tenant[queue].values(), key=self.rank)


POLICY = FairShare
