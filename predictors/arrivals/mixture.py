"""The network's second answer for a duration: a mixture of logistic curves in log(1 + seconds).

Most components are anchored at a feature, such as the last similar job's run time or the limit. A
job that repeats one of those is then predicted to the percent, which fixed cuts cannot do. The
network gives each component's weight, its shift from the anchor, and its scale.
"""

import numpy as np

from slackwater.features.arrivals.examples import Examples
from slackwater.features.arrivals.targets import LIFETIME, WAIT
from slackwater.predictors.arrivals.parameters import PARAMS

FREE = -1  # in place of an anchor's column, for a component that may lie anywhere
SHIFT, MIN_SCALE, MAX_LOG_SCALE = 0.1, 0.02, 2.0
ANCHORS = {
    LIFETIME.name: (
        *(f"{group}.last" for group in ("similar", "identical", "name", "stem", "tenant")),
        *(f"{group}.last" for group in ("limit", "size", "sequence", "trigger", "hour")),
        *("similar.before_last", "similar.newest", "similar.mean", "tenant.before_last"),
        *("time_limit_s", "tenant.scaled_last", "tenant.leader_due", "tenant.last_due"),
        *("near.q50", "alike.q20", "alike.q50", "alike.q80", "back_1.run", "back_2.run"),
    ),
    WAIT.name: (
        *(f"{group}.last" for group in ("similar", "tenant", "shape", "limit", "partition")),
        *("similar.oldest_age", "similar.drain", "tenant.next_end", "tenant.drain"),
        *("cluster.until_room", "cluster.until_likely_room", "cluster.until_room_after_queue"),
        *("partition.until_likely_room", "partition.until_room_after_queue"),
        *("neighbours.started_wait", "neighbours.waiting_age"),
    ),
}


def anchors_for(examples: Examples) -> np.ndarray:
    """Each component's column, or FREE. There are none unless the target is a duration."""
    if examples.target.name not in ANCHORS:
        return np.empty(0, np.int64)
    names = examples.names.tolist()
    columns = [names.index(name) for name in ANCHORS[examples.target.name] if name in names]
    known = [column for column in columns if not np.isnan(examples.features[:, column]).all()]
    return np.array(known + [FREE] * PARAMS.free_components)


def anchor_values(features: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    return np.where(anchors == FREE, np.float32(0), features[:, anchors])


def observed(examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Each case's log value, or how far it had got, and whether it is censored there."""
    seen = np.minimum(examples.value, examples.censoring_time).clip(0)
    return np.log1p(seen, dtype=np.float32), np.isinf(examples.value)


def initial_outputs(anchors: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Even weights; narrow components on the anchors, and wide ones spread over the values."""
    free = anchors == FREE
    shifts = np.zeros(len(anchors))
    shifts[free] = np.quantile(seen, (np.arange(free.sum()) + 0.5) / free.sum())
    return np.concatenate([np.zeros(len(anchors)), shifts, np.where(free, -0.5, -2.0)])


def gradient(
    outputs: np.ndarray, anchors: np.ndarray, at: np.ndarray, seen: np.ndarray, censored: np.ndarray
) -> np.ndarray:
    """Of each row's negative log likelihood, by its outputs. `at` is its `anchor_values`."""
    gates, shifts, log_scales = np.hsplit(outputs, 3)
    missing, censored = np.isnan(at), censored[:, None]
    gates = np.where(missing, np.float32(-np.inf), gates)
    weights = np.exp(gates - gates.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    reach = np.where(anchors == FREE, 1, SHIFT).astype(outputs.dtype)
    scales = MIN_SCALE + np.exp(np.minimum(log_scales, MAX_LOG_SCALE))
    z = (seen[:, None] - np.where(missing, 0, at) - reach * shifts) / scales
    below = 0.5 + 0.5 * np.tanh(0.5 * z)
    likely = weights * ((1 - below) * np.where(censored, 1, below / scales) + 1e-12)
    shares = likely / likely.sum(axis=1, keepdims=True)
    slope = np.where(censored, below, 2 * below - 1)
    by_scale = shares * (~censored - slope * z) * (1 - MIN_SCALE / scales)
    return np.hstack([weights - shares, -shares * slope * reach / scales, by_scale])
