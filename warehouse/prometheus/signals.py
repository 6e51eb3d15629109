"""What is asked of a server, and the raw metrics that say the same."""

from dataclasses import dataclass

from slackwater.core.errors import InputError
from slackwater.core.settings.prometheus import PrometheusSettings, matchers
from slackwater.core.units import MINUTE

# The labels by which shared stores commonly tell clusters apart.
CLUSTER_LABELS = ("cluster", "cluster_name", "cluster_id", "k8s_cluster", "k8s_cluster_name")
# An answer that is already in the trace, and is kept only to show what led up to the next ones.
CONTEXT_SUFFIX = ".context.json.gz"
_POD = ("namespace", "pod")
_CONTAINER = (*_POD, "container")
_OWNER = ("owner_kind", "owner_name")
_HPA = ("namespace", "horizontalpodautoscaler")
_RUNNING = '{container!="",container!="POD",$selector}'
_CONTROLS = 'owner_is_controller!="false",'
_SHORTEST_WINDOW_S = 5 * MINUTE


@dataclass(frozen=True)
class Signal:
    """`metric` is the raw one with the same meaning. A `slow` signal is read once an hour."""

    labels: tuple[str, ...]
    query: str
    metric: str | None = None
    slow: bool = False


def _state(metric: str, labels: tuple[str, ...], where: str = "") -> Signal:
    """Over a window, so that pods which came and went between two readings are included."""
    query = f"max by ($labels) (last_over_time({metric}{{{where}$selector}}[$window]))"
    return Signal(labels, query, metric, slow=True)


def _resources(metric: str) -> Signal:
    return _state(metric, (*_CONTAINER, "resource"), 'resource=~"cpu|memory",')


SIGNALS = {
    "cpu": Signal(
        _CONTAINER,
        "max by ($labels) (sum without (cpu) "
        f"(rate(container_cpu_usage_seconds_total{_RUNNING}[$window])))",
    ),
    "memory": Signal(
        _CONTAINER,
        f"max by ($labels) (max_over_time(container_memory_working_set_bytes{_RUNNING}[$window]))",
        "container_memory_working_set_bytes",
    ),
    "throttled": Signal(
        _CONTAINER,
        f"max by ($labels) (rate(container_cpu_cfs_throttled_periods_total{_RUNNING}[$window])"
        f" / rate(container_cpu_cfs_periods_total{_RUNNING}[$window]))",
    ),
    # The window must exceed the step, or a restart on the boundary would vanish.
    "oom": Signal(
        _CONTAINER,
        "max by ($labels) "
        "(increase(kube_pod_container_status_restarts_total{$selector}[$two_windows])) > 0 "
        "and on ($labels) "
        'kube_pod_container_status_last_terminated_reason{reason="OOMKilled",$selector} == 1',
    ),
    "ended_by_oom": _state(
        "kube_pod_container_status_terminated_reason", _CONTAINER, 'reason="OOMKilled",'
    ),
    "requests": _resources("kube_pod_container_resource_requests"),
    "limits": _resources("kube_pod_container_resource_limits"),
    "pod_owners": _state("kube_pod_owner", (*_POD, *_OWNER), _CONTROLS),
    "replicaset_owners": _state(
        "kube_replicaset_owner", ("namespace", "replicaset", *_OWNER), _CONTROLS
    ),
    "job_owners": _state("kube_job_owner", ("namespace", "job_name", *_OWNER), _CONTROLS),
    "pod_nodes": _state("kube_pod_info", (*_POD, "node")),
    "allocatable": _state(
        "kube_node_status_allocatable",
        ("node", "resource"),
        'resource=~"cpu|memory|pods|nvidia_com_gpu",',
    ),
    "capacity": _state("kube_node_status_capacity", ("node", "resource"), 'resource="cpu",'),
    "autoscalers": _state(
        "kube_horizontalpodautoscaler_info", (*_HPA, "scaletargetref_kind", "scaletargetref_name")
    ),
    "autoscaler_metrics": _state(
        "kube_horizontalpodautoscaler_spec_target_metric", (*_HPA, "metric_name")
    ),
}
# Raw metrics of containers from which signals are worked out here, as a server would.
INGREDIENTS = {
    "container_cpu_usage_seconds_total": "cpu_seconds",
    "container_cpu_cfs_periods_total": "periods",
    "container_cpu_cfs_throttled_periods_total": "throttled_periods",
    "kube_pod_container_status_restarts_total": "restarts",
    "kube_pod_container_status_last_terminated_reason": "last_killed",
    "container_spec_cpu_shares": "spec_shares",
    "container_spec_cpu_quota": "spec_quota",
    "container_spec_cpu_period": "spec_period",
    "container_spec_memory_limit_bytes": "spec_memory",
}
KIND_OF_METRIC = {s.metric: name for name, s in SIGNALS.items() if s.metric} | INGREDIENTS


def check_queries(settings: PrometheusSettings) -> None:
    for name, query in settings.queries.items():
        if name not in SIGNALS:
            raise InputError(f"setting prometheus.queries.{name}: use {', '.join(SIGNALS)}")
        if query and settings.selector and "$selector" not in query:
            raise InputError(
                f"setting prometheus.queries.{name}: put $selector among its matchers, or it "
                "would read more than prometheus.selector allows"
            )


def promql(name: str, settings: PrometheusSettings, step_s: int) -> str:
    """The signal's query; empty if the user has switched it off."""
    signal, window_s = SIGNALS[name], max(step_s, _SHORTEST_WINDOW_S)
    # A matcher on the namespace, say, must not empty the list of nodes.
    absent = set(_CONTAINER) - set(signal.labels)
    selector = ",".join(text for label, text in matchers(settings.selector) if label not in absent)
    query = settings.queries.get(name, signal.query)
    for placeholder, text in (
        ("$labels", ",".join((*CLUSTER_LABELS, *signal.labels))),
        ("$window", f"{window_s}s"),
        ("$two_windows", f"{2 * window_s}s"),
        ("$selector", selector),  # last, so that nothing in it is taken for a placeholder
    ):
        query = query.replace(placeholder, text)
    return query
