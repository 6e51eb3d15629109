"""Readings of containers, rolled up to the replicas of their owners."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import polars as pl

from slackwater.core.kubernetes import INIT, Controller
from slackwater.core.progress import track
from slackwater.core.resources import DIVISIBLE
from slackwater.core.tables.inputs import READINGS
from slackwater.warehouse.parsing.times import from_epoch
from slackwater.warehouse.prometheus.cells import Cells, distinct, key_of, step_at
from slackwater.warehouse.prometheus.cluster import ClusterState, Lineage
from slackwater.warehouse.prometheus.containers import SETTINGS, Containers
from slackwater.warehouse.prometheus.pods import container_types
from slackwater.warehouse.prometheus.replicas import number_replicas
from slackwater.warehouse.prometheus.spool import Spool

_SAMPLES_AT_ONCE = 3_000_000
_USAGE = ("cpu", "memory", "memory_max", "throttled", "oom", "gpu")
# What is the same throughout a pod's life.
_OF_POD = {
    name: READINGS.schema[name]
    for name in ("init_cpu_request", "init_memory_request", "node_selector", "tolerations")
}
_SET = (*SETTINGS, "host", "container")
_PODS = pl.Schema(
    dict.fromkeys(("controller", "generation", "ordinal"), pl.Int64()) | {"rolls": pl.Boolean()}
)
_CONTAINERS = pl.Schema(
    dict.fromkeys(("container", "pod", "template", "since_ms", "until_ms"), pl.Int64())
    | {"most_cores": pl.Float64()}
    | dict.fromkeys(("owner", "tenant", "autoscaled", "container_type"), pl.String())
    | _OF_POD
)
_PLACEMENTS = pl.Schema({"pod": pl.Int64(), "step": pl.Int64(), "host": pl.String()})
Pod = tuple[Controller, Lineage]


@dataclass
class Rollup:
    """`end_ms` is the time of the last sample of usage."""

    spool: Spool
    cluster: ClusterState
    step_s: int
    end_ms: int
    guessed_owners: int = 0
    impossible_rates: int = 0
    blind: int = 0

    def readings(self) -> Iterator[pl.DataFrame]:
        """Rows of `readings`, some controllers at a time."""
        batches = list(self._batches())
        controllers = {lineage.controller for pods in batches for _, lineage in pods}
        autoscaled = self.cluster.autoscalers.scaled(controllers, self.end_ms)
        for pods in track(batches, "Rolling pods up"):
            table = self._containers(pods, autoscaled)
            numbers, most_cores = table["container"].to_list(), table["most_cores"].to_numpy()
            holds_ms = table["since_ms", "until_ms"].to_numpy()
            containers = Containers(self.spool, numbers, most_cores, holds_ms, self.step_s)
            rows = containers.readings()
            self.impossible_rates += containers.impossible_rates
            self.blind += containers.blind
            if len(rows):
                rows = rows.hstack(table.select("pod", "template")[rows["container"]])
                pod, step = rows["pod"].to_numpy(), rows["step"].to_numpy()
                last_step = step_at(self.end_ms, self.step_s)
                replicas = number_replicas(pod, step, _describe(pods), self.step_s, last_step)
                rows = rows.with_columns(**replicas, host=self._hosts(pods, key_of(pod, step)))
                yield self._named(_share_replicas(rows), table)

    def _batches(self) -> Iterator[list[Pod]]:
        """Whole controllers, with each one's pods in order of name."""
        families: dict[Controller, list[Pod]] = defaultdict(list)
        for pod in sorted(self.spool.containers):
            lineage = self.cluster.lineage(pod)
            families[lineage.controller].append((pod, lineage))
            self.guessed_owners += lineage.guessed
        batch: list[Pod] = []
        size = 0
        for family in families.values():
            batch += family
            size += sum(self.spool.sizes[pod] for pod, _ in family)
            if size >= _SAMPLES_AT_ONCE:
                yield batch
                batch, size = [], 0
        yield from [batch] * bool(batch)

    def _containers(self, pods: list[Pod], autoscaled: dict[Controller, str]) -> pl.DataFrame:
        """`template` numbers the owners: a container's name within a controller."""
        templates: dict[str, int] = {}
        rows, specs, names = [], self.cluster.specs, self.spool.containers
        for controller, own in groupby(enumerate(pods), lambda each: each[1][1].controller):
            family = {number: pod for number, (pod, _) in own}
            types = container_types((specs[pod], names[pod]) for pod in family.values())
            for number, pod in family.items():
                spec = specs[pod]
                cores = self.cluster.nodes.most_cores([*self.cluster.placements.get(pod, ())])
                of_pod = (
                    *(spec.largest_init_request(resource, types) for resource in DIVISIBLE),
                    spec.selector,
                    spec.tolerations and "|".join(sorted(spec.tolerations)),
                )
                for name, container in names[pod].items():
                    owner = f"{controller}/{re.sub('[/#]', '_', name)}"
                    template = templates.setdefault(owner, len(templates))
                    holds = (0, 0) if types[name] == INIT else spec.holds_ms(controller)
                    known = (owner, pod.namespace, autoscaled.get(controller), types[name] or None)
                    rows.append((container, number, template, *holds, cores, *known, *of_pod))
        return pl.DataFrame(rows, _CONTAINERS, orient="row")

    def _hosts(self, pods: list[Pod], keys: np.ndarray) -> pl.Series:
        """Where each pod was at each step."""
        rows = [
            (number, step_at(first_ms, self.step_s), host)
            for number, (pod, _) in enumerate(pods)
            for host, first_ms in self.cluster.placements.get(pod, {}).items()
        ]
        moves = pl.DataFrame(rows, _PLACEMENTS, orient="row")
        moved = key_of(moves["pod"].to_numpy(), moves["step"].to_numpy())
        found = Cells(moved, np.arange(len(moves))).merged().as_of(keys)
        return moves["host"].gather(pl.Series(found, nan_to_null=True).cast(pl.Int64))

    def _named(self, rows: pl.DataFrame, containers: pl.DataFrame) -> pl.DataFrame:
        of_owner = ("owner", "tenant", "autoscaled", "container_type")
        owners = containers.select("template", *of_owner).unique("template")
        names = rows.select("slot", "template", "replica").unique("slot").join(owners, "template")
        names = names.with_columns(workload=pl.format("{}#{}", "owner", "replica"))
        named = rows.join(names.drop("template", "replica"), "slot", maintain_order="left")
        of_pod = (containers[name] for name in _OF_POD if containers[name].count())
        pools = {host: node["pool"] for host, node in self.cluster.nodes.described.items()}
        named = named.with_columns(
            *(column.gather(named["container"]) for column in of_pod),
            pool=pl.col("host").replace_strict(pools, default=None, return_dtype=pl.String),
            # Dated within its step, the part of it that one export has is merged with another's.
            time=from_epoch(pl.col("step") * self.step_s + pl.col("offset_s").fill_null(0)),
        )
        return named.select(name for name in READINGS.schema if name in named)


def _describe(pods: list[Pod]) -> pl.DataFrame:
    numbers: dict[object, int] = {}
    rows = []
    for pod, (controller, generation, _) in pods:
        ordinal = re.search(r"-(\d{1,9})$", pod.name) if controller.kind == "StatefulSet" else None
        keys = (numbers.setdefault(key, len(numbers)) for key in (controller, generation))
        # Runs of a job that overlap do not replace one another.
        rolls = controller.kind not in ("Job", "CronJob")
        rows.append((*keys, int(ordinal[1]) if ordinal else -1, rolls))
    return pl.DataFrame(rows, _PODS, orient="row")


def _share_replicas(rows: pl.DataFrame) -> pl.DataFrame:
    """Pods that share a replica give it their highest usage, and the newest one's settings.

    One that was killed gives its own settings, since its limit says what it wanted.
    """
    slots = key_of(rows["template"].to_numpy(), rows["replica"].to_numpy())
    rows = rows.with_columns(slot=np.searchsorted(distinct(slots), slots))
    keys = key_of(rows["slot"].to_numpy(), rows["step"].to_numpy())
    ordered = np.sort(keys, kind="stable")
    shared = np.isin(keys, ordered[1:][np.diff(ordered) == 0])
    key = ["slot", "template", "replica", "step"]
    merged = rows.filter(shared).sort("oom", "born", "pod").group_by(key)
    alone = rows.filter(~shared).select(*key, *_USAGE, *_SET, "offset_s", "covered_s")
    offset, seconds = pl.col("offset_s"), pl.col("covered_s")
    span = pl.min_horizontal(seconds.sum(), (offset + seconds).max() - offset.min())
    covered = pl.when(~seconds.has_nulls()).then(span)
    return pl.concat(
        [alone, merged.agg(pl.max(*_USAGE), pl.last(*_SET), offset.min(), covered_s=covered)]
    )
