"""The baselines: Robusta's KRR (simple strategy) and Kubernetes' VPA."""

from collections import Counter

import numpy as np

from slackwater.core.kubernetes import pod_of
from slackwater.predictors.demand.sizing import MEMORY_MARGIN, peak, percentile
from slackwater.predictors.rightsizing.parameters import PARAMS
from slackwater.predictors.rightsizing.usage import FleetUsage

_VPA_BUCKETS = 256
_CELLS_AT_ONCE = 200_000
_VPA_SCALES = {"cpu": PARAMS.vpa_cpu_scales, "memory": PARAMS.vpa_memory_scales}


def krr(usage: FleetUsage) -> np.ndarray:
    """Over 14 days: the largest of the replicas' P95 for CPU, and the peak plus 15% for memory."""
    if usage.resource == "cpu":
        return usage.rounded(usage.largest(percentile(usage.recent, PARAMS.krr_cpu_quantile)))
    return usage.rounded(MEMORY_MARGIN * usage.largest(peak(usage.days[:, -PARAMS.recent_days :])))


def vpa(usage: FleetUsage) -> np.ndarray:
    """The recommender's target: P90 of a histogram of all replicas that halves daily, plus 15%."""
    first, grain, least = (
        PARAMS.vpa_normalised_scales if usage.normalised else _VPA_SCALES[usage.resource]
    )
    if usage.resource == "cpu":
        per_day = usage.fleet.steps_per_day
        samples = usage.values[:, -PARAMS.vpa_days * per_day :]
    else:
        per_day, samples = 1, _with_kills(usage)[:, -PARAMS.vpa_days :]
    weights = 0.5 ** (np.arange(samples.shape[1])[::-1] / per_day)
    growth = PARAMS.vpa_bucket_growth
    edges = first * ((1 + growth) ** np.arange(1, _VPA_BUCKETS + 1) - 1) / growth
    histograms = np.vstack(
        [
            _histograms(rows, weights, edges)
            for rows in np.array_split(samples, 1 + samples.size // _CELLS_AT_ONCE)
        ]
    )
    shares = usage.summed(histograms).cumsum(axis=1)
    edge = edges[(shares >= PARAMS.vpa_quantile * shares[:, -1:]).argmax(axis=1)]
    target = np.floor(np.floor(edge / grain) * PARAMS.vpa_margin) * grain
    return np.maximum(target, least / _containers_in_pod(usage))


def _histograms(rows: np.ndarray, weights: np.ndarray, edges: np.ndarray) -> np.ndarray:
    cells = np.searchsorted(edges[:-1], rows, "right") + len(edges) * np.arange(len(rows))[:, None]
    counts = np.bincount(cells.ravel(), (weights * ~np.isnan(rows)).ravel(), len(rows) * len(edges))
    return counts.reshape(len(rows), len(edges))


def _with_kills(usage: FleetUsage) -> np.ndarray:
    """Daily peaks, where a kill counts as 20% or 100 MiB above the request or the peak."""
    held = np.maximum(usage.at_kills("memory_request"), np.nan_to_num(usage.days))
    bumped = held + PARAMS.vpa_kill_bytes * (not usage.normalised)
    return np.fmax(usage.days, np.maximum(PARAMS.vpa_kill_factor * held, bumped))


def _containers_in_pod(usage: FleetUsage) -> np.ndarray:
    pods = [pod_of(name) for name in usage.fleet.names]
    counts = Counter(pods)
    return usage.largest(np.array([counts[pod] for pod in pods]))
