"""Pods and nodes, cut down to what a policy needs."""

import re
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from kubernetes.utils.quantity import parse_quantity

from slackwater.core.kubernetes import Controller

ANNOTATION = "slackwater/workload"
_RESOURCES = ("cpu", "memory", "nvidia.com/gpu", "pods")  # in the order of a policy's demand
_UNSTATED_CPU = 0.1  # what kube-scheduler counts for a pod without a request
_APP_LABELS = ("app.kubernetes.io/name", "app")
_CRON_RUN = re.compile(r"(.+)-\d{8,}")
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

Json = Mapping[str, Any]


class Node(NamedTuple):
    capacity: tuple[float, ...]
    labels: frozenset[str]

    @classmethod
    def of(cls, node: Json) -> "Node":
        room = node.get("status", {}).get("allocatable") or {}
        labels = node["metadata"].get("labels") or {}
        capacity = tuple(_amount(room.get(name, 0)) for name in _RESOURCES)
        return cls(capacity, frozenset(labels.values()))


class Pod(NamedTuple):
    """`names` are those under which a trace may know it, the likeliest first."""

    uid: str
    node: str | None
    demand: tuple[float, ...]
    controller: Controller
    names: tuple[str, ...]
    created_s: float | None
    has_preferences: bool

    @classmethod
    def of(cls, pod: Json) -> "Pod":
        about, spec = pod["metadata"], pod.get("spec") or {}
        namespace, name = about.get("namespace") or "default", about["name"]
        controller, labels = _controller(about, namespace), about.get("labels") or {}
        ordinal = controller.kind == "StatefulSet" and name.rpartition("-")[2]
        names = (
            (about.get("annotations") or {}).get(ANNOTATION),
            ordinal and f"{controller}#{ordinal}",
            str(controller),
            controller.kind == "CronJob" and f"{namespace}/Job/{_owner(about)['name']}",
            *(f"{namespace}/{name}", name, f"{namespace}/{controller.name}", controller.name),
            *map(labels.get, _APP_LABELS),
        )
        cpu, memory, gpu = (_request(spec, resource) for resource in _RESOURCES[:-1])
        created = about.get("creationTimestamp")
        return cls(
            about.get("uid") or f"{namespace}/{name}",
            spec.get("nodeName"),
            (cpu or _UNSTATED_CPU, memory, gpu, 1),
            controller,
            tuple(dict.fromkeys(name for name in names if name)),
            datetime.fromisoformat(created).timestamp() if created else None,
            _has_preferences(spec),
        )


@lru_cache(maxsize=4096)
def _amount(quantity: str | float) -> float:
    amount = float(parse_quantity(quantity))
    if not 0 <= amount < 1e30:
        raise ValueError(f"{quantity} is not an amount")
    return amount


def _request(spec: Json, resource: str) -> float:
    """As kube-scheduler counts it: sidecars run all along, and other init containers in turn."""

    def of(holder: Json) -> float:
        return _amount(((holder.get("resources") or {}).get("requests") or {}).get(resource, 0))

    sidecars = at_start = 0.0
    for container in spec.get("initContainers") or ():
        at_start = max(at_start, sidecars + of(container))
        sidecars += of(container) * (container.get("restartPolicy") == "Always")
    containers = max(at_start, sidecars + sum(map(of, spec.get("containers") or ())))
    return (of(spec) or containers) + _amount((spec.get("overhead") or {}).get(resource, 0))


def _owner(about: Json) -> Json:
    owners = about.get("ownerReferences") or ()
    return next((o for o in owners if o.get("controller") and o["kind"] != "Node"), {})


def _controller(about: Json, namespace: str) -> Controller:
    """The owner's own owner is told from its name, which saves watching them all."""
    owner = _owner(about)
    kind, name = owner.get("kind", "Pod"), owner.get("name", about["name"])
    labels = about.get("labels") or {}
    for parent, label in (("Deployment", "pod-"), ("Rollout", "rollouts-pod-")):
        if kind == "ReplicaSet" and (revision := labels.get(f"{label}template-hash")):
            kind, name = parent, name.removesuffix(f"-{revision}")
    if kind == "Job" and (run := _CRON_RUN.fullmatch(name)):
        kind, name = "CronJob", run[1]
    return Controller("", namespace, kind, name)


def _has_preferences(spec: Json) -> bool:
    affinities = (spec.get("affinity") or {}).values()
    spreads = spec.get("topologySpreadConstraints") or ()
    return any(each and each.get(_PREFERRED) for each in affinities) or any(
        spread.get("whenUnsatisfiable") == "ScheduleAnyway" for spread in spreads
    )
