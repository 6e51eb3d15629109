"""The labels that say whose a series is, under the names that scrape settings give them."""

import re
from collections.abc import Mapping

from slackwater.core.kubernetes import Controller

# The labels by which shared stores commonly tell clusters apart.
CLUSTER_LABELS = ("cluster", "cluster_name", "cluster_id", "k8s_cluster", "k8s_cluster_name")
# In order of trust. Without `honor_labels`, the plain name is the exporter's own pod.
SPELLINGS = {
    "namespace": ("exported_namespace", "namespace", "k8s_namespace_name", "kubernetes_namespace"),
    "pod": ("exported_pod", "pod_name", "pod", "k8s_pod_name"),
    "container": ("exported_container", "container_name", "container", "k8s_container_name"),
    "node": ("exported_node", "node", "k8s_node_name"),
    "horizontalpodautoscaler": ("horizontalpodautoscaler", "hpa"),
}


def standard(labels: Mapping[str, str]) -> dict[str, str]:
    """With each label under its usual name too. Prometheus 3 allows dots in names."""
    found = {name.replace(".", "_"): value for name, value in labels.items()}
    for usual, spellings in SPELLINGS.items():
        if value := next((found[name] for name in spellings if name in found), None):
            found[usual] = value
    return found


def cluster_of(labels: Mapping[str, str]) -> str:
    return next((labels[name] for name in CLUSTER_LABELS if name in labels), "")


def named(labels: Mapping[str, str], kind: str, name: str) -> Controller:
    """An object of the labels' namespace. No real name has the characters that are replaced."""
    namespace, name = (re.sub("[/#]", "_", text) for text in (labels.get("namespace", "-"), name))
    return Controller(cluster_of(labels), namespace, kind, name)


def host_of(labels: Mapping[str, str]) -> str:
    return "/".join(filter(None, [cluster_of(labels), labels["node"]]))


def prefixed(labels: Mapping[str, str], prefix: str) -> dict[str, str]:
    """Kubernetes' own labels, which kube-state-metrics reports under a prefix."""
    return {k.removeprefix(prefix): value for k, value in labels.items() if k.startswith(prefix)}
