"""Compiled evaluation of a trained model, which needs nothing but its arrays."""

import numpy as np

from slackwater.features.arrivals.store.table import compiled
from slackwater.predictors.arrivals.mixture import FREE, MAX_LOG_SCALE, MIN_SCALE, SHIFT
from slackwater.predictors.arrivals.network import CLIP
from slackwater.predictors.arrivals.trees import LEAF

MIXTURE_SHARE = 0.8  # of the network's answer; the cuts have the rest
NEGLIGIBLE = 6.0  # a component whose log weight is this far under the highest is left out
# A heavy and narrow component gets knots at so many scales from its centre.
MIN_KNOTTED_WEIGHT, MAX_KNOTTED_SCALE, ACROSS, KNOT_GAP = 0.04, 0.15, (0.0, -2.5, 2.5), 0.02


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
    """For one workload, the trees' log-odds at each edge, then the network's outputs."""
    out = np.empty(len(base) + third.shape[1])
    for edge in range(len(base)):
        out[edge] = base[edge]
    # All trees descend a level at a time, so that the processor can overlap their loads.
    nodes, open_, count = np.empty(len(roots), np.uint32), np.empty(len(roots), np.uint32), 0
    for tree in range(len(roots)):
        nodes[tree], open_[count] = roots[tree, 0], tree
        count += links[roots[tree, 0], 0] != LEAF
    while count:
        still_open = np.uint32(0)
        for tree in open_[:count]:
            node = nodes[tree]
            value = features[np.uint32(links[node, 0])]
            way = np.uint32(1 + (value > values[node]) + 2 * np.isnan(value))
            nodes[tree], open_[still_open] = links[node, way], tree
            still_open += np.uint32(links[nodes[tree], 0] != LEAF)
        count = int(still_open)
    for tree in range(len(roots)):
        out[roots[tree, 1]] += values[nodes[tree]]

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
def _components(outputs: np.ndarray, features: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Rows of weight, centre and scale, for the components that have an anchor and any weight."""
    count = len(anchors)
    found, kept, top = np.empty((count, 3)), 0, -np.inf
    for at in range(count):
        if anchors[at] == FREE or not np.isnan(features[anchors[at]]):
            top = max(top, outputs[at])
    total = 0.0
    for at in range(count):
        centre = outputs[count + at]
        if anchors[at] != FREE:
            centre = features[anchors[at]] + SHIFT * centre
        if not np.isnan(centre) and outputs[at] > top - NEGLIGIBLE:
            found[kept, 0], found[kept, 1] = np.exp(outputs[at] - top), centre
            found[kept, 2] = MIN_SCALE + np.exp(min(outputs[2 * count + at], MAX_LOG_SCALE))
            total, kept = total + found[kept, 0], kept + 1
    for at in range(kept):
        found[at, 0] /= total
    return found[:kept]


@compiled
def _knots(cuts: np.ndarray, components: np.ndarray) -> np.ndarray:
    """The logs of the cuts, and of points across each component too narrow for them, in order."""
    knots, count = np.empty(len(cuts) + len(ACROSS) * len(components)), len(cuts)
    for cut in range(count):
        knots[cut] = cuts[cut]
    for at in range(len(components)):
        if components[at, 0] < MIN_KNOTTED_WEIGHT or components[at, 2] > MAX_KNOTTED_SCALE:
            continue
        for scales in ACROSS:
            knot, place = components[at, 1] + scales * components[at, 2], 0
            while place < count and knots[place] < knot - KNOT_GAP:
                place += 1
            if knot > KNOT_GAP and place < count and knots[place] > knot + KNOT_GAP:
                for later in range(count, place, -1):
                    knots[later] = knots[later - 1]
                knots[place], count = knot, count + 1
    return knots[:count]


@compiled
def network_survival(
    outputs: np.ndarray, features: np.ndarray, anchors: np.ndarray, cuts: np.ndarray
) -> np.ndarray:
    """Two rows: values, and the network's chance of exceeding each. `cuts` has them and their logs.

    The values are the cuts and, for a mixture, more where it is steep.
    """
    components = _components(outputs[cuts.shape[1] :], features, anchors)
    knots = _knots(cuts[1], components)
    out = np.empty((2, len(knots)))
    cut, low, before, after = 0, 0.0, 1.0, _chance(outputs[0])
    for at, knot in enumerate(knots):
        if knot > cuts[1, cut]:
            low, before, cut = cuts[1, cut], after, cut + 1
            after *= _chance(outputs[cut])
        if knot == cuts[1, cut]:
            out[0, at], out[1, at] = cuts[0, cut], after
        else:
            out[0, at] = np.expm1(knot)
            out[1, at] = before + (after - before) * (knot - low) / (cuts[1, cut] - low)
        if len(components):
            over = 0.0
            for one in range(len(components)):
                z = (knot - components[one, 1]) / components[one, 2]
                if z < 15:
                    over += components[one, 0] / (1 + np.exp(z) if z > -15 else 1.0)
            out[1, at] += MIXTURE_SHARE * (over - out[1, at])
    return out


@compiled
def survival(
    features: np.ndarray,
    fixed: np.ndarray,
    blend: np.ndarray,
    cuts: np.ndarray,
    edges: np.ndarray,
    links: np.ndarray,
    values: np.ndarray,
    roots: np.ndarray,
    base: np.ndarray,
    centre: np.ndarray,
    scale: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    third: np.ndarray,
    anchors: np.ndarray,
) -> np.ndarray:
    """Two rows: values, which include the cuts, and the chance of exceeding each.

    The chance of passing an edge is a blend of both learners, unless `fixed` gives it. The
    network alone spreads each bucket's chance over the values within.
    """
    odds = log_odds(features, links, values, roots, base, centre, scale, first, second, third)
    out = network_survival(odds[len(edges) :], features, anchors, cuts)
    entered, reached, start = 1.0, 1.0, 0
    for edge in range(len(edges) + 1):
        stop = start
        while stop < out.shape[1] and (edge == len(edges) or out[0, stop] <= edges[edge]):
            stop += 1
        if stop == start:
            break
        leaving = out[1, stop - 1]
        passed = stayed = min(leaving / reached, 1 - 1e-12)
        if edge < len(fixed):
            passed = fixed[edge]
        elif edge < len(edges) and not np.isnan(odds[edge]):
            network = min(max(np.log(stayed / (1 - stayed)), -15.0), 15.0)
            passed = _chance(blend[0] * odds[edge] + blend[1] * network)
        for at in range(start, stop):
            within = min(max((out[1, at] - leaving) / reached / (1 - stayed), 0.0), 1.0)
            out[1, at] = entered * (passed + (1 - passed) * within)
        entered, reached, start = entered * passed, leaving, stop
    return out
