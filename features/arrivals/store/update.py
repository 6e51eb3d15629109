"""Writes to the feature store: how each event updates the groups of its workload."""

import numpy as np

from slackwater.features.arrivals.jobs import (
    CATEGORY,
    CPU,
    EXPECTED,
    LIMIT,
    NAME,
    STARTED,
)
from slackwater.features.arrivals.store.features import describe
from slackwater.features.arrivals.store.neighbours import remember_end, remember_start
from slackwater.features.arrivals.store.table import (
    BEFORE_LAST,
    COUNT,
    ENDED_KIND,
    FAST_OVER,
    GAP,
    LAST,
    LAST_CPU,
    LAST_DUE,
    LAST_END,
    LAST_KIND,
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
    USED,
    WAITING,
    add_context,
    claim,
    compiled,
    find,
    key_of,
    log1p,
)

SUBMIT, START, END, OBSERVE = range(4)
BURST_S = 300  # submissions closer than this belong together
FAST, SLOW = 0.35, 0.04  # weight of the newest value in the two running averages
KIND = sum(1 << field for field in (NAME, CATEGORY, CPU, LIMIT))


@compiled
def blend(group: np.ndarray, column: int, value: float, weight: float) -> None:
    old = group[column]
    group[column] = value if np.isnan(old) else old + weight * (value - old)


@compiled
def _learn(
    group: np.ndarray, edges: np.ndarray, timed: bool, job: np.ndarray, value: float
) -> None:
    group[COUNT] += 1
    group[BEFORE_LAST], group[LAST], group[LAST_CPU] = group[LAST], value, log1p(job[CPU])
    if timed and not np.isnan(job[EXPECTED]):
        blend(group, SURPRISE, min(max(log1p(value) - job[EXPECTED], -0.7), 0.7), FAST / 2)
    even = 1 / group[COUNT]
    blend(group, MEAN, log1p(value), max(even, FAST / 2))
    blend(group, SQUARE, log1p(value) ** 2, max(even, FAST / 2))
    if timed and job[LIMIT] > 0:
        group[LAST_SHARE] = min(value / job[LIMIT], 2.0)
        blend(group, SHARE_USED, group[LAST_SHARE], max(even, FAST / 2))
    for edge in range(3):
        over = 1.0 if value > edges[edge] else 0.0
        blend(group, FAST_OVER + edge, over, max(even, FAST))
        blend(group, SLOW_OVER + edge, over, max(even, SLOW))
        blend(group, TOTAL_OVER + edge, over, even)


@compiled
def _stop(group: np.ndarray, started: float, value: float) -> None:
    if np.isnan(started):
        group[WAITING] = max(group[WAITING] - 1, 0.0)
        return
    group[RUNNING] = max(group[RUNNING] - 1, 0.0)
    group[START_SUM] = group[START_SUM] - started if group[RUNNING] else 0.0
    for back in range(RING):
        if group[STARTS + back] == started and np.isnan(group[RESULTS + back]):
            group[STARTS + back], group[RESULTS + back] = np.nan, value
            return


@compiled
def record(
    index: np.ndarray,
    groups: np.ndarray,
    keys: np.ndarray,
    edges: np.ndarray,
    timed: bool,
    tenant_index: np.ndarray,
    tenants: np.ndarray,
    job: np.ndarray,
    event: int,
    now: float,
    value: float,
) -> None:
    """Take note of an event. `value` is the label that an end or observation reveals, or NaN."""
    if event == SUBMIT:
        add_context(index, groups, keys[0], job)
        if timed:
            job[EXPECTED] = groups[find(index, key_of(job, keys[1])), MEAN]
    elif event == START:
        job[STARTED] = now
        if len(tenants):
            remember_start(tenant_index, tenants, job)
    elif event == END and len(tenants):
        remember_end(tenant_index, tenants, job, now, value)
    kind = key_of(job, np.int64(KIND))
    for fields in keys:
        key = key_of(job, fields)
        group = groups[find(index, key) or claim(index, groups, key)]
        group[USED] = now
        if event == SUBMIT:
            group[GAP] = log1p(now - group[LAST_SUBMIT])
            group[LAST_SUBMIT], group[LAST_KIND] = now, kind
            group[WAITING] += 1
            # Workloads that are started to serve another tend to end when it does.
            group[LAST_DUE] = due = now + np.exp(job[EXPECTED]) if timed else np.nan
            if not group[GAP] < np.log(BURST_S) or due > group[LEADER_DUE]:
                group[LEADER_DUE] = due
        elif event == START:
            group[WAITING] = max(group[WAITING] - 1, 0.0)
            group[RUNNING] += 1
            group[START_SUM] += now
            for back in range(RING - 1, 0, -1):
                group[STARTS + back] = group[STARTS + back - 1]
                group[RESULTS + back] = group[RESULTS + back - 1]
            group[STARTS], group[RESULTS] = now, np.nan
        elif event == END:
            _stop(group, job[STARTED], value)
            group[LAST_END], group[ENDED_KIND] = now, kind
        if event >= END and not np.isnan(value):
            _learn(group, edges, timed, job, value)


@compiled
def replay(
    index: np.ndarray,
    groups: np.ndarray,
    keys: np.ndarray,
    edges: np.ndarray,
    timed: bool,
    tenant_index: np.ndarray,
    tenants: np.ndarray,
    jobs: np.ndarray,
    order: np.ndarray,
    times: np.ndarray,
    values: np.ndarray,
    places: np.ndarray,
    out: np.ndarray,
) -> None:
    """Feed events in `order`, which numbers the cells of `times` (events x jobs).

    A job whose place is not negative has its features written to that row of `out`.
    """
    state = index, groups, keys, edges, timed, tenant_index, tenants
    for cell in order:
        event, row = cell // len(jobs), cell % len(jobs)
        if event == SUBMIT and places[row] >= 0:
            describe(*state, jobs[row], out[places[row]])
        record(*state, jobs[row], event, times[event, row], values[row])
