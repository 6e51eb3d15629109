"""Advice as Kubernetes patches."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl

from slackwater.core.kubernetes import INIT, INJECTED, SIDECAR, Controller, parse_container
from slackwater.core.units import MIB

_TEMPLATE = ("spec", "template", "spec")
# Each kind's API version, and the way to its pods' spec. A Job's template cannot be changed.
KINDS = {
    "Deployment": ("apps/v1", _TEMPLATE),
    "StatefulSet": ("apps/v1", _TEMPLATE),
    "DaemonSet": ("apps/v1", _TEMPLATE),
    "ReplicaSet": ("apps/v1", _TEMPLATE),
    "ReplicationController": ("v1", _TEMPLATE),
    "CronJob": ("batch/v1", ("spec", "jobTemplate", *_TEMPLATE)),
    "Rollout": ("argoproj.io/v1alpha1", _TEMPLATE),
}
# A merge would replace a custom resource's whole list of containers, so it gets a JSON patch.
CUSTOM_KINDS = ("Rollout",)
_LISTS = ("initContainers", "containers")
_AMOUNTS = {"requests": ("current", "request"), "limits": ("current_limit", "limit")}


class Field(NamedTuple):
    """One amount in a pod's spec, such as the `cpu` of the `requests` of a container."""

    list: str
    container: str
    kind: str
    resource: str


Settings = dict[Field, str]


class Patch(NamedTuple):
    """`today` has all of a controller's amounts, and `changes` those to set.

    `order` is its containers by their memory, the largest first, as metrics show no other order.
    """

    controller: Controller
    today: Settings
    changes: Settings
    order: tuple[tuple[str, str], ...]
    widens: bool  # some limit gets further from its request

    def keeping(self, earlier: Settings) -> "Patch":
        """With what an earlier patch set, if that is in force. Under kustomize it would revert."""
        applied = {field: text for field, text in earlier.items() if self.today.get(field) == text}
        return self._replace(changes=applied | self.changes)

    def body(self) -> dict[str, Any] | list[dict[str, Any]]:
        if self.controller.kind in CUSTOM_KINDS:
            return list(self._operations())
        version, path = KINDS[self.controller.kind]
        body: dict[str, Any] = {}
        for (name, container), resources in self._resources().items():
            body.setdefault(name, []).append({"name": container, "resources": resources})
        for key in reversed(path):
            body = {key: body}
        # With a namespace here, kustomize would not match a base that has none.
        metadata = {"name": self.controller.name}
        return {"apiVersion": version, "kind": self.controller.kind, "metadata": metadata} | body

    def _resources(self) -> dict[tuple[str, str], dict[str, dict[str, str]]]:
        found: dict[tuple[str, str], dict[str, dict[str, str]]] = defaultdict(dict)
        for field, text in sorted(self.changes.items()):
            found[field.list, field.container].setdefault(field.kind, {})[field.resource] = text
        return found

    def _operations(self) -> Iterator[dict[str, Any]]:
        """A test of each name has the whole patch refused if the containers' order is another."""
        for (name, container), resources in self._resources().items():
            position = [each for of, each in self.order if of == name].index(container)
            at = "/".join(["", *KINDS[self.controller.kind][1], name, str(position)])
            yield {"op": "test", "path": f"{at}/name", "value": container}
            present = {field.kind for field in self.today if field[:2] == (name, container)}
            if not present:
                yield {"op": "add", "path": f"{at}/resources", "value": resources}
                continue
            for kind, amounts in resources.items():
                values = (
                    {f"/{k}": v for k, v in amounts.items()} if kind in present else {"": amounts}
                )
                for end, value in values.items():
                    yield {"op": "add", "path": f"{at}/resources/{kind}{end}", "value": value}


def settings_in(body: Any, kind: str) -> Settings:
    """What a patch of ours sets."""
    if kind in CUSTOM_KINDS:
        found: Settings = {}
        container = ""
        for operation in body:
            name, _, *path = operation["path"].split("/")[1 + len(KINDS[kind][1]) :]
            if operation["op"] == "test":
                container = operation["value"]
            else:
                found |= _fields((name, container, *path[1:]), operation["value"])
        return found
    for key in KINDS[kind][1]:
        body = body[key]
    each = ((name, container) for name in _LISTS for container in body.get(name, ()))
    return {
        f: text
        for name, c in each
        for f, text in _fields((name, c["name"]), c["resources"]).items()
    }


def _fields(path: tuple[str, ...], value: Any) -> Settings:
    if not isinstance(value, Mapping):
        return {Field(*path): str(value)}
    return {f: text for key in value for f, text in _fields((*path, key), value[key]).items()}


def changed(advice: pl.DataFrame) -> pl.DataFrame:
    new_limit = pl.col("limit").ne_missing(pl.col("current_limit"))
    return advice.filter((pl.col("action") != "keep") | new_limit)


def by_owner(advice: pl.DataFrame) -> pl.DataFrame:
    """A row for each owner and resource, with its replicas' total saving."""
    amounts = ("current", "request", "current_limit", "limit", "peak")
    named = advice.with_columns(workload=pl.coalesce("owner", "workload"))
    return (
        named.sort("request", descending=True, nulls_last=True, maintain_order=True)
        .group_by("workload", "resource")
        .agg(
            pl.first(*amounts, "action", "reason", "warning", "unsafe", "container_type"),
            replicas=pl.sum("alive"),
            saving=pl.sum("saving"),
        )
        .sort("resource", "saving", "workload", descending=[False, True, False])
    )


def patches(advice: pl.DataFrame) -> tuple[list[Patch], list[str]]:
    """A patch for each controller, empty if nothing changes, and the owners that can get none."""
    owners, families = by_owner(advice), defaultdict(list)
    left = set(changed(owners)["workload"])
    for row in owners.sort("resource", "peak", "workload", descending=True).iter_rows(named=True):
        if (container := parse_container(row["workload"])) and container.controller.kind in KINDS:
            families[container.controller].append((container.name, row))
            left.discard(row["workload"])
    return [_patch(*family) for family in sorted(families.items())], sorted(left)


def _patch(controller: Controller, rows: list[tuple[str, dict[str, Any]]]) -> Patch:
    today: Settings = {}
    changes: Settings = {}
    order, widens = [], False
    for name, row in rows:
        where = _LISTS[row["container_type"] not in (INIT, SIDECAR)]
        order.append((where, name))
        for kind, columns in _AMOUNTS.items():
            field = Field(where, name, kind, row["resource"])
            old, new = (
                row[column] and _quantity(row[column], field.resource) for column in columns
            )
            today |= {field: old} if old else {}
            changes |= {field: new} if new and new != old else {}
        if row["limit"] and row["request"]:
            before = (row["current_limit"] or 0) / (row["current"] or row["request"])
            widens |= row["limit"] / row["request"] > max(before, 1) * (1 + 1e-6)
    order.sort(key=lambda each: each[1] in INJECTED)
    return Patch(controller, today, changes, tuple(dict.fromkeys(order)), widens)


def _quantity(amount: float, resource: str) -> str:
    if resource == "cpu":
        return f"{max(round(amount * 1000), 1)}m"
    return f"{amount:.0f}" if amount % MIB else f"{amount / MIB:.0f}Mi"
