"""How Kubernetes containers are named and described in a trace.

A workload is one container of one replica, `[cluster/]namespace/Kind/name/container#replica`, and
its owner is the same without `#replica`. The replica's number outlives the pods that fill it.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

_NAME = re.compile(r"(?:(.+)/)?([^/]+)/([A-Z]\w*)/([^/]+)/([^/#]+)(?:#(\d+))?")

# Values of `container_type`. No metric says where in its pod's spec an unlisted container stands.
INIT, SIDECAR, UNLISTED = "init", "sidecar", "unlisted"
# Containers that a webhook adds to pods, and that are in no controller's template.
INJECTED = (
    "istio-proxy",
    "linkerd-proxy",
    "kuma-sidecar",
    "consul-dataplane",
    "vault-agent",
    "daprd",
    "gke-gcsfuse-sidecar",
    "queue-proxy",
    "otc-container",
)
DEFAULT_POOL = "default"
# Controllers whose pods run until they are replaced, and those that no autoscaler can scale.
SERVICE_KINDS = (
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "ReplicaSet",
    "ReplicationController",
    "Rollout",
)
UNSCALABLE_KINDS = ("DaemonSet", "Job", "CronJob", "Pod")


class Controller(NamedTuple):
    """What keeps a set of pods running, such as a Deployment. `cluster` may be empty."""

    cluster: str
    namespace: str
    kind: str
    name: str

    def __str__(self) -> str:
        return "/".join(filter(None, self))

    @property
    def place(self) -> str:
        """Its namespace, after its cluster if that has a name."""
        return "/".join(filter(None, self[:2]))


class Container(NamedTuple):
    controller: Controller
    name: str
    replica: str | None


class Taint(NamedTuple):
    """Also a toleration, in which an empty key or effect and a value of `*` match any."""

    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}"

    def tolerates(self, taint: "Taint") -> bool:
        named = self.key in ("", taint.key) and self.value in ("*", taint.value)
        return named and self.effect in ("", taint.effect)


def parse_taints(text: str | None) -> list[Taint]:
    """Those in `dedicated=db:NoSchedule|...`."""
    return [Taint(*parts) for parts in re.findall(r"([^|=:]*)=?([^|:]*):([^|]*)", text or "")]


def as_pairs(labels: Mapping[str, str]) -> str:
    return "|".join(f"{name}={value}" for name, value in sorted(labels.items()))


def parse_container(name: str) -> Container | None:
    """The parts of a workload's or an owner's name; None if it is not from Kubernetes."""
    if "/" not in name or not (match := _NAME.fullmatch(name)):
        return None
    cluster, namespace, kind, controller, container, replica = match.groups()
    return Container(Controller(cluster or "", namespace, kind, controller), container, replica)


def pod_of(name: str) -> str:
    """The name that the containers of one pod share. Any other workload keeps its own."""
    container = parse_container(name)
    if container is None:
        return name
    return f"{container.controller}#{container.replica}" if container.replica else str(container[0])


def daemon_set_of(name: str) -> str | None:
    """The DaemonSet that runs a copy of this workload on every node, if there is one."""
    container = parse_container(name)
    is_daemon = container and container.controller.kind == "DaemonSet"
    return str(container.controller) if container and is_daemon else None


def is_cron_job(name: str) -> bool:
    container = parse_container(name) if "/CronJob/" in name else None
    return bool(container and container.controller.kind == "CronJob")
