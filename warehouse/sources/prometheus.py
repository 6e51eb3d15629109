"""Kubernetes metrics, as Prometheus' answers or VictoriaMetrics' lines. A row is a series."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from tempfile import TemporaryFile

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.progress import track
from slackwater.core.resources import DIVISIBLE
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import HOSTS, NAMESPACE_LIMITS, READINGS
from slackwater.core.units import counted
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.parsing.times import from_epoch
from slackwater.warehouse.prometheus import cluster
from slackwater.warehouse.prometheus.cells import step_at
from slackwater.warehouse.prometheus.cluster import ClusterState
from slackwater.warehouse.prometheus.labels import named, standard
from slackwater.warehouse.prometheus.pods import PodSpec, widened
from slackwater.warehouse.prometheus.responses import Series, is_prometheus, read_series
from slackwater.warehouse.prometheus.rollup import Rollup
from slackwater.warehouse.prometheus.signals import (
    CONTEXT_SUFFIX,
    GPU_RESOURCE,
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
    step_s: int
    # The trace already holds the usage up to here.
    known_s: int
    cluster: ClusterState = field(default_factory=ClusterState)
    gaps: int = 0
    end_ms: int = 0

    def add_file(self, file: SourceFile) -> Batch:
        notes: list[str] = []
        account, is_context = [], file.name.endswith(CONTEXT_SUFFIX)
        for line, series in read_series(file, notes):
            fault, useless = series.fault, None
            series = replace(series, labels=standard(series.labels))
            if is_context:  # what follows has been fetched again
                series = series.until(1000 * self.known_s)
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
        if kind in cluster.KINDS:
            self.cluster.add(kind, series)
            return None
        if labels.get("container", "POD") == "POD" or "pod" not in labels:
            return "it is the total of a pod or a node, or a pod's sandbox, and not a container"
        if labels.get("reason", "OOMKilled") != "OOMKilled":
            return "the reason is not OOMKilled"
        pod, name = named(labels, "Pod", labels["pod"]), labels["container"]
        spec = self.cluster.specs[pod]
        if labels.get("__name__", "").startswith("kube_pod_init_"):
            spec.init.setdefault(name, None)
        if kind.endswith(("requests", "limits")) and not (kind := _setting(kind, series, spec)):
            return "the resource is not CPU, memory or a GPU"
        self.spool.add(kind, pod, name, series)
        if kind in _USAGE:
            self.cluster.place(pod, series)
            steps = step_at(series.times_ms, self.step_s)
            self.spool.note_collected(steps)
            spec.used[name] = widened(spec.used.get(name), int(steps.min()), int(steps.max()))
            self.end_ms = max(self.end_ms, int(series.times_ms.max()))
        return None


def _setting(kind: str, series: Series, spec: PodSpec) -> str:
    """The column that a request or limit fills, if any. The pod learns of its container."""
    name, resource = series.labels["container"], series.labels["resource"]
    if kind.startswith("init_"):
        spec.init.setdefault(name, None)
    else:
        spec.regular.add(name)
    if resource not in DIVISIBLE:
        return "gpu_request" if re.fullmatch(GPU_RESOURCE, resource) else ""
    if kind == "init_requests":
        spec.init_requests[name, resource] = float(series.values.max())
    return f"{resource}_{kind.removeprefix('init_')[:-1]}"


def _known_s(files: Sequence[SourceFile]) -> int:
    """Where the new answers of a fetch begin, if earlier ones come with them."""
    fresh = [file.name for file in files if not file.name.endswith(CONTEXT_SUFFIX)]
    starts = (re.search(r"(?:cpu|memory)\.(\d+)-\d+\.json\.gz$", name) for name in fresh)
    return min((int(m[1]) for m in starts if m), default=0) if len(fresh) < len(files) else 0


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
    if rollup.blind:
        yield (
            f"{counted(rollup.blind, 'container')} held requests without usage, and will count. "
            "Is cAdvisor scraped on every node?"
        )
    if not spool.has("cpu_request", "memory_request"):
        yield "There is no kube_pod_container_resource_requests; is kube-state-metrics scraped?"
    for resource, kinds in (("CPU", _USAGE[:2]), ("memory", _USAGE[2:])):
        if not spool.has(*kinds):
            yield f"There are no readings of {resource}."
    if len(clusters := {pod.cluster for pod in spool.containers}) > 1:
        yield f"Plans will pool these {len(clusters)} clusters; prometheus.selector picks one."


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    with TemporaryFile() as scratch:
        gathered = _Gathered(Spool(scratch), settings.step, _known_s(files))
        yield from map(gathered.add_file, track(files, "Reading Prometheus' answers"))
        rollup = Rollup(gathered.spool, gathered.cluster, settings.step, gathered.end_ms)
        facts = {"memory_kind": "held"} if gathered.spool.has("memory") else {}
        for rows in rollup.readings():
            rows = rows.filter(pl.col("time") >= from_epoch(pl.lit(gathered.known_s)))
            yield Batch(READINGS, rows, files[0].name, facts=facts)
    if len(hosts := gathered.cluster.nodes.hosts()):
        yield Batch(HOSTS, hosts, all_hosts=True)
    yield Batch(NAMESPACE_LIMITS, gathered.cluster.namespaces.limits(gathered.end_ms))
    yield Batch(notes=tuple(_notes(gathered, rollup)))


READER = Reader(
    "Kubernetes metrics: Prometheus' API answers, or VictoriaMetrics' JSON lines",
    lambda file, _: is_prometheus(file),
    read,
    rank=-1,
)
