"""When and where a blocked job can start, if running jobs end by their limits."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from operator import add

import numpy as np

from slackwater.placement.replay.cluster import ROUNDING, components_in
from slackwater.placement.replay.job import CPU, SLOTS, Job
from slackwater.placement.replay.view import View

Ending = tuple[float, int, Job]  # when it is due, its index, and the job


@dataclass(frozen=True)
class Reservation:
    """`owed` is hosts x resources: what the job will need beyond what is released in time."""

    start_s: float
    owed: np.ndarray

    @cached_property
    def cores(self) -> float:
        """How many of the cores that are free now it needs."""
        return float(np.maximum(self.owed[:, CPU], 0).sum())

    def counting_on(self, job: Job) -> "Reservation":
        """After the start of a job that is to end in time."""
        owed = self.owed.copy()
        np.subtract.at(owed, job.hosts, job.demand)
        return Reservation(self.start_s, owed)


def reserve(job: Job, endings: Iterable[Ending], view: View) -> Reservation:
    """The first moment at which all of a job fits. `endings` are in order of time."""
    cluster = view.cluster
    room = cluster.capacity * (view.cpu_ratio, 1, 1, 1) - cluster.used
    most = 1 if job.spread else job.size
    fits = np.minimum(components_in(room, job.demand), most) * job.allowed
    missing = job.size - float(fits.sum())
    if missing <= 0:
        return _drain(job, fits, next(iter(endings), (math.inf,))[0], view)

    start_s, released = math.inf, dict[int, list[float]]()
    needs = [(resource, need) for resource, need in enumerate(job.demand.tolist()) if need]
    for end_s, _, running in endings:
        if missing <= 0 and end_s > max(start_s, view.now_s):
            break
        start_s, demand = end_s, running.demand.tolist()
        for host in filter(job.allowed.item, running.hosts):
            released[host] = freed = list(map(add, released.get(host, repeat(0.0)), demand))
            count = min([(room.item(host, r) + freed[r]) / need for r, need in needs]) * ROUNDING
            count = int(min(max(count, 0), most))
            missing -= count - fits.item(host)
            fits[host] = count
    if missing > 0:  # services hold what it needs, so keeping room would not help
        return Reservation(math.inf, np.zeros_like(room))
    # Hosts that are busy until then come first, which leaves idle ones to others.
    busy, idle = list(released), np.ones(len(room), bool)
    idle[busy] = False
    owed = _take(job.size, fits, idle.argsort(kind="stable"))[:, None] * job.demand
    owed[busy] -= list(released.values())
    return Reservation(start_s, owed)


def _drain(job: Job, fits: np.ndarray, next_end_s: float, view: View) -> Reservation:
    """It fits by requests, yet the placement refused it: let the emptiest hosts run down."""
    cluster = view.cluster
    owed = np.zeros_like(cluster.used)
    if next_end_s < math.inf:
        emptiest = np.argsort(cluster.used[:, CPU] / cluster.capacity[:, CPU], kind="stable")
        whole = components_in(cluster.capacity, job.demand).clip(1)
        owed[_take(job.size, np.minimum(fits, whole), emptiest) > 0, SLOTS] = math.inf
    return Reservation(next_end_s, owed)


def _take(components: int, fits: np.ndarray, preferred: np.ndarray) -> np.ndarray:
    """Components on each host, filling them in the preferred order."""
    taken, offered = np.zeros(len(fits)), fits[preferred]
    taken[preferred] = np.minimum(np.maximum(components - offered.cumsum() + offered, 0), offered)
    return taken
