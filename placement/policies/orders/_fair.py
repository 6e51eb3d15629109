"""What the five fair orders have in common: the tenant with the lowest share goes next."""

import math
from collections import deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from heapq import heapify, heappop, heapreplace
from typing import ClassVar

import numpy as np

from slackwater.placement.cluster.job import CPU, Job
from slackwater.placement.cluster.state import ROUNDING
from slackwater.placement.policies.base import Order
from slackwater.placement.policies.orders._weights import parse_weights
from slackwater.placement.shares.rules import Rule, whole_share

DIGITS = 12  # shares that differ only by rounding are a tie


@dataclass(slots=True, eq=False)
class Tenant:
    """`queues` holds its waiting jobs by shape. Ties go to the lowest `number`."""

    number: int
    weight: float
    share: float = 0.0
    queues: dict[int, deque[Job]] = field(default_factory=dict)

    @property
    def turn(self) -> tuple[float, int]:
        return round(self.share / self.weight, DIGITS), self.number


class Shapes:
    """Jobs that differ in nothing that decides whether they fit, numbered as they are first seen.

    A shape that failed to fit is `blocked` until a host gains room for one of its components.
    That spares trying every waiting shape at every event.
    """

    def __init__(self, hosts: int) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._masks: dict[int, int] = {}
        self._allowed = np.zeros((0, hosts), bool)
        self._demand, self._mask_of = np.zeros((0, 4)), np.zeros(0, int)
        self.blocked = np.zeros(0, bool)

    def of(self, job: Job) -> int:
        mask = self._masks.setdefault(id(job.allowed), len(self._masks))
        if mask == len(self._allowed):
            self._allowed = np.vstack([self._allowed, job.allowed])
        # A target lets a job's program decide where it may go, and how many components it needs.
        own = job.index if job.target else None
        key = (job.demand.tobytes(), mask, job.core, job.elastic, job.spread, own)
        shape = self._numbers.setdefault(key, len(self._numbers))
        if shape == len(self.blocked):
            self._demand = np.resize(self._demand, (2 * shape + 1, 4))
            self._mask_of = np.resize(self._mask_of, 2 * shape + 1)
            self.blocked = np.pad(self.blocked, (0, shape + 1))
        self._demand[shape], self._mask_of[shape] = job.demand, mask
        return shape

    def unblock(self, host: int, room: np.ndarray) -> None:
        shapes = np.flatnonzero(self.blocked)
        fits = (self._demand[shapes] <= room).all(axis=1)
        self.blocked[shapes[fits & self._allowed[self._mask_of[shapes], host]]] = False


class Fair(Order):
    """Start the oldest job that fits of the tenant with the lowest share, and repeat.

    Each running component adds its part of its tenant's whole share. `weights` reads `a=2|b=0.5`.
    """

    rule: ClassVar[Rule]
    resource = CPU

    def __init__(self, weights: str = "") -> None:
        self.weights = parse_weights(weights)

    def begin(self) -> None:
        self._tenants: dict[str, Tenant] = {}
        self._waiting: dict[int, dict[Tenant, None]] = {}  # by shape
        self._shapes = Shapes(len(self.view.cluster))
        self._parts: dict[Hashable, float] = {}
        self._freed: set[int] = set()
        self._stretchy = 0

    def tenant(self, job: Job) -> Tenant:
        if job.tenant not in self._tenants:
            self._tenants[job.tenant] = Tenant(len(self._tenants), self.weights.get(job.tenant, 1))
        return self._tenants[job.tenant]

    def charge(self, job: Job, components: int) -> None:
        key = job.demand.tobytes(), id(job.allowed)
        if key not in self._parts:
            capacity = self.view.cluster.capacity
            whole = whole_share(self.rule, job.demand, capacity, job.allowed, self.resource)
            self._parts[key] = 1 / (whole or math.inf)
        self.tenant(job).share += components * self._parts[key]

    def placed(self, job: Job, host: int) -> None:
        self.charge(job, 1)

    def removed(self, job: Job, host: int) -> None:
        self.charge(job, -1)
        self._freed.add(host)

    def started(self, job: Job) -> None:
        self._stretchy += job.elastic > 0

    def ended(self, job: Job) -> None:
        self._stretchy -= job.elastic > 0

    def submitted(self, job: Job) -> None:
        tenant, shape = self.tenant(job), self._shapes.of(job)
        tenant.queues.setdefault(shape, deque()).append(job)
        self._waiting.setdefault(shape, {})[tenant] = None
        self._shapes.blocked[shape] = False

    def rank(self, job: Job) -> tuple[float, int]:
        return self.tenant(job).turn[0], job.index

    def candidates(self) -> Iterator[Job]:
        self._unblock()
        blocked, hopeful = self._shapes.blocked, dict[Tenant, list[int]]()
        for shape, tenants in self._waiting.items():
            for tenant in () if blocked[shape] else tenants:
                hopeful.setdefault(tenant, []).append(shape)
        turns = [(tenant.turn, tenant) for tenant in hopeful]
        heapify(turns)
        while turns:
            turn, tenant = turns[0]
            if turn != tenant.turn:  # its share has moved since
                heapreplace(turns, (tenant.turn, tenant))
                continue
            shapes = [s for s in hopeful[tenant] if s in tenant.queues and not blocked[s]]
            if not shapes:
                heappop(turns)
                continue
            shape = min(shapes, key=lambda shape: tenant.queues[shape][0].index)
            job = tenant.queues[shape][0]
            if job.waiting:
                yield job
            if job.waiting:
                blocked[shape] = True
            else:
                self._dequeue(tenant, shape)

    def _dequeue(self, tenant: Tenant, shape: int) -> None:
        tenant.queues[shape].popleft()
        if not tenant.queues[shape]:
            del tenant.queues[shape], self._waiting[shape][tenant]
            if not self._waiting[shape]:
                del self._waiting[shape]

    def _unblock(self) -> None:
        cluster, ratio = self.view.cluster, self.view.cpu_ratio
        # Room can also be taken from elastic components, or appear as predicted use falls.
        if self._stretchy or ratio != 1:
            self._shapes.blocked[:] = False
        elif self._waiting:
            for host in self._freed:
                self._shapes.unblock(host, cluster.capacity[host] * ROUNDING - cluster.used[host])
        self._freed.clear()
