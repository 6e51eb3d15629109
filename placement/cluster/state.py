"""What is on each host now, and the limits that no policy can break."""

import math

import numba
import numpy as np

from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.job import CPU, GPU, MEMORY, SLOTS, Job

ROUNDING = 1 + 1e-9  # ten tenths of a core fit in one


@numba.njit(cache=True, inline="always")
def _fits_beside(
    capacity: np.ndarray, used: np.ndarray, kept: np.ndarray, demand: np.ndarray, cpu_ratio: float
) -> bool:
    return (
        used[CPU] + kept[CPU] + demand[CPU] <= capacity[CPU] * cpu_ratio
        and used[MEMORY] + kept[MEMORY] + demand[MEMORY] <= capacity[MEMORY] * ROUNDING
        and used[SLOTS] + kept[SLOTS] < capacity[SLOTS]
        and demand[GPU] <= max(capacity[GPU] - (used[GPU] + kept[GPU]), 0) * ROUNDING
    )


@numba.njit(cache=True)
def _with_room(
    capacity: np.ndarray,
    used: np.ndarray,
    reserved: np.ndarray | None,
    gpu_room: np.ndarray,
    demand: np.ndarray,
    allowed: np.ndarray,
    cpu_ratio: float,
    found: np.ndarray,
) -> int:
    count = 0
    cpu_ratio *= ROUNDING
    for host in range(len(capacity)):
        if (
            used[host, CPU] + demand[CPU] <= capacity[host, CPU] * cpu_ratio
            and used[host, MEMORY] + demand[MEMORY] <= capacity[host, MEMORY] * ROUNDING
            and used[host, SLOTS] < capacity[host, SLOTS]
            and demand[GPU] <= gpu_room[host] * ROUNDING
            and allowed[host]
        ):
            if reserved is not None and not _fits_beside(
                capacity[host], used[host], reserved[host], demand, cpu_ratio
            ):
                continue
            found[count] = host
            count += 1
            if count == len(found):
                break
    return count


@numba.njit(cache=True)
def _book(used: np.ndarray, host: int, demand: np.ndarray, sign: int) -> bool:
    """Add or take away a demand, and tell whether it has GPUs."""
    for resource in range(len(demand)):
        used[host, resource] += sign * demand[resource]
    if used[host, SLOTS] == 0:  # so that rounding errors do not pile up
        for resource in range(len(demand)):
            used[host, resource] = 0.0
    return demand[GPU] > 0


@numba.njit(cache=True)
def _room(
    capacity: np.ndarray, taken: np.ndarray, hosts: np.ndarray, demand: np.ndarray, cpu_ratio: float
) -> float:
    total = 0.0
    for host in hosts:
        count = np.inf
        for resource in range(len(demand)):
            if demand[resource] > 0:
                limit = capacity[host, resource] * (cpu_ratio if resource == CPU else 1.0)
                count = min(count, (limit * ROUNDING - taken[host, resource]) / demand[resource])
        total += np.floor(count)
    return total


@numba.njit(cache=True)
def free_on(limits: np.ndarray, used: np.ndarray, hosts: np.ndarray) -> tuple[float, float, float]:
    """The cores, memory and GPUs that are not requested on a mask of hosts."""
    cpu = memory = gpu = 0.0
    for host in range(len(hosts)):
        if hosts[host]:
            cpu += limits[host, CPU] * ROUNDING - used[host, CPU]
            memory += limits[host, MEMORY] * ROUNDING - used[host, MEMORY]
            gpu += limits[host, GPU] * ROUNDING - used[host, GPU]
    return cpu, memory, gpu


def components_in(room: np.ndarray, demand: np.ndarray) -> np.ndarray:
    """How many components fit in each row of `room`, which is hosts x resources."""
    needed = demand > 0
    return np.floor(np.maximum(room[:, needed] / demand[needed], 0).min(axis=1) * ROUNDING)


class Cluster:
    """`used` sums the requests on each host, and `residents` counts each job's components there.

    A share of a GPU must fit within one device, so free shares on two devices do not add up.
    An order may set `reserved`, hosts x resources, to keep room from the job that it offers next.
    """

    def __init__(self, hosts: Hosts) -> None:
        self.capacity = hosts.capacity
        self.labels = hosts.labels
        self.used = np.zeros_like(self.capacity)
        self.reserved: np.ndarray | None = None
        self.residents: list[dict[Job, int]] = [{} for _ in hosts.names]
        self._whole_gpus = self.capacity[:, GPU].copy()
        self._gpu_room = self._whole_gpus.copy()  # the largest GPU demand that fits
        self._shared_gpus: list[list[list[Job]]] = [[] for _ in hosts.names]
        self._growing: tuple[Job, np.ndarray] | None = None  # and the hosts still open to it

    def __len__(self) -> int:
        return len(self.capacity)

    @property
    def free(self) -> np.ndarray:
        """Hosts x resources: capacity less requests. CPU is negative where it is overcommitted."""
        return self.capacity - self.used

    def candidates(self, job: Job, cpu_ratio: float = 1.0, most: int | None = None) -> np.ndarray:
        """The first `most` hosts that can take a component, with cores sold `cpu_ratio` times."""
        allowed = self._without_its_own(job) if job.spread and job.hosts else job.allowed
        found = np.empty(most or len(allowed), np.int64)  # numba is slow to return a new array
        count = _with_room(
            self.capacity,
            self.used,
            self.reserved,
            self._gpu_room,
            job.demand,
            allowed,
            cpu_ratio,
            found,
        )
        return found if count == most else found[:count]

    def _without_its_own(self, job: Job) -> np.ndarray:
        """Kept while a job grows, since finding it for each component would take quadratic time."""
        if not (self._growing and self._growing[0] is job):
            self._growing = job, job.allowed.copy()
            self._growing[1][job.hosts] = False
        return self._growing[1]

    def room(self, job: Job, cpu_ratio: float = 1.0) -> float:
        """How many more components fit; an upper bound if they share GPUs."""
        hosts = self.candidates(job, cpu_ratio)
        if job.spread:
            return len(hosts)
        taken = self.used if self.reserved is None else self.used + self.reserved
        return _room(self.capacity, taken, hosts, job.demand, cpu_ratio)

    def add(self, job: Job, host: int) -> None:
        residents = self.residents[host]
        residents[job] = residents.get(job, 0) + 1
        if self._growing and self._growing[0] is job:
            self._growing[1][host] = False
        if _book(self.used, host, job.demand, 1):
            self._take_gpus(job, host)

    def remove(self, job: Job, host: int) -> None:
        residents, self._growing = self.residents[host], None
        if left := residents.pop(job) - 1:
            residents[job] = left
        if _book(self.used, host, job.demand, -1):
            self._return_gpus(job, host)

    def free_gpus(self, host: int) -> tuple[float, list[float]]:
        """A host's unused GPUs, and what is left of each shared one."""
        return self._whole_gpus[host], [*map(_share_left, self._shared_gpus[host])]

    def _take_gpus(self, job: Job, host: int) -> None:
        wanted, shared = job.demand[GPU], self._shared_gpus[host]
        if wanted >= 1:
            self._whole_gpus[host] -= math.ceil(wanted)
        elif fitting := [users for users in shared if wanted <= _share_left(users) * ROUNDING]:
            min(fitting, key=_share_left).append(job)
        else:
            self._whole_gpus[host] -= 1
            shared.append([job])
        self._update_gpu_room(host)

    def _return_gpus(self, job: Job, host: int) -> None:
        wanted, shared = job.demand[GPU], self._shared_gpus[host]
        if wanted >= 1:
            self._whole_gpus[host] += math.ceil(wanted)
        else:
            users = next(users for users in shared if job in users)
            users.remove(job)
            if not users:
                shared.remove(users)
                self._whole_gpus[host] += 1
        self._update_gpu_room(host)

    def _update_gpu_room(self, host: int) -> None:
        self._gpu_room[host] = max(
            [self._whole_gpus[host], *map(_share_left, self._shared_gpus[host])]
        )


def _share_left(users: list[Job]) -> float:
    return 1 - sum(job.demand[GPU] for job in users)
