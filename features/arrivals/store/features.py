"""Reads from the feature store: a new workload's features. docs/bundle.md defines each."""

import numpy as np

from slackwater.features.arrivals.jobs import (
    CATEGORY,
    CPU,
    EXPECTED,
    LIMIT,
    NODES,
    PREVIOUS,
    SUBMITTED,
    TENANT,
)
from slackwater.features.arrivals.store.neighbours import describe_neighbours
from slackwater.features.arrivals.store.table import (
    BEFORE_LAST,
    COUNT,
    FAST_OVER,
    GAP,
    LAST,
    LAST_CPU,
    LAST_DUE,
    LAST_END,
    LAST_SHARE,
    LAST_SUBMIT,
    LEADER_DUE,
    MEAN,
    RESULTS,
    RING,
    RUNNING,
    SHARE_USED,
    SLOW_OVER,
    SQUARE,
    START_SUM,
    STARTS,
    SURPRISE,
    TOTAL_OVER,
    WAITING,
    add_context,
    compiled,
    find,
    key_of,
    log1p,
)

OWN_FEATURES = (
    *("nodes", "cpu_request", "memory_request", "gpu_request", "time_limit_s"),
    *(f"limit_{relation}_{edge}" for relation in ("reaches", "over") for edge in (1, 2, 3)),
    *("day_sine", "day_cosine", "day_of_week", "minute_of_hour", "category"),
)
BRIEF_FEATURES = (
    *("count", "last", "mean", "spread", "scaled_mean", "surprise", "running_age"),
    *(f"{kind}_over_{edge}" for kind in ("slow", "likely") for edge in (1, 2, 3)),
)
FULL_FEATURES = (
    *BRIEF_FEATURES,
    *("since_submit", "gap", "since_end", "waiting", "running", "before_last", "scaled_last"),
    *("cpu_change", "newest", "newest_age", "last_due", "leader_due", "last_bucket"),
    *(f"{kind}_over_{edge}" for kind in ("fast", "total", "ring") for edge in (1, 2, 3)),
)
OWN, BRIEF, FULL = len(OWN_FEATURES), len(BRIEF_FEATURES), len(FULL_FEATURES)


@compiled
def is_full(fields: int) -> bool:
    """Whether a grouping gives every feature. Those by context, or across tenants, give fewer."""
    return fields >> TENANT & 1 == 1 and fields >> PREVIOUS == 0


@compiled
def _describe_briefly(
    group: np.ndarray, edges: np.ndarray, job: np.ndarray, out: np.ndarray
) -> None:
    spread = np.sqrt(abs(group[SQUARE] - group[MEAN] ** 2))
    out[0] = log1p(min(group[COUNT], 50.0))  # a count that only grows would stand for the date
    out[1], out[2], out[3] = log1p(group[LAST]), group[MEAN], spread
    out[4] = log1p(group[SHARE_USED] * job[LIMIT]) if job[LIMIT] > 0 else np.nan
    out[5] = group[SURPRISE]
    out[6] = log1p(job[SUBMITTED] - group[START_SUM] / group[RUNNING]) if group[RUNNING] else np.nan
    for edge in range(3):
        out[7 + edge] = group[SLOW_OVER + edge]
        margin = (group[MEAN] - log1p(edges[edge])) / (spread + 0.02 + 0.3 / (1 + group[COUNT]))
        out[10 + edge] = margin / (1 + abs(margin))


@compiled
def _describe_further(
    group: np.ndarray, edges: np.ndarray, timed: bool, job: np.ndarray, out: np.ndarray
) -> None:
    now = job[SUBMITTED]
    out[0] = log1p(now - group[LAST_SUBMIT])
    out[1], out[2] = out[0] - group[GAP], log1p(now - group[LAST_END])
    out[3], out[4], out[5] = log1p(group[WAITING]), log1p(group[RUNNING]), log1p(group[BEFORE_LAST])
    out[6] = log1p(group[LAST_SHARE] * job[LIMIT]) if job[LIMIT] > 0 else np.nan
    out[7], out[8] = log1p(job[CPU]) - group[LAST_CPU], log1p(group[RESULTS])
    out[9] = log1p(now - group[STARTS]) if np.isnan(group[RESULTS]) else np.nan
    out[10], out[11] = log1p(group[LAST_DUE] - now), log1p(group[LEADER_DUE] - now)
    out[12] = 0 if group[COUNT] else np.nan
    for edge in range(3):
        out[12] += group[LAST] > edges[edge]
        out[13 + edge], out[16 + edge] = group[FAST_OVER + edge], group[TOTAL_OVER + edge]
        # A sibling that still runs is evidence about the edges that it has passed, and no others.
        over, known, weight = 0.0, 0.0, 1.0
        for back in range(RING):
            result = group[RESULTS + back]
            passed = timed and np.isnan(result) and now - group[STARTS + back] > edges[edge]
            if passed or not np.isnan(result):
                over += weight * (passed or result > edges[edge])
                known += weight
            weight *= 0.6
        out[19 + edge] = (over + 0.15) / (known + 0.3)


@compiled
def describe(
    index: np.ndarray,
    groups: np.ndarray,
    keys: np.ndarray,
    edges: np.ndarray,
    timed: bool,
    tenant_index: np.ndarray,
    tenants: np.ndarray,
    job: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the features of a workload that is being submitted."""
    add_context(index, groups, keys[0], job)
    if timed:  # for the queue, which is read next
        job[EXPECTED] = groups[find(index, key_of(job, keys[1])), MEAN]
    for amount in range(5):
        out[amount] = np.log(job[NODES + amount]) if job[NODES + amount] > 0 else np.nan
    for edge in range(3):
        out[5 + edge] = job[LIMIT] >= edges[edge] if timed and job[LIMIT] > 0 else np.nan
        out[8 + edge] = job[LIMIT] > edges[edge] if timed and job[LIMIT] > 0 else np.nan
    day = job[SUBMITTED] / 86_400
    out[11], out[12] = np.sin(2 * np.pi * day), np.cos(2 * np.pi * day)
    out[13], out[14] = (day + 3) % 7, job[SUBMITTED] / 60 % 60
    out[15] = job[CATEGORY] / 2**48
    column = OWN
    for fields in keys:
        group = groups[find(index, key_of(job, fields))]
        _describe_briefly(group, edges, job, out[column:])
        if is_full(fields):
            _describe_further(group, edges, timed, job, out[column + BRIEF :])
        column += FULL if is_full(fields) else BRIEF
    if len(tenants):
        describe_neighbours(tenant_index, tenants, job, out[column:])
