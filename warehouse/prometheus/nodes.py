"""A cluster's nodes: what they offer, their labels and taints, and the pools that they form."""

import re
from collections import defaultdict
from functools import cached_property

import polars as pl

from slackwater.core.kubernetes import DEFAULT_POOL, Taint, as_pairs
from slackwater.core.units import MINUTE
from slackwater.warehouse.prometheus.labels import host_of, prefixed
from slackwater.warehouse.prometheus.latest import Latest
from slackwater.warehouse.prometheus.responses import Series
from slackwater.warehouse.prometheus.signals import GPU_RESOURCE

KINDS = ("allocatable", "capacity", "node_labels", "node_taints")
_COLUMNS = {"cpu": "cpu", "memory": "memory", "pods": "workloads"}
_POOL_LABELS = (
    "karpenter_sh_nodepool",
    "karpenter_sh_provisioner_name",
    "eks_amazonaws_com_nodegroup",
    "alpha_eksctl_io_nodegroup_name",
    "cloud_google_com_gke_nodepool",
    "kubernetes_azure_com_agentpool",
    "agentpool",
    "kops_k8s_io_instancegroup",
    "doks_digitalocean_com_node_pool",
    "nodepool",
    "node_pool",
    "pool",
)
# Set while a node starts, drains or is unwell, and so no mark of what it is for.
_PASSING = re.compile(
    r"node\.(cloudprovider\.)?kubernetes\.io/|karpenter\.sh/|.*ClusterAutoscaler$|.*not-ready$"
)
_STILL_THERE_MS = 5000 * MINUTE
_MAX_CORES = 512.0
# Rates are estimates, and allocatable CPU is a little less than a node has.
_CORES_TOLERANCE = 1.25


class Nodes:
    def __init__(self) -> None:
        self._cores: dict[str, float] = defaultdict(float)
        self._allocatable: Latest[tuple[str, str]] = Latest()
        self._labels: Latest[tuple[str, str, str]] = Latest()
        self._taints: Latest[tuple[str, Taint]] = Latest()
        self._last_ms: dict[str, int] = defaultdict(int)

    def add(self, kind: str, series: Series) -> None:
        labels, host = series.labels, host_of(series.labels)
        self._last_ms[host] = max(self._last_ms[host], int(series.times_ms.max()))
        if kind == "node_labels":
            for name, value in prefixed(labels, "label_").items():
                self._labels.add((host, name, value), series)
        elif kind == "node_taints":
            taint = Taint(labels["key"], labels.get("value", ""), labels["effect"])
            if taint.effect != "PreferNoSchedule" and not _PASSING.match(taint.key):
                self._taints.add((host, taint), series)
        else:
            if labels["resource"] == "cpu":
                self._cores[host] = max(self._cores[host], float(series.values.max()))
            if kind == "allocatable":
                self._allocatable.add((host, labels["resource"]), series)

    def most_cores(self, hosts: list[str]) -> float:
        """No container on one of these nodes can use more."""
        own = [self._cores[host] for host in hosts if host in self._cores]
        return _CORES_TOLERANCE * max(own or self._cores.values(), default=_MAX_CORES)

    @cached_property
    def described(self) -> dict[str, dict[str, str]]:
        """The pool, labels and taints of every node, as it was last seen."""
        labels: dict[str, dict[str, str]] = defaultdict(dict)
        for host, name, value in self._labels.since():
            labels[host][name] = value
        taints: dict[str, list[Taint]] = defaultdict(list)
        for (host, taint), last_ms in self._taints.times().items():
            taints[host] += [taint] * (last_ms > self._last_ms[host] - _STILL_THERE_MS)
        with_gpus = {h for (h, name), n in self._allocatable.since().items() if n and _is_gpu(name)}
        return {
            host: {
                "pool": _pool(labels[host], taints[host], host in with_gpus),
                "node_labels": as_pairs(labels[host]),
                "taints": "|".join(sorted(map(str, taints[host]))),
            }
            for host in self._last_ms
        }

    def hosts(self) -> pl.DataFrame:
        """Allocatable capacity of the nodes that are there at the end."""
        rows: dict[str, dict] = {}
        recent = self._allocatable.since(self._allocatable.end_ms - _STILL_THERE_MS + 1)
        for (host, resource), amount in recent.items():
            row = rows.setdefault(host, {"host": host} | self.described[host])
            if column := "gpu" if _is_gpu(resource) else _COLUMNS.get(resource):
                row[column] = row.get(column, 0.0) + amount
        usable = [row for _, row in sorted(rows.items()) if row.get("cpu")]
        return pl.DataFrame(usable, infer_schema_length=None)


def _is_gpu(resource: str) -> bool:
    return bool(re.fullmatch(GPU_RESOURCE, resource))


def _pool(labels: dict[str, str], taints: list[Taint], has_gpus: bool) -> str:
    """By its label or, without one, by what sets the node apart."""
    if name := next((labels[name] for name in _POOL_LABELS if name in labels), None):
        return name
    marks = ["gpu"] * has_gpus
    for taint in sorted(taints):
        plain = taint.value in ("", "true", "present")
        marks.append(taint.key.rpartition("/")[2] if plain else taint.value)
    platform = (labels.get(f"kubernetes_io_{name}", "") for name in ("os", "arch"))
    marks += [name for name in platform if name not in ("", "linux", "amd64")]
    return "-".join(dict.fromkeys(marks)) or DEFAULT_POOL
