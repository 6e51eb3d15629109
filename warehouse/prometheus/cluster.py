"""What a cluster's state metrics say: who owns each pod, where it ran, and what scales it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from slackwater.core.kubernetes import Controller
from slackwater.core.units import HOUR, MINUTE
from slackwater.warehouse.prometheus.responses import Series
from slackwater.warehouse.prometheus.signals import CLUSTER_LABELS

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
_HOST_COLUMNS = {"cpu": "cpu", "memory": "memory", "nvidia_com_gpu": "gpu", "pods": "workloads"}
_MAX_CORES = 512.0
# Rates are estimates, and allocatable CPU is a little less than a node has.
_CORES_TOLERANCE = 1.25


class Lineage(NamedTuple):
    """`generation` differs between the pods before and after a rollout."""

    controller: Controller
    generation: str
    guessed: bool


def cluster_of(labels: Mapping[str, str]) -> str:
    return next((labels[name] for name in CLUSTER_LABELS if name in labels), "")


def named(labels: Mapping[str, str], kind: str, name: str) -> Controller:
    """An object of the labels' namespace. No real name has the characters that are replaced."""
    namespace, name = (re.sub("[/#]", "_", text) for text in (labels.get("namespace", "-"), name))
    return Controller(cluster_of(labels), namespace, kind, name)


class ClusterState:
    def __init__(self) -> None:
        self._owners: dict[Controller, Controller | None] = {}
        self._parents: dict[Controller, Controller] = {}
        self.placements: dict[Controller, dict[str, int]] = defaultdict(dict)
        self._cores: dict[str, float] = defaultdict(float)
        self._allocatable: dict[tuple[str, str], tuple[int, float]] = {}
        self._targets: dict[Controller, Controller] = {}
        self._scaled_on: dict[Controller, dict[str, int]] = defaultdict(dict)

    def add(self, kind: str, series: Series) -> None:
        """Raises KeyError for a label that the series must have."""
        labels, last_ms = series.labels, int(series.times_ms.max())
        if kind in _OWNED:
            self._add_owner(labels, *_OWNED[kind])
        elif kind == "pod_nodes":
            self.place(named(labels, "Pod", labels["pod"]), series)
        elif kind in ("allocatable", "capacity"):
            host, amount = _host(labels), float(series.values[series.times_ms.argmax()])
            if labels["resource"] == "cpu":
                self._cores[host] = max(self._cores[host], amount)
            if kind == "allocatable" and (column := _HOST_COLUMNS.get(labels["resource"])):
                earlier = self._allocatable.get((host, column), (0, 0.0))
                self._allocatable[host, column] = max(earlier, (last_ms, amount))
        else:
            scaler = named(labels, "", labels["horizontalpodautoscaler"])
            if kind == "autoscalers":
                target = labels["scaletargetref_kind"], labels["scaletargetref_name"]
                self._targets[scaler] = named(labels, *target)
            seen, metric = self._scaled_on[scaler], labels.get("metric_name", "")
            seen[metric] = max(seen.get(metric, 0), last_ms)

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
            hosts, host = self.placements[pod], _host(series.labels)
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

    def most_cores(self, pod: Controller) -> float:
        """No container of the pod can use more."""
        own = [self._cores[host] for host in self.placements.get(pod, ()) if host in self._cores]
        return _CORES_TOLERANCE * max(own or self._cores.values(), default=_MAX_CORES)

    def autoscaled(self, end_ms: int) -> dict[Controller, str]:
        """What each autoscaler that still exists scales on, by its target.

        Where the target is not reported, it is taken to have the autoscaler's name and no kind.
        """
        found: dict[Controller, set[str]] = defaultdict(set)
        for scaler, seen in self._scaled_on.items():
            metrics = {name for name, last_ms in seen.items() if last_ms >= end_ms - 1000 * HOUR}
            resources = {"cpu"} if metrics == {""} else metrics & {"cpu", "memory"}
            found[self._targets.get(scaler, scaler)] |= resources
        return {target: "|".join(sorted(names)) for target, names in found.items() if names}

    def hosts(self) -> pl.DataFrame:
        """Allocatable capacity of the nodes that are there at the end."""
        end_ms = max((last_ms for last_ms, _ in self._allocatable.values()), default=0)
        rows: dict[str, dict[str, object]] = {}
        for (host, column), (last_ms, amount) in self._allocatable.items():
            if last_ms > end_ms - 5000 * MINUTE:
                rows.setdefault(host, {"host": host})[column] = amount
        return pl.DataFrame([r for r in rows.values() if r.get("cpu")], infer_schema_length=None)


def _host(labels: Mapping[str, str]) -> str:
    return "/".join(filter(None, [cluster_of(labels), labels["node"]]))
