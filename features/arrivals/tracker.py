"""The online state: each target's feature store, and the jobs that have not ended."""

import math
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.named_arrays import add_prefix, strip_prefix
from slackwater.features.arrivals.deployments import Deployment, Deployments
from slackwater.features.arrivals.history import FeatureStore
from slackwater.features.arrivals.jobs import ABSENT, CPU, FIELDS, STARTED, SUBMITTED
from slackwater.features.arrivals.queue.state import Queue
from slackwater.features.arrivals.store.update import END, START, SUBMIT
from slackwater.features.arrivals.targets import (
    LIFETIME,
    OF_DEPLOYMENTS,
    OF_WORKLOADS,
    WAIT,
    WORKLOAD_CLASS,
)

MAX_IN_FLIGHT = 250_000
CLASS_VALUES = {name: float(value) for value, name in enumerate(WORKLOAD_CLASS.buckets)}


class ActiveJob(NamedTuple):
    job: np.ndarray
    features: np.ndarray  # of its lifetime, as they were at submission
    censored: bool  # it began before the trace, so its lifetime will never be known


@dataclass(eq=False)
class Tracker:
    """`instant` says that workloads start when submitted, so an end needs no start before it."""

    histories: dict[str, FeatureStore]
    instant: bool = False
    active_jobs: OrderedDict[str, ActiveJob] = field(default_factory=OrderedDict)
    deployments: Deployments = field(default_factory=Deployments)
    queue: Queue | None = None  # if the trace had waits

    def __post_init__(self) -> None:
        self._most = max(MAX_IN_FLIGHT, 2 * len(self.active_jobs))
        self.sources: dict[str, FeatureStore | Queue] = dict(self.histories)
        if self.queue:
            self.sources[WAIT.name] = self.queue
        self._of_workloads = {
            t.name: self.histories[t.name] for t in OF_WORKLOADS if t.name in self.histories
        }
        self._of_deployments = [
            (size, self.histories[t.name])
            for size, t in enumerate(OF_DEPLOYMENTS)
            if t.name in self.histories
        ]

    def describe(self, job: np.ndarray) -> dict[str, np.ndarray]:
        """Each target's features for a workload that is being submitted. The queue is read last."""
        return {name: source.describe(job) for name, source in self.sources.items()}

    def submit(
        self,
        workload: str,
        job: np.ndarray,
        censored: bool = False,
        features: np.ndarray | None = None,
    ) -> None:
        """`features` are those of its lifetime, if they have just been read."""
        if workload in self.active_jobs:
            return
        now = job[SUBMITTED]
        if features is None:
            lifetimes = self.histories.get(LIFETIME.name)
            features = lifetimes.describe(job) if lifetimes else np.empty(0, np.float32)
        self.active_jobs[workload] = ActiveJob(job, features, censored)
        for history in self._of_workloads.values():
            history.record(job, SUBMIT, now)
        if self.queue:
            self.queue.record(job, SUBMIT, now)
        if self._of_deployments and not censored:
            self._deploy(job, now)
        if len(self.active_jobs) > self._most:  # its end was surely lost
            self.forget(next(iter(self.active_jobs)), now)

    def start(self, workload: str, now: float) -> None:
        active = self.active_jobs.get(workload)
        if active and math.isnan(active.job[STARTED]):
            for history in self._of_workloads.values():
                history.record(active.job, START, now)
            if self.queue:
                self.queue.record(active.job, START, now, not active.censored)
                active.job[STARTED] = now

    def set_eligible(self, workload: str, since: float) -> None:
        active = self.active_jobs.get(workload)
        if self.queue and active and math.isnan(active.job[STARTED]):
            self.queue.set_eligible(active.job, max(since, active.job[SUBMITTED]))

    def end(self, workload: str, now: float, labels: Mapping[str, Any]) -> None:
        if not (active := self.active_jobs.get(workload)):
            return
        values = _label_values(active.job, labels)
        if self.instant:
            self.start(workload, active.job[SUBMITTED])
        if not active.censored and now >= active.job[STARTED]:
            values[LIFETIME.name] = now - active.job[STARTED]
        del self.active_jobs[workload]
        self._record_end(active.job, now, values)

    def forget(self, workload: str, now: float) -> None:
        """Drop a workload whose end was lost. Nothing is learned from it."""
        if active := self.active_jobs.pop(workload, None):
            self._record_end(active.job, now, {})

    def began(self, active: ActiveJob) -> float:
        """When a workload in flight started; NaN while it waits."""
        unannounced = self.instant and math.isnan(active.job[STARTED])
        return float(active.job[SUBMITTED if unannounced else STARTED])

    def _record_end(self, job: np.ndarray, now: float, values: Mapping[str, float]) -> None:
        for name, history in self._of_workloads.items():
            history.record(job, END, now, values.get(name, math.nan))
        if self.queue:
            self.queue.record(job, END, now)

    def _deploy(self, job: np.ndarray, now: float) -> None:
        closed = list(self.deployments.close(now))
        opened = self.deployments.add(job)
        for size, history in self._of_deployments:
            if opened:
                history.record(opened.first, SUBMIT, now)
            for deployment in closed:
                history.record(deployment.first, END, now, deployment.sizes[size])

    def arrays(self) -> dict[str, np.ndarray]:
        """The whole state, by name."""
        active_jobs, open_ = self.active_jobs.values(), self.deployments.values()
        names = pl.Series(list(self.active_jobs), dtype=pl.String).cast(pl.Binary)
        arrays = {
            "instant": np.array(self.instant),
            "flights.names": np.frombuffer(b"".join(names), np.uint8),
            "flights.name_ends": np.cumsum(names.bin.size().to_numpy(), dtype=np.int64),
            "flights.jobs": np.array([f.job for f in active_jobs]).reshape(-1, len(FIELDS)),
            "flights.features": np.array([f.features for f in active_jobs], np.float32),
            "flights.censored": np.array([f.censored for f in active_jobs], bool),
            "deployments.jobs": np.array([d.first for d in open_]).reshape(-1, len(FIELDS)),
            "deployments.sizes": np.array([d.sizes for d in open_]).reshape(-1, 2),
        }
        for target, history in self.histories.items():
            arrays |= add_prefix(target, history.arrays())
        return arrays | (add_prefix("queue", self.queue.arrays()) if self.queue else {})

    @classmethod
    def restore(cls, arrays: Mapping[str, np.ndarray]) -> "Tracker":
        """A tracker that shares no changing state with `arrays`."""
        targets = [name.partition(".")[0] for name in arrays if name.endswith(".index")]
        histories = {
            target: FeatureStore.restore(strip_prefix(arrays, target)) for target in targets
        }
        saved = strip_prefix(arrays, "flights")
        text, ends = saved["names"].tobytes(), saved["name_ends"].tolist()
        names = [text[first:end].decode() for first, end in zip([0, *ends], ends, strict=False)]
        active_jobs = map(
            ActiveJob, _widened(saved["jobs"]), saved["features"], saved["censored"].tolist()
        )
        deployments = Deployments()
        firsts = _widened(arrays["deployments.jobs"])
        for first, sizes in zip(firsts, arrays["deployments.sizes"].tolist(), strict=True):
            deployments.keep(Deployment(first, sizes))
        by_name = OrderedDict(zip(names, active_jobs, strict=True))
        queue = Queue.restore(own) if (own := strip_prefix(arrays, "queue")) else None
        return cls(histories, bool(arrays["instant"]), by_name, deployments, queue)


def _widened(jobs: np.ndarray) -> np.ndarray:
    """A copy with every field; the first bundles had none for the queue."""
    return np.pad(jobs, [(0, 0), (0, len(FIELDS) - jobs.shape[1])], constant_values=ABSENT)


def _label_values(job: np.ndarray, labels: Mapping[str, Any]) -> dict[str, float]:
    values = {}
    for name, label in labels.items():
        if label is None:
            continue
        if name == WORKLOAD_CLASS.name:
            if label not in CLASS_VALUES:
                raise InputError(f"{name} must be {' or '.join(CLASS_VALUES)}, not {label!r}")
            values[name] = CLASS_VALUES[label]
        elif job[CPU] > 0 and 0 <= label < math.inf:
            values[name] = float(label / job[CPU])
    return values
