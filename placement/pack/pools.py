"""Where each pod may run, as labels that hosts have and pods ask for.

No metric shows a pod's affinities, so it keeps to the pools in which its controller runs today.
Within them its node selector and tolerations count, where they were read.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.hosts import HostType, split_labels
from slackwater.core.kubernetes import DEFAULT_POOL, Taint, parse_container, parse_taints, pod_of
from slackwater.core.silence import Silence

_ELSEWHERE = "other pools"


@dataclass(frozen=True)
class _Nodes:
    """Nodes that no pod tells apart. `labels` are only those that some selector names."""

    pool: str
    labels: frozenset[str]
    taints: frozenset[Taint]


@dataclass(frozen=True)
class _Pod:
    pools: frozenset[str]
    hosts: frozenset[str]
    selector: frozenset[str]
    tolerations: frozenset[Taint] | None

    def suits(self, nodes: _Nodes, of_whole_pool: frozenset[Taint]) -> bool:
        if self.tolerations is None:  # having run in a pool shows that it tolerates that much
            tolerated = not nodes.taints - (
                of_whole_pool if nodes.pool in self.pools else frozenset()
            )
        else:
            tolerated = all(
                any(t.tolerates(taint) for t in self.tolerations) for taint in nodes.taints
            )
        return tolerated and self.selector <= nodes.labels


class Pools:
    def __init__(self, hosts: pl.DataFrame, fleet: Fleet) -> None:
        described = hosts.filter(pl.col("pool").is_not_null().any()).with_columns(
            pl.col("pool").fill_null(DEFAULT_POOL)
        )
        self._pods = _pods(fleet, described) if len(described) else {}
        selected = frozenset().union(*(pod.selector for pod in set(self._pods.values())))
        self._nodes = {
            host: _Nodes(pool, split_labels(labels) & selected, frozenset(parse_taints(taints)))
            for host, pool, labels, taints in described.sort("host")[
                "host", "pool", "node_labels", "taints"
            ].rows()
        }
        distinct = list(dict.fromkeys(self._nodes.values()))
        sizes, seen = Counter(nodes.pool for nodes in distinct), Counter[str]()
        self._label: dict[_Nodes, str] = {}
        self._common: dict[str, frozenset[Taint]] = {}
        for nodes in distinct:
            seen[pool := nodes.pool] += 1
            self._label[nodes] = f"{pool}/{seen[pool]}" if sizes[pool] > 1 else pool
            self._common[pool] = self._common.get(pool, nodes.taints) & nodes.taints

    def on_table(self, hosts: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, frozenset[str]]]:
        """The hosts with their labels, and what each pod that cannot use them all asks for."""
        every = frozenset(self._label.values())
        allowed = {pod: self._allowed(pod) for pod in set(self._pods.values())}
        confined = {name: allowed[pod] for name, pod in self._pods.items() if allowed[pod] != every}
        if confined:
            own = pl.Series([self._label[self._nodes[host]] for host in hosts["host"]])
            hosts = hosts.with_columns(
                labels=pl.concat_str("labels", own, separator="|", ignore_nulls=True)
            )
        return hosts, confined

    def on_given(
        self, types: Sequence[HostType]
    ) -> tuple[list[HostType], dict[str, frozenset[str]]]:
        """A type that names a pool replaces its nodes. The others stand for all other pools."""
        if not (named := {kind.pool for kind in types if kind.pool}) or not self._pods:
            return list(types), {}
        pool_of = {label: nodes.pool for nodes, label in self._label.items()}
        others = {kind.pool or _ELSEWHERE for kind in types} - set(pool_of.values())
        allowed = {}
        for pod in set(self._pods.values()):
            pools = {pool_of.get(label, label) for label in self._allowed(pod)}
            allowed[pod] = frozenset((pools | others) if pools - named else pools)
        labelled = [replace(t, labels=t.labels | {t.pool or _ELSEWHERE}) for t in types]
        return labelled, {name: allowed[pod] for name, pod in self._pods.items()}

    def _allowed(self, pod: _Pod) -> frozenset[str]:
        """If its pools have gone, any that suits it. If none does, what it lacks."""
        pools = pod.pools & self._common.keys() or self._common.keys()
        suited = {n for n in self._label if n.pool in pools and pod.suits(n, self._common[n.pool])}
        suited |= {self._nodes[host] for host in pod.hosts if host in self._nodes}
        lacking = " and ".join(sorted(pod.selector)) or "of a node without taints"
        return frozenset([self._label[nodes] for nodes in suited] or [lacking])


def _pods(fleet: Fleet, hosts: pl.DataFrame) -> dict[str, _Pod]:
    """By the name of each pod. What is known of its controller's current pods holds for it."""
    pool_of = dict(hosts["host", "pool"].rows())
    # A label that no node is reported with is one that the store does not keep.
    kept = {pair.partition("=")[0] for pair in _items(hosts["node_labels"].unique())}
    families: dict[object, list[dict[str, Any]]] = defaultdict(list)
    seen = fleet.attributes.with_columns(known=Silence.of(fleet).known)
    for row in seen.iter_rows(named=True):
        container = parse_container(row["workload"])
        families[container.controller if container else row["workload"]].append(row)
    found: dict[str, _Pod] = {}
    for rows in families.values():
        current = [row for row in rows if row["known"]] or rows
        tolerated = _items(row["tolerations"] for row in current)
        selector = _items(row["node_selector"] for row in current[:1])
        pod = _Pod(
            _items(pool_of.get(row["host"], row["pool"]) for row in current),
            _items(row["host"] for row in current),
            frozenset(pair for pair in selector if pair.partition("=")[0] in kept),
            frozenset(parse_taints("|".join(tolerated))) if tolerated else None,
        )
        found |= dict.fromkeys((pod_of(row["workload"]) for row in rows), pod)
    return found


def _items(texts: Iterable[str | None]) -> frozenset[str]:
    return frozenset().union(*map(split_labels, texts))
