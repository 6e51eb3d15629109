"""The baselines: Robusta's KRR (simple strategy) and Kubernetes' VPA."""

from collections import Counter

import numpy as np

from slackwater.core.kubernetes import pod_of
from slackwater.core.units import MIB
from slackwater.predictors.demand.sizing import MEMORY_MARGIN, peak, percentile
from slackwater.predictors.rightsizing.usage import RECENT_DAYS, FleetUsage

_VPA_LEVEL = 0.9
_VPA_MARGIN = 1.15
_VPA_DAYS = 8
_VPA_BUCKETS = 256
# The first bucket's width, the unit to which amounts are truncated, and a pod's minimum.
_VPA_SCALES = {"cpu": (0.01, 0.001, 0.025), "memory": (1e7, 1.0, 250.0 * MIB)}
_VPA_NORMALISED = (1e-4, 1e-9, 0.0)


def krr(usage: FleetUsage) -> np.ndarray:
    """Over 14 days: the largest of the replicas' P95 for CPU, and the peak plus 15% for memory."""
    if usage.resource == "cpu":
        return usage.rounded(usage.largest(percentile(usage.recent, 0.95)))
    return usage.rounded(MEMORY_MARGIN * usage.largest(peak(usage.days[:, -RECENT_DAYS:])))


def vpa(usage: FleetUsage) -> np.ndarray:
    """The recommender's target: P90 of a histogram of all replicas that halves daily, plus 15%."""
    first, grain, least = _VPA_NORMALISED if usage.normalised else _VPA_SCALES[usage.resource]
    if usage.resource == "cpu":
        per_day = usage.fleet.steps_per_day
        samples = usage.values[:, -_VPA_DAYS * per_day :]
    else:
        per_day, samples = 1, _with_kills(usage)[:, -_VPA_DAYS:]
    weights = 0.5 ** (np.arange(samples.shape[1])[::-1] / per_day)
    edges = first * (1.05 ** np.arange(1, _VPA_BUCKETS + 1) - 1) / 0.05
    histograms = np.stack([_histogram(row, weights, edges) for row in samples])
    shares = usage.summed(histograms).cumsum(axis=1)
    edge = edges[(shares >= _VPA_LEVEL * shares[:, -1:]).argmax(axis=1)]
    target = np.floor(np.floor(edge / grain) * _VPA_MARGIN) * grain
    return np.maximum(target, least / _containers_in_pod(usage))


def _histogram(row: np.ndarray, weights: np.ndarray, edges: np.ndarray) -> np.ndarray:
    seen = ~np.isnan(row)
    buckets = np.searchsorted(edges[:-1], row[seen], "right")
    return np.bincount(buckets, weights[seen], len(edges))


def _with_kills(usage: FleetUsage) -> np.ndarray:
    """Daily peaks, where a kill counts as 20% or 100 MiB above the request or the peak."""
    held = np.maximum(usage.at_kills("memory_request"), np.nan_to_num(usage.days))
    return np.fmax(usage.days, np.maximum(1.2 * held, held + 100 * MIB * (not usage.normalised)))


def _containers_in_pod(usage: FleetUsage) -> np.ndarray:
    pods = [pod_of(name) for name in usage.fleet.names]
    counts = Counter(pods)
    return usage.largest(np.array([counts[pod] for pod in pods]))
