"""Kubernetes metrics, as Prometheus' answers or VictoriaMetrics' lines. A row is a series."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from tempfile import TemporaryFile

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.progress import track
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import HOSTS, READINGS
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.parsing.times import from_epoch
from slackwater.warehouse.prometheus.cluster import ClusterState, named
from slackwater.warehouse.prometheus.responses import Series, is_prometheus, read_series
from slackwater.warehouse.prometheus.rollup import Rollup
from slackwater.warehouse.prometheus.signals import (
    CONTEXT_SUFFIX,
    INGREDIENTS,
    KIND_OF_METRIC,
    SIGNALS,
)
from slackwater.warehouse.prometheus.spool import Spool
from slackwater.warehouse.readers import Reader

_USAGE = ("cpu", "cpu_seconds", "memory")
_ACCOUNT = pl.Schema({"line": pl.Int64(), "fault": pl.String(), "useless": pl.String()})


@dataclass
class _Gathered:
    spool: Spool
    cluster: ClusterState = field(default_factory=ClusterState)
    gaps: int = 0
    end_ms: int = 0
    # The trace already holds the usage up to here.
    known_ms: int = 0

    def add_file(self, file: SourceFile) -> Batch:
        notes: list[str] = []
        account, is_context = [], file.name.endswith(CONTEXT_SUFFIX)
        for line, series in read_series(file, notes):
            fault, useless = series.fault, None
            try:
                useless = fault or self._add(_kind(file.name, series), series, is_context)
            except KeyError as label:
                fault = f"it has no label {label}"
            account.append((line, fault, useless))
        rows = Rows(file.name, pl.DataFrame(account, _ACCOUNT, orient="row"))
        rows.reject(pl.col("fault").is_not_null(), pl.col("fault"))
        rows.reject(pl.col("useless").is_not_null(), pl.col("useless"), malformed=False)
        rows.notes += notes
        return Batch() if is_context else rows.tally()

    def _add(self, kind: str | None, series: Series, is_context: bool) -> str | None:
        """Returns why the series is of no use, if so."""
        labels = series.labels
        if kind is None:
            return f"the metric '{labels['__name__'][:80]}' is not one that is read"
        self.gaps += series.gaps * (kind in _USAGE and not is_context)
        if not len(series.values):
            return "it has no value"
        if kind not in INGREDIENTS.values() and "container" not in SIGNALS[kind].labels:
            self.cluster.add(kind, series)
            return None
        if labels.get("container", "POD") == "POD" or "pod" not in labels:
            return "it is the total of a pod or a node, or a pod's sandbox, and not a container"
        if labels.get("reason", "OOMKilled") != "OOMKilled":
            return "the reason is not OOMKilled"
        if kind in ("requests", "limits"):
            if labels["resource"] not in ("cpu", "memory"):
                return "the resource is neither CPU nor memory"
            kind = f"{labels['resource']}_{kind[:-1]}"
        pod = named(labels, "Pod", labels["pod"])
        self.spool.add(kind, pod, labels["container"], series)
        if kind in _USAGE:
            self.cluster.place(pod, series)
            last_ms = int(series.times_ms.max())
            self.end_ms = max(self.end_ms, last_ms)
            self.known_ms = max(self.known_ms, last_ms * is_context)
        return None


def _kind(file: str, series: Series) -> str | None:
    """By its metric or, since a query's result has none, by the file's name."""
    metric, signal = series.labels.get("__name__"), file.rpartition("/")[2].split(".")[0]
    kind = KIND_OF_METRIC.get(metric or "", signal if signal in SIGNALS else None)
    if kind is None and metric is None:
        raise InputError.at(
            file,
            "its series have no __name__, so their unit is unknown; export raw metrics, or name "
            "the file after what it holds, such as cpu.json (cores) or memory.json (bytes)",
        )
    return kind


def _notes(gathered: _Gathered, rollup: Rollup) -> Iterator[str]:
    spool = gathered.spool
    if gathered.gaps:
        yield f"{gathered.gaps:,} samples of usage were null, NaN, infinite or negative: gaps."
    if rollup.impossible_rates:
        yield f"{rollup.impossible_rates:,} CPU rates were more than the node has, and are gaps."
    if rollup.guessed_owners:
        yield f"{rollup.guessed_owners:,} pods have no kube_pod_owner, and go by their names."
    if not spool.has("cpu_request", "memory_request"):
        yield "There is no kube_pod_container_resource_requests; is kube-state-metrics scraped?"
    for resource, kinds in (("CPU", _USAGE[:2]), ("memory", _USAGE[2:])):
        if not spool.has(*kinds):
            yield f"There are no readings of {resource}."
    if len(clusters := {pod.cluster for pod in spool.containers}) > 1:
        yield f"Plans will pool these {len(clusters)} clusters; prometheus.selector picks one."


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    with TemporaryFile() as scratch:
        gathered = _Gathered(Spool(scratch))
        yield from map(gathered.add_file, track(files, "Reading Prometheus' answers"))
        rollup = Rollup(gathered.spool, gathered.cluster, settings.step, gathered.end_ms)
        facts = {"memory_kind": "held"} if gathered.spool.has("memory") else {}
        known_s = -(-gathered.known_ms // (1000 * settings.step)) * settings.step
        for rows in rollup.readings():
            rows = rows.filter(pl.col("time") >= from_epoch(pl.lit(known_s)))
            yield Batch(READINGS, rows, files[0].name, facts=facts)
    if len(hosts := gathered.cluster.hosts()):
        yield Batch(HOSTS, hosts, all_hosts=True)
    yield Batch(notes=tuple(_notes(gathered, rollup)))


READER = Reader(
    "Kubernetes metrics: Prometheus' API answers, or VictoriaMetrics' JSON lines",
    lambda file, _: is_prometheus(file),
    read,
    rank=-1,
)
