"""Compiled evaluation of a trained model, which needs nothing but its arrays."""

import numpy as np

from slackwater.features.arrivals.store.table import compiled
from slackwater.predictors.arrivals.network import CLIP
from slackwater.predictors.arrivals.trees import LEAF


@compiled
def _layer(inputs: np.ndarray, weights: np.ndarray, floor: float) -> np.ndarray:
    out = weights[-1].copy()
    for row in range(len(inputs)):
        value = inputs[row]
        if value:
            for column in range(len(out)):
                out[column] += value * weights[row, column]
    for column in range(len(out)):
        out[column] = max(out[column], floor)
    return out


@compiled
def log_odds(
    features: np.ndarray,
    links: np.ndarray,
    values: np.ndarray,
    roots: np.ndarray,
    base: np.ndarray,
    centre: np.ndarray,
    scale: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    third: np.ndarray,
) -> np.ndarray:
    """For one workload, the trees' log-odds at each edge, then the network's at each cut."""
    out = np.empty(len(base) + third.shape[1])
    for edge in range(len(base)):
        out[edge] = base[edge]
    for tree in range(len(roots)):
        node = roots[tree, 0]
        while links[node, 0] != LEAF:
            value = features[links[node, 0]]
            node = links[node, 1 + (value > values[node]) + 2 * np.isnan(value)]
        out[roots[tree, 1]] += values[node]

    inputs = np.zeros(len(centre), np.float32)
    for column in range(len(centre)):
        if not np.isnan(features[column]):
            inputs[column] = min(
                max((features[column] - centre[column]) * scale[column], -CLIP), CLIP
            )
    logits = _layer(_layer(_layer(inputs, first, 0.0), second, 0.0), third, -np.inf)
    for cut in range(len(logits)):
        out[len(base) + cut] = logits[cut]
    return out


@compiled
def _chance(logit: float) -> float:
    return 1 / (1 + np.exp(-min(max(logit, -15.0), 15.0)))


@compiled
def survival(
    odds: np.ndarray, edge_cuts: np.ndarray, blend: np.ndarray, fixed: np.ndarray
) -> np.ndarray:
    """The chance of exceeding each cut, from `log_odds`.

    The chance of passing an edge is a blend of both learners, unless `fixed` gives it. The
    network alone spreads each bucket's chance over the cuts within.
    """
    edges = len(edge_cuts)
    out = np.empty(len(odds) - edges)
    entered, first = 1.0, 0
    for edge in range(edges + 1):
        stop = edge_cuts[edge] + 1 if edge < edges else len(out)
        stayed = 1.0
        for cut in range(first, stop):
            stayed *= _chance(odds[edges + cut])
            out[cut] = stayed
        passed = stayed
        if edge < len(fixed):
            passed = fixed[edge]
        elif edge < edges and not np.isnan(odds[edge]):
            network = min(max(np.log(stayed / (1 - stayed)), -15.0), 15.0)
            passed = _chance(blend[0] * odds[edge] + blend[1] * network)
        for cut in range(first, stop):
            out[cut] = entered * (passed + (1 - passed) * (out[cut] - stayed) / (1 - stayed))
        entered, first = entered * passed, stop
    return out
