"""When and where a blocked job can start, if running jobs end by their limits."""

import math
from array import array
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np

from slackwater.placement.cluster.job import CPU, SLOTS, Job
from slackwater.placement.cluster.state import ROUNDING, components_in
from slackwater.placement.cluster.view import View

# Columns of `Endings.table`. The four resources of a demand start at the last.
DUE, HOST, DEMAND = range(3)
_WIDTH = DEMAND + 4


class Endings:
    """The running components in the order in which they are due, kept flat for compiled code."""

    def __init__(self) -> None:
        self._rows = array("d")
        self._keys: list[tuple[float, int]] = []  # of each row: when it is due, and its job
        self._entered: dict[Job, tuple[tuple[float, int], int]] = {}

    def add(self, job: Job, due_s: float) -> None:
        key, demand = (due_s, job.index), job.demand.tolist()
        at = bisect_left(self._keys, key)
        self._entered[job] = key, len(job.hosts)
        self._keys[at:at] = [key] * len(job.hosts)
        cells = [cell for host in job.hosts for cell in (due_s, host, *demand)]
        self._rows[at * _WIDTH : at * _WIDTH] = array("d", cells)

    def forget(self, job: Job) -> None:
        if job in self._entered:
            key, count = self._entered.pop(job)
            at = bisect_left(self._keys, key)
            del self._keys[at : at + count], self._rows[at * _WIDTH : (at + count) * _WIDTH]

    @property
    def next_s(self) -> float:
        return self._keys[0][0] if self._keys else math.inf

    def table(self) -> np.ndarray:
        """A copy, since a view that outlived its use would keep the rows from changing."""
        return np.array(self._rows).reshape(-1, _WIDTH)


@dataclass(frozen=True)
class Reservation:
    """`owed` is hosts x resources: what the job will need beyond what is released in time."""

    start_s: float
    owed: np.ndarray

    @cached_property
    def held(self) -> np.ndarray:
        """Hosts x resources: the room that is free now and must stay so."""
        return np.maximum(self.owed, 0)

    @cached_property
    def cores(self) -> float:
        return float(self.held[:, CPU].sum())

    def counting_on(self, job: Job) -> "Reservation":
        """After the start of a job that is to end in time."""
        owed = self.owed.copy()
        np.subtract.at(owed, job.hosts, job.demand)
        return Reservation(self.start_s, owed)


def reserve(job: Job, endings: Endings, view: View) -> Reservation:
    """The first moment at which all of a job fits."""
    room = view.limits - view.cluster.used
    most = 1 if job.spread else job.size
    fits = np.minimum(components_in(room, job.demand), most) * job.allowed
    missing = job.size - float(fits.sum())
    if missing <= 0:
        return _drain(job, fits, endings.next_s, view)
    released = np.zeros_like(room)
    start_s = _release(
        endings.table(), view.now_s, job.demand, job.allowed, most, missing, room, fits, released
    )
    if start_s == math.inf:  # services hold what it needs, so keeping room would not help
        return Reservation(math.inf, np.zeros_like(room))
    # Hosts that are busy until then come first, which leaves idle ones to others.
    idle_last = (released[:, SLOTS] == 0).argsort(kind="stable")
    return Reservation(start_s, _take(job.size, fits, idle_last)[:, None] * job.demand - released)


@numba.njit(cache=True)
def _release(
    endings: np.ndarray,
    now_s: float,
    demand: np.ndarray,
    allowed: np.ndarray,
    most: int,
    missing: float,
    room: np.ndarray,
    fits: np.ndarray,
    released: np.ndarray,
) -> float:
    """End components until none is `missing`, and tell when. Updates `fits` and `released`."""
    start_s = np.inf
    for row in range(len(endings)):
        if missing <= 0 and endings[row, DUE] > max(start_s, now_s):
            break
        start_s, host, count = endings[row, DUE], int(endings[row, HOST]), float(most)
        if allowed[host]:
            for resource in range(len(demand)):
                released[host, resource] += endings[row, DEMAND + resource]
                if demand[resource] and fits[host] < most:
                    free = room[host, resource] + released[host, resource]
                    count = min(count, free / demand[resource] * ROUNDING)
            count = np.floor(max(count, 0.0))
            missing -= count - fits[host]
            fits[host] = count
    return start_s if missing <= 0 else np.inf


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
