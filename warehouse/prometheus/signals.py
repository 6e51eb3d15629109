"""What is asked of a server, and the raw metrics that say the same."""

from dataclasses import dataclass

from slackwater.core.errors import InputError
from slackwater.core.settings.prometheus import PrometheusSettings, matchers
from slackwater.core.units import MINUTE
from slackwater.warehouse.prometheus.labels import CLUSTER_LABELS, SPELLINGS

# An answer that is already in the trace, and is kept only to show what led up to the next ones.
CONTEXT_SUFFIX = ".context.json.gz"
CPU_SECONDS = "container_cpu_usage_seconds_total"
GPU_RESOURCE = "[a-z]+_com_gpu|nvidia_com_mig_.+|gpu_intel_com_(i915|xe)"
_POD = ("namespace", "pod")
_CONTAINER = (*_POD, "container")
_OWNER = ("owner_kind", "owner_name")
_HPA = ("namespace", "horizontalpodautoscaler")
_RUNNING = "{$container,$selector}"
_STATUSES = ("kube_pod_container_status", "kube_pod_init_container_status")
_CONTROLS = 'owner_is_controller!="false",'
_SHORTEST_WINDOW_S = 5 * MINUTE


@dataclass(frozen=True)
class Signal:
    """`metrics` are raw ones with the same meaning. A `slow` signal is read once an hour."""

    labels: tuple[str, ...]
    query: str
    metrics: tuple[str, ...] = ()
    slow: bool = False


def _state(metrics: str, labels: tuple[str, ...], where: str = "", then: str = "") -> Signal:
    """Over a window, so that pods which came and went between two readings are included."""
    names = tuple(metrics.split())
    queries = (
        f"max by ($labels) (last_over_time({n}{{{where}$selector}}[$window])){then}" for n in names
    )
    return Signal(labels, " or ".join(queries), names, slow=True)


def _with_every_label(metric: str, labels: tuple[str, ...]) -> Signal:
    return Signal(labels, f"last_over_time({metric}{{$selector}}[$window])", (metric,), slow=True)


def _resources(metric: str) -> Signal:
    return _state(metric, (*_CONTAINER, "resource"), f'resource=~"cpu|memory|{GPU_RESOURCE}",')


def _kills(status: str) -> str:
    """The window must exceed the step, or a restart on the boundary would vanish.

    To VictoriaMetrics' `increase`, a series that is new has risen from zero.
    """
    restarts = f"{status}_restarts_total{{$selector}}[$two_windows]"
    return (
        f"(max by ($labels) (max_over_time({restarts}) - min_over_time({restarts})) > 0 and "
        f'on ($labels) {status}_last_terminated_reason{{reason="OOMKilled",$selector}} == 1)'
    )


def _of_autoscalers(*endings: str) -> str:
    return " ".join(
        f"kube_{n}_{end}" for n in ("horizontalpodautoscaler", "hpa") for end in endings
    )


SIGNALS = {
    "cpu": Signal(
        _CONTAINER, f"max by ($labels) (sum without (cpu) (rate({CPU_SECONDS}{_RUNNING}[$window])))"
    ),
    "memory": Signal(
        _CONTAINER,
        f"max by ($labels) (max_over_time(container_memory_working_set_bytes{_RUNNING}[$window]))",
        ("container_memory_working_set_bytes",),
    ),
    "throttled": Signal(
        _CONTAINER,
        f"max by ($labels) (rate(container_cpu_cfs_throttled_periods_total{_RUNNING}[$window])"
        f" / rate(container_cpu_cfs_periods_total{_RUNNING}[$window]))",
    ),
    "oom": Signal(_CONTAINER, " or ".join(map(_kills, _STATUSES))),
    "gpu": Signal(
        _CONTAINER,
        "sum by ($labels) (max by ($labels,gpu,UUID) "
        "(avg_over_time(DCGM_FI_DEV_GPU_UTIL{$selector}[$window]))) / 100",
    ),
    "ended_by_oom": _state(
        "kube_pod_container_status_terminated_reason", _CONTAINER, 'reason="OOMKilled",'
    ),
    "requests": _resources("kube_pod_container_resource_requests"),
    "limits": _resources("kube_pod_container_resource_limits"),
    "init_requests": _resources("kube_pod_init_container_resource_requests"),
    "init_limits": _resources("kube_pod_init_container_resource_limits"),
    "containers": _state("kube_pod_container_info", _CONTAINER),
    "init_containers": _state("kube_pod_init_container_info", (*_CONTAINER, "restart_policy")),
    "phases": _state(
        "kube_pod_status_phase", (*_POD, "phase"), 'phase=~"Running|Succeeded|Failed",', " > 0"
    ),
    "selectors": _with_every_label("kube_pod_nodeselectors", _POD),
    "tolerations": _state(
        "kube_pod_tolerations",
        (*_POD, "key", "operator", "value", "effect"),
        'key!~"node.kubernetes.io/(unreachable|.*pressure)",',
    ),
    "pod_owners": _state("kube_pod_owner", (*_POD, *_OWNER), _CONTROLS),
    "replicaset_owners": _state(
        "kube_replicaset_owner", ("namespace", "replicaset", *_OWNER), _CONTROLS
    ),
    "job_owners": _state("kube_job_owner", ("namespace", "job_name", *_OWNER), _CONTROLS),
    "pod_nodes": _state("kube_pod_info", (*_POD, "node")),
    "allocatable": _state(
        "kube_node_status_allocatable",
        ("node", "resource"),
        f'resource=~"cpu|memory|pods|{GPU_RESOURCE}",',
    ),
    "capacity": _state("kube_node_status_capacity", ("node", "resource"), 'resource="cpu",'),
    "node_labels": _with_every_label("kube_node_labels", ("node",)),
    "node_taints": _state("kube_node_spec_taint", ("node", "key", "value", "effect")),
    "autoscalers": _state(
        "kube_horizontalpodautoscaler_info", (*_HPA, "scaletargetref_kind", "scaletargetref_name")
    ),
    "autoscaler_metrics": _state(
        _of_autoscalers("spec_target_metric", "status_target_metric"), (*_HPA, "metric_name")
    ),
    "autoscaler_replicas": _state(
        _of_autoscalers(
            "spec_max_replicas",
            "spec_min_replicas",
            "status_current_replicas",
            "status_desired_replicas",
        ),
        _HPA,
    ),
    "limit_ranges": _state(
        "kube_limitrange", ("namespace", "limitrange", "resource", "type", "constraint")
    ),
    "quotas": _state(
        "kube_resourcequota",
        ("namespace", "resourcequota", "resource", "type"),
        'resource=~"(requests.|limits.)?(cpu|memory)",',
    ),
}
# Raw metrics of containers from which signals are worked out here, as a server would.
INGREDIENTS = {
    CPU_SECONDS: "cpu_seconds",
    "container_cpu_cfs_periods_total": "periods",
    "container_cpu_cfs_throttled_periods_total": "throttled_periods",
    **{f"{status}_restarts_total": "restarts" for status in _STATUSES},
    **{f"{status}_last_terminated_reason": "last_killed" for status in _STATUSES},
    "container_spec_cpu_shares": "spec_shares",
    "container_spec_cpu_quota": "spec_quota",
    "container_spec_cpu_period": "spec_period",
    "container_spec_memory_limit_bytes": "spec_memory",
    "DCGM_FI_DEV_GPU_UTIL": "gpu_percent",
}
KIND_OF_METRIC = {m: name for name, s in SIGNALS.items() for m in s.metrics} | INGREDIENTS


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
    query = settings.queries.get(name, signal.query)
    spelt = (each for label in signal.labels for each in SPELLINGS.get(label, [label]))
    for placeholder, text in (
        ("$labels", ",".join((*CLUSTER_LABELS, *spelt))),
        ("$window", f"{window_s}s"),
        ("$two_windows", f"{2 * window_s}s"),
    ):
        query = query.replace(placeholder, text)
    # A matcher on the namespace, say, must not empty the list of nodes.
    absent = set(_CONTAINER) - set(signal.labels)
    chosen = [(label, text) for label, text in matchers(settings.selector) if label not in absent]
    if name in settings.queries:
        return query.replace("$selector", ",".join(text for _, text in chosen))
    return " or ".join(f"({variant})" for variant in _variants(query, chosen))


def _variants(query: str, chosen: list[tuple[str, str]]) -> list[str]:
    """The query for each way in which a store may name the labels that it matches on."""

    def matching(renamed: dict[str, str], *more: str) -> str:
        texts = [
            renamed[label] + text.removeprefix(label) if label in renamed else text
            for label, text in chosen
        ]
        container = renamed.get("container", "container")
        running = query.replace("$container", f'{container}!="",{container}!="POD"')
        # Last, so that nothing in it is taken for a placeholder.
        return running.replace("$selector", ",".join([*texts, *more]))

    if "$container" in query:  # cAdvisor's names until Kubernetes 1.16
        return [matching({}), matching({"pod": "pod_name", "container": "container_name"})]
    if not (exported := {name: f"exported_{name}" for name, _ in chosen if name in _CONTAINER}):
        return [matching({})]
    names = exported.values()
    return [
        matching({}, *(f'{n}=""' for n in names)),
        matching(exported, *(f'{n}!=""' for n in names)),
    ]
