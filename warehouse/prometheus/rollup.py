"""Readings of containers, rolled up to the replicas of their owners."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from slackwater.core.kubernetes import Controller
from slackwater.core.progress import track
from slackwater.warehouse.parsing.times import from_epoch
from slackwater.warehouse.prometheus.cluster import ClusterState, Lineage
from slackwater.warehouse.prometheus.containers import SETTINGS, Containers, as_of
from slackwater.warehouse.prometheus.replicas import number_replicas
from slackwater.warehouse.prometheus.spool import Spool

_SAMPLES_AT_ONCE = 3_000_000
_USAGE = ("cpu", "memory", "memory_max", "throttled", "oom")
_PODS = pl.Schema(
    dict.fromkeys(("pod", "controller", "generation", "ordinal"), pl.Int64())
    | {"rolls": pl.Boolean()}
)
_CONTAINERS = pl.Schema(
    dict.fromkeys(("container", "pod", "template"), pl.Int64())
    | {"most_cores": pl.Float64()}
    | dict.fromkeys(("owner", "tenant", "autoscaled"), pl.String())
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

    def readings(self) -> Iterator[pl.DataFrame]:
        """Rows of `readings`, some controllers at a time."""
        autoscaled = self.cluster.autoscaled(self.end_ms)
        for pods in track(list(self._batches()), "Rolling pods up"):
            table = self._containers(pods, autoscaled)
            containers = Containers(
                self.spool, table.select("container", "most_cores"), self.step_s
            )
            rows = containers.readings().join(
                table.select("container", "pod", "template"), on="container", maintain_order="left"
            )
            self.impossible_rates += containers.impossible_rates
            rows = as_of(rows, self._placements(pods), "pod", "host")
            present = rows.select("pod", "step").unique().join(_describe(pods), on="pod")
            replicas = number_replicas(present, self.step_s, self._step(self.end_ms))
            yield self._named(_share_replicas(rows.join(replicas, on=["pod", "step"])), table)

    def _step(self, time_ms: int) -> int:
        return (time_ms - 1) // (1000 * self.step_s)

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
        rows = []
        for number, (pod, (controller, _, _)) in enumerate(pods):
            scaled = autoscaled.get(controller) or autoscaled.get(controller._replace(kind=""))
            cores = self.cluster.most_cores(pod)
            for name, container in self.spool.containers[pod].items():
                owner = f"{controller}/{re.sub('[/#]', '_', name)}"
                template = templates.setdefault(owner, len(templates))
                rows.append((container, number, template, cores, owner, pod.namespace, scaled))
        return pl.DataFrame(rows, _CONTAINERS, orient="row")

    def _placements(self, pods: list[Pod]) -> pl.DataFrame:
        rows = [
            (number, self._step(first_ms), host)
            for number, (pod, _) in enumerate(pods)
            for host, first_ms in self.cluster.placements.get(pod, {}).items()
        ]
        return pl.DataFrame(rows, _PLACEMENTS, orient="row")

    def _named(self, rows: pl.DataFrame, containers: pl.DataFrame) -> pl.DataFrame:
        templates = containers.select("template", "owner", "tenant", "autoscaled").unique(
            "template"
        )
        names = rows.select("template", "replica").unique().join(templates, on="template")
        names = names.with_columns(workload=pl.format("{}#{}", "owner", "replica"))
        named = rows.join(names, on=["template", "replica"])
        return named.with_columns(time=from_epoch(pl.col("step") * self.step_s)).drop(
            "template", "replica", "step"
        )


def _describe(pods: list[Pod]) -> pl.DataFrame:
    numbers: dict[object, int] = {}
    rows = []
    for number, (pod, (controller, generation, _)) in enumerate(pods):
        ordinal = re.search(r"-(\d{1,9})$", pod.name) if controller.kind == "StatefulSet" else None
        keys = (numbers.setdefault(key, len(numbers)) for key in (controller, generation))
        # Runs of a job that overlap do not replace one another.
        rolls = controller.kind not in ("Job", "CronJob")
        rows.append((number, *keys, int(ordinal[1]) if ordinal else None, rolls))
    return pl.DataFrame(rows, _PODS, orient="row")


def _share_replicas(rows: pl.DataFrame) -> pl.DataFrame:
    """Pods that share a replica give it their highest usage, and the newest one's settings.

    One that was killed gives its own settings, since its limit says what it wanted.
    """
    key, settings = ["template", "replica", "step"], (*SETTINGS, "host")
    shared = rows.select(pl.len().over(key) > 1).to_series()
    merged = rows.filter(shared).sort("oom", "born", "pod").group_by(key)
    alone = rows.filter(~shared).select(*key, *_USAGE, *settings)
    return pl.concat([alone, merged.agg(pl.max(*_USAGE), pl.last(*settings))])
