"""The three independent choices that make a policy.

A constructor only stores options, which users set as `name:option=value`. Each replay makes a
new object, sets its `view` and calls `begin`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from slackwater.placement.cluster.job import CPU, Job
from slackwater.placement.cluster.view import View

Subject = Literal["run_time", "usage", "performance"]


class Plugin:
    """What the three have in common: the view, and news of what happens.

    `uses` names the predictions that it asks `view.predictions` for. Only those are prepared.
    """

    uses: tuple[Subject, ...] = ()
    sees_future: ClassVar[bool] = False
    needs_targets: ClassVar[bool] = False
    view: View

    def begin(self) -> None:
        """The replay is about to start."""

    def submitted(self, job: Job) -> None:
        """A job has joined the queue. Services never do."""

    def placed(self, job: Job, host: int) -> None:
        """A component is now on a host. It is removed at once if the rest of its job cannot fit."""

    def removed(self, job: Job, host: int) -> None:
        """A component has left a host."""

    def started(self, job: Job) -> None:
        """A job has its first components."""

    def ended(self, job: Job) -> None:
        """A job has finished, and its components are gone."""


class Order(Plugin, ABC):
    """Who goes next. It keeps the queue, which it fills in `submitted`."""

    @abstractmethod
    def candidates(self) -> Iterator[Job]:
        """Waiting jobs to try now. After each, `job.waiting` tells whether it failed to start.

        The caller may stop early, and may call again at the same moment.
        """

    def rank(self, job: Job) -> Any:
        """A sort key, the most deserving first, for sizings that share room among running jobs."""
        return job.index


class Resize(NamedTuple):
    """Give a job at least `least` components, or leave it as it is; and up to `most` if they fit.

    A job that has more than `most` loses its newest ones. Below its core it pauses and keeps its
    progress. `hosts` names the host of each component to be added, or to be removed.
    """

    job: Job
    least: int
    most: int
    hosts: Sequence[int] | None = None


class Sizing(Plugin, ABC):
    """How much it gets. `usual_placement` goes with it unless the policy names another."""

    usual_placement: ClassVar[str] = "consolidate"

    @abstractmethod
    def resizes(self, order: Order) -> Iterator[Resize]:
        """Called whenever something has happened. Each is carried out before the next is asked for.

        `len(job.hosts)` tells what it got. No time passes, so trying and undoing costs nothing.
        A running job that ends up changed stands still for one of `view.costs`.
        """


class Placement(Plugin):
    """Where it goes: filters, then a score. `hosts` is always an array of host numbers.

    The engine offers only hosts that are allowed, have the memory, GPUs and a slot, and on which
    CPU requests stay within `cpu_ratio` times the cores. It offers the first `looks_at`, or all.
    """

    cpu_ratio: float = 1.0
    looks_at: int | None = None

    def accepts(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        """Mask of the hosts on which one more component keeps to this policy's own limit."""
        return np.ones(len(hosts), bool)

    def score(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        """The lowest wins, and the first of equals."""
        return hosts

    def predicted_peak(self, hosts: np.ndarray) -> np.ndarray:
        """The cores that this policy expects hosts to need, as they are now."""
        return self.view.cluster.used[hosts, CPU] / self.cpu_ratio

    def load(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        """How full hosts would be with one more component, as a share of their cores."""
        cluster = self.view.cluster
        return (cluster.used[hosts, CPU] + job.demand[CPU]) / cluster.capacity[hosts, CPU]

    def least_loaded(self, job: Job, hosts: np.ndarray) -> int:
        """Where a service goes when it is accepted nowhere. That counts as a failure."""
        return hosts[self.load(job, hosts).argmin()]

    def choose(self, job: Job, hosts: np.ndarray) -> int | None:
        """A host for one component, or None."""
        hosts = hosts[self.accepts(job, hosts)]
        return hosts[np.argmin(self.score(job, hosts))] if len(hosts) else None
