"""A policy's view of a live cluster. It is driven just as the replay's engine drives it."""

import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from slackwater.core.settings.serve import ServeSettings
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.job import CPU, Job
from slackwater.placement.cluster.performance import Performance
from slackwater.placement.cluster.state import Cluster
from slackwater.placement.cluster.view import View
from slackwater.placement.policies.policy import Policy
from slackwater.serving.extender.knowledge import Knowledge, PodPredictions
from slackwater.serving.extender.objects import Node, Pod

_ROUNDING = 1 + 1e-9


class Choice(NamedTuple):
    """The policy's node, and the others that it rules out for their load or their neighbours."""

    node: str | None = None
    too_full: Sequence[str] = ()
    too_slow: Sequence[str] = ()


class Ledger:
    """For one bundle and one set of nodes; a change to either takes a new ledger."""

    def __init__(
        self, knowledge: Knowledge, nodes: Mapping[str, Node], settings: ServeSettings
    ) -> None:
        self.knowledge, self.nodes, self._settings = knowledge, nodes, settings
        self.made_s = time.monotonic()
        names = sorted(name for name, node in nodes.items() if node.capacity[CPU] > 0)
        self._names, self._numbers = np.array(names, object), {n: h for h, n in enumerate(names)}
        capacity = np.array([nodes[name].capacity for name in names], float).reshape(-1, 4)
        labels = [nodes[name].labels | {name} for name in names]
        self._cluster = Cluster(Hosts(names, capacity, labels))
        predictions = PodPredictions(knowledge)
        predictions.performance = Performance(knowledge.loaded.matrices, labels)
        self._policy = policy = Policy.parse_placement(settings.policy)
        random, ratio = np.random.default_rng(0), float(policy.cpu_ratio)
        self._view = policy.view = View(self._cluster, predictions, random, None, ratio)
        self._view.now_s = time.time()
        policy.begin()
        self._allowed, self._arrivals = np.ones(len(names), bool), itertools.count()
        self._placed: dict[str, tuple[Pod, Job]] = {}
        self._in_use: Counter[str] = Counter()  # the pods that go by each row of history
        self._copies: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(len(names), int))

    @property
    def pods(self) -> int:
        return len(self._placed)

    @property
    def pods_with_history(self) -> int:
        return self._in_use.total()

    def sync(self, pods: Mapping[str, Pod]) -> None:
        for uid in self._placed.keys() - pods.keys():
            self.remove(uid)
        for pod in pods.values():
            self.put(pod)

    def put(self, pod: Pod) -> None:
        """Note that a pod is on `pod.node`, wherever it was before."""
        if (earlier := self._placed.get(pod.uid)) and earlier[0] == pod:
            return
        self.remove(pod.uid)
        if (host := self._numbers.get(pod.node or "")) is None:
            return
        job = self._job(pod)
        self._placed[pod.uid] = pod, job
        self._cluster.add(job, host)
        job.hosts.append(host)
        job.placed_s.append(job.submitted_s)
        self._policy.placed(job, host)
        job.waiting, job.speed = False, 1.0
        job.started_s = job.changed_s = job.submitted_s
        self._view.running[job.index] = job
        self._policy.started(job)
        self._count(job, host, 1)

    def remove(self, uid: str) -> None:
        if uid in self._placed:
            job = self._placed.pop(uid)[1]
            host = job.hosts.pop()
            self._cluster.remove(job, host)
            self._policy.removed(job, host)
            del self._view.running[job.index]
            self._end(job)
            self._count(job, host, -1)

    def choose(self, pod: Pod, offered: Sequence[str]) -> Choice:
        """It never rules out every node: a pod that fits nowhere goes where it does least harm."""
        hosts = np.unique(np.array([self._numbers.get(name, -1) for name in offered], int))
        if not len(hosts := hosts[hosts >= 0]):
            return Choice()
        job, policy = self._job(pod), self._policy
        try:
            slowdown = self._slowdowns(job, hosts)
            calm = slowdown <= max(self._settings.max_slowdown * _ROUNDING, slowdown.min())
            hosts, too_slow = hosts[calm], self._names[hosts[~calm]].tolist()
            if (host := policy.choose(job, hosts)) is None:
                return Choice(self._names[policy.least_loaded(job, hosts)], (), too_slow)
            too_full = hosts[~policy.accepts(job, hosts) & (hosts != host)]
            return Choice(self._names[host], self._names[too_full].tolist(), too_slow)
        finally:
            self._end(job)

    def _job(self, pod: Pod) -> Job:
        replicas, programs = self.knowledge.replicas, self.knowledge.programs
        rows = next((replicas[name] for name in pod.names if name in replicas), None)
        now_s = self._view.now_s = time.time()
        return Job(
            index=next(self._arrivals),
            demand=np.array(pod.demand, float),
            allowed=self._allowed,
            workload=min(rows, key=self._in_use.__getitem__) if rows else pod.uid,
            submitted_s=min(pod.created_s or now_s, now_s),
            core=1,
            elastic=0,
            spread=False,
            service=True,
            tenant=pod.controller.namespace,
            name=next((name for name in pod.names if name in programs), str(pod.controller)),
            category=None,
            time_limit_s=None,
            target=None,
        )

    def _end(self, job: Job) -> None:
        self._view.predictions.ended(job, self._view.now_s)
        self._policy.ended(job)

    def _count(self, job: Job, host: int, change: int) -> None:
        if job.workload in self.knowledge.replicas:
            self._in_use[job.workload] += change
        if (program := self.knowledge.programs.get(job.name or "")) is not None:
            self._copies[program][host] += change

    def _slowdowns(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        """On each host, the worst slowdown between the job and one of the residents."""
        worst = np.ones(len(self._names))
        if (program := self.knowledge.programs.get(job.name or "")) is not None:
            for other, copies in self._copies.items():
                pair = self.knowledge.slowdowns[program, other]
                np.maximum(worst, pair, out=worst, where=copies > 0)
        return worst[hosts]
