"""Advice as Kubernetes strategic merge patches."""

from typing import Any

import polars as pl

from slackwater.core.kubernetes import Controller, parse_container
from slackwater.core.units import MIB

_TEMPLATE = ("spec", "template", "spec")
# Each kind's API version, and the way to its pods' spec. A Job's template cannot be changed.
_KINDS = {
    "Deployment": ("apps/v1", _TEMPLATE),
    "StatefulSet": ("apps/v1", _TEMPLATE),
    "DaemonSet": ("apps/v1", _TEMPLATE),
    "ReplicaSet": ("apps/v1", _TEMPLATE),
    "CronJob": ("batch/v1", ("spec", "jobTemplate", *_TEMPLATE)),
}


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
            pl.first(*amounts, "action", "reason", "warning"),
            replicas=pl.sum("alive"),
            saving=pl.sum("saving"),
        )
        .sort("resource", "saving", "workload", descending=[False, True, False])
    )


def patches(advice: pl.DataFrame) -> tuple[dict[Controller, dict[str, Any]], list[str]]:
    """A patch for each controller that has something to change, and the owners that get none."""
    resources: dict[Controller, dict[str, dict[str, dict[str, str]]]] = {}
    left = set()
    for row in changed(by_owner(advice)).sort("workload", "resource").iter_rows(named=True):
        container = parse_container(row["workload"])
        if container is None or container.controller.kind not in _KINDS:
            left.add(row["workload"])
            continue
        settings = resources.setdefault(container.controller, {}).setdefault(container.name, {})
        for key, amount in (("requests", row["request"]), ("limits", row["limit"])):
            if amount is not None:
                settings.setdefault(key, {})[row["resource"]] = _quantity(amount, row["resource"])
    return {key: _patch(key, containers) for key, containers in resources.items()}, sorted(left)


def _quantity(amount: float, resource: str) -> str:
    if resource == "cpu":
        return f"{max(round(amount * 1000), 1)}m"
    return f"{amount:.0f}" if amount % MIB else f"{amount / MIB:.0f}Mi"


def _patch(controller: Controller, containers: dict[str, Any]) -> dict[str, Any]:
    version, path = _KINDS[controller.kind]
    body: dict[str, Any] = {
        "containers": [{"name": name, "resources": own} for name, own in containers.items()]
    }
    for key in reversed(path):
        body = {key: body}
    metadata = {"name": controller.name, "namespace": controller.namespace}
    return {"apiVersion": version, "kind": controller.kind, "metadata": metadata} | body
