"""Fragmentation gradient descent (Weng et al., ATC 2023), as we read it."""

import math
from collections import Counter
from typing import ClassVar

import numba
import numpy as np

from slackwater.placement.cluster.job import CPU, GPU, MEMORY, SLOTS, Job
from slackwater.placement.cluster.state import ROUNDING
from slackwater.placement.policies.base import Placement

POPULAR, MAX_SHAPES = 0.95, 256  # the commonest requests that make up the mix
GROWTH = 1.05  # the mix is counted again when this many times as many requests have been seen
DIGITS = 9


class Fgd(Placement):
    """The host on which fragments grow least: the free GPUs that a typical request cannot use.

    Typical is the mix of the requests seen so far. Equal hosts go by the fewest free GPUs.
    """

    fills: ClassVar[bool] = False

    def begin(self) -> None:
        cluster = self.view.cluster
        self._seen: Counter[tuple[bytes, bytes]] = Counter()
        self._last: Job | None = None
        self._count = self._counted = 0
        self._whole = np.floor(cluster.capacity[:, GPU])
        self._shares = np.zeros((len(cluster), 1))  # what is left of each shared GPU
        self._before = np.full(len(cluster), np.nan)  # each host's fragments, once they are known

    def placed(self, job: Job, host: int) -> None:
        self._note(job)
        self._update(host)

    def removed(self, job: Job, host: int) -> None:
        self._update(host)

    def _update(self, host: int) -> None:
        self._whole[host], shares = self.view.cluster.free_gpus(host)
        if (more := len(shares) + 1 - self._shares.shape[1]) > 0:
            self._shares = np.pad(self._shares, ((0, 0), (0, more)))
        self._shares[host] = 0
        self._shares[host, : len(shares)] = sorted(shares, reverse=True)
        self._before[host] = np.nan

    def _note(self, job: Job) -> None:
        if job is self._last:
            return
        self._last, self._count = job, self._count + 1
        self._seen[job.demand.tobytes(), job.allowed.tobytes()] += 1
        if self._count >= GROWTH * self._counted:
            shapes, counts = zip(*self._seen.most_common(MAX_SHAPES), strict=True)
            kept = 1 + np.searchsorted(np.cumsum(counts), POPULAR * self._count)
            self._demands = np.array([np.frombuffer(demand) for demand, _ in shapes[:kept]])
            masks = [np.frombuffer(allowed, bool) for _, allowed in shapes[:kept]]
            self._allowed = np.column_stack(masks)
            self._weights = np.array(counts[:kept]) / sum(counts[:kept])
            self._counted, self._before[:] = self._count, np.nan

    def score(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        self._note(job)
        free = self.view.limits - self.view.cluster.used
        mix = self._demands, self._allowed, self._weights, self.fills
        growth = _growth(hosts, job.demand, free, self._whole, self._shares, self._before, mix)
        return growth.round(DIGITS) + free[hosts, GPU] * 10.0 ** -(DIGITS + 3)


@numba.njit(cache=True)
def _growth(
    hosts: np.ndarray,
    demand: np.ndarray,
    free: np.ndarray,
    whole: np.ndarray,
    shares: np.ndarray,
    before: np.ndarray,
    mix: tuple[np.ndarray, np.ndarray, np.ndarray, bool],
) -> np.ndarray:
    """How much each host's fragments would grow. Fills in `before` where it is not known."""
    growth, left = np.empty(len(hosts)), np.empty(shares.shape[1])
    for at, host in enumerate(hosts):
        if np.isnan(before[host]):
            before[host] = _fragments(host, free[host], whole[host], shares[host], mix)
        left[:], taken = shares[host], math.ceil(demand[GPU])
        if 0 < demand[GPU] < 1:  # it joins the fullest device that has room, or else opens one
            roomy = np.count_nonzero(demand[GPU] <= left * ROUNDING)
            if roomy:
                left[roomy - 1] -= demand[GPU]
                taken = 0
            else:
                left[-1] = 1 - demand[GPU]
        after = _fragments(host, free[host] - demand, whole[host] - taken, left, mix)
        growth[at] = after - before[host]
    return growth


@numba.njit(cache=True)
def _fragments(
    host: int,
    free: np.ndarray,
    whole: float,
    shares: np.ndarray,
    mix: tuple[np.ndarray, np.ndarray, np.ndarray, bool],
) -> float:
    """The free GPUs that one request cannot use, or that would stay free were the host filled."""
    demands, allowed, weights, fills = mix
    total, usable = whole + shares.sum(), 0.0
    for shape in range(len(demands) if total > 0 else 0):
        cpu, memory, gpu = demands[shape, CPU], demands[shape, MEMORY], demands[shape, GPU]
        if not (gpu and allowed[host, shape] and free[SLOTS] >= 1):
            continue
        if cpu > free[CPU] * ROUNDING or memory > free[MEMORY] * ROUNDING:
            continue
        reached = whole if whole >= gpu else 0.0
        for share in shares:
            reached += share if gpu <= share * ROUNDING else 0.0
        if fills and cpu:
            reached = min(reached, gpu * free[CPU] / cpu)
        if fills and memory:
            reached = min(reached, gpu * free[MEMORY] / memory)
        usable += weights[shape] * reached
    return total - usable


POLICY = Fgd
