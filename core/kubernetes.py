"""How Kubernetes containers are named in a trace.

A workload is one container of one replica, `[cluster/]namespace/Kind/name/container#replica`, and
its owner is the same without `#replica`. The replica's number outlives the pods that fill it.
"""

import re
from typing import NamedTuple

_NAME = re.compile(r"(?:(.+)/)?([^/]+)/([A-Z]\w*)/([^/]+)/([^/#]+)(?:#(\d+))?")


class Controller(NamedTuple):
    """What keeps a set of pods running, such as a Deployment. `cluster` may be empty."""

    cluster: str
    namespace: str
    kind: str
    name: str

    def __str__(self) -> str:
        return "/".join(filter(None, self))


class Container(NamedTuple):
    controller: Controller
    name: str
    replica: str | None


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
