"""What a cluster's state metrics say: who owns each pod, where it ran, and what scales it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from slackwater.core.kubernetes import Controller
from slackwater.warehouse.prometheus import autoscalers, namespaces, nodes, pods
from slackwater.warehouse.prometheus.labels import host_of, named
from slackwater.warehouse.prometheus.responses import Series

# Kubernetes makes its suffixes from these, so that they spell no words.
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"
_POD_NAMES = (
    ("ReplicaSet", re.compile(rf"(.+-{_RANDOM}{{6,10}})-{_RANDOM}{{5}}")),
    ("Job", re.compile(rf"(.+-\d{{8,}})-{_RANDOM}{{5}}")),
    ("StatefulSet", re.compile(r"(.+)-\d{1,4}")),
    ("Controller", re.compile(rf"(.+)-{_RANDOM}{{5}}")),
)
_PARENT_NAMES = {
    "ReplicaSet": ("Deployment", re.compile(r"(.+)-[a-z0-9]{3,10}")),
    "Job": ("CronJob", re.compile(r"(.+)-\d{8,}")),
}
_OWNED = {
    "pod_owners": ("Pod", "pod"),
    "replicaset_owners": ("ReplicaSet", "replicaset"),
    "job_owners": ("Job", "job_name"),
}
KINDS = (*_OWNED, "pod_nodes", *nodes.KINDS, *autoscalers.KINDS, *namespaces.KINDS, *pods.KINDS)


class Lineage(NamedTuple):
    """`generation` differs between the pods before and after a rollout."""

    controller: Controller
    generation: str
    guessed: bool


class ClusterState:
    def __init__(self) -> None:
        self._owners: dict[Controller, Controller | None] = {}
        self._parents: dict[Controller, Controller] = {}
        self.placements: dict[Controller, dict[str, int]] = defaultdict(dict)
        self.specs: dict[Controller, pods.PodSpec] = defaultdict(pods.PodSpec)
        self.nodes = nodes.Nodes()
        self.autoscalers = autoscalers.Autoscalers()
        self.namespaces = namespaces.Namespaces()

    def add(self, kind: str, series: Series) -> None:
        """Raises KeyError for a label that the series must have."""
        labels = series.labels
        if kind in _OWNED:
            self._add_owner(labels, *_OWNED[kind])
        elif kind == "pod_nodes":
            self.place(named(labels, "Pod", labels["pod"]), series)
        elif kind in pods.KINDS:
            self.specs[named(labels, "Pod", labels["pod"])].add(kind, series)
        elif kind in nodes.KINDS:
            self.nodes.add(kind, series)
        elif kind in namespaces.KINDS:
            self.namespaces.add(kind, series)
        else:
            self.autoscalers.add(series)

    def _add_owner(self, labels: Mapping[str, str], kind: str, label: str) -> None:
        if labels.get("owner_is_controller") == "false":
            return
        owner_kind = labels.get("owner_kind", "")
        # A node owns the mirrors of its static pods, which are not replicas of one another.
        owned = re.fullmatch(r"[A-Z]\w*", owner_kind) and owner_kind != "Node"
        owner = named(labels, owner_kind, labels["owner_name"]) if owned else None
        child = named(labels, kind, labels[label])
        self._owners[child] = owner or self._owners.get(child)
        if owner:
            self._parents[owner._replace(kind="Controller")] = owner

    def place(self, pod: Controller, series: Series) -> None:
        """Note when the pod was first seen on the series' node."""
        if "node" in series.labels:
            hosts, host = self.placements[pod], host_of(series.labels)
            first_ms = int(series.times_ms.min())
            hosts[host] = min(hosts.get(host, first_ms), first_ms)

    def lineage(self, pod: Controller) -> Lineage:
        """From owner metrics, which also cover deleted pods; without them, from the pod's name."""
        guessed = pod not in self._owners
        owner = (self._guess(pod) if guessed else self._owners[pod]) or pod
        parent = self._owners.get(owner)
        if owner not in self._owners and owner.kind in _PARENT_NAMES:
            kind, pattern = _PARENT_NAMES[owner.kind]
            if match := pattern.fullmatch(owner.name):
                parent = owner._replace(kind=kind, name=match[1])
        return Lineage(parent or owner, owner.name, guessed)

    def _guess(self, pod: Controller) -> Controller | None:
        for kind, pattern in _POD_NAMES:
            if match := pattern.fullmatch(pod.name):
                owner = pod._replace(kind=kind, name=match[1])
                return self._parents.get(owner._replace(kind="Controller"), owner)
        return None
