"""The compiled steps that keep a history of similar workloads and read features from it.

A group is the set of workloads that agree on some fields. Each group has one row of `groups`,
found through `index`, a hash table of fixed size that forgets the group unused for longest.
"""

import numpy as np
from numba import njit

from slackwater.features.arrivals.jobs import (
    CATEGORY,
    CPU,
    EXPECTED,
    FINISHED,
    HOUR_OF_DAY,
    LIMIT,
    NAME,
    NODES,
    PREVIOUS,
    STARTED,
    SUBMITTED,
    TENANT,
)

WAYS = 8  # places in the index where one key may lie
RING = 8  # latest starts that a group remembers
BURST_S = 300  # submissions closer than this belong together
FAST, SLOW = 0.35, 0.04  # weight of the newest value in the two running averages

# Columns of a group's row.
USED, COUNT, LAST_SUBMIT, GAP, LAST_END, WAITING, RUNNING, START_SUM = range(8)
LAST_KIND, ENDED_KIND, MEAN, SQUARE, SHARE_USED, LAST_SHARE, LAST_CPU, LAST_GAP = range(8, 16)
SURPRISE, LAST_DUE, LEADER_DUE, LAST, BEFORE_LAST = range(16, 21)
FAST_OVER, SLOW_OVER, TOTAL_OVER, STARTS, RESULTS = 21, 24, 27, 30, 30 + RING
WIDTH = RESULTS + RING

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
KIND = sum(1 << field for field in (NAME, CATEGORY, CPU, LIMIT))
SUBMIT, START, END, OBSERVE = range(4)

compiled = njit(cache=True, error_model="numpy")


@compiled
def _key(job: np.ndarray, fields: int) -> int:
    """A positive hash of the fields whose bits are set."""
    bits = job.view(np.uint64)
    key = np.uint64(fields)
    for field in range(SUBMITTED):
        if fields >> field & 1:
            key = (key ^ bits[field]) * np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(32)
            key *= np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(29)
    return np.int64(key >> np.uint64(12)) + 1  # type: ignore[return-value]


@compiled
def _find(index: np.ndarray, key: int) -> int:
    """The group's row, or row 0, which stays empty."""
    first = key % (len(index) // WAYS) * WAYS
    for place in range(first, first + WAYS):
        if index[place, 0] == key:
            return index[place, 1]
    return 0


@compiled
def _claim(index: np.ndarray, groups: np.ndarray, key: int) -> int:
    """A row for a new group. The index's last entry counts the rows in use."""
    first = oldest = key % (len(index) // WAYS) * WAYS
    for place in range(first, first + WAYS):
        if index[place, 0] == 0:
            index[-1, 1] += 1
            index[place, 1], oldest = index[-1, 1], place
            break
        if groups[index[place, 1], USED] < groups[index[oldest, 1], USED]:
            oldest = place
    index[oldest, 0] = key
    for column in range(WIDTH):
        groups[index[oldest, 1], column] = groups[0, column]
    return index[oldest, 1]


@compiled
def _add_context(index: np.ndarray, groups: np.ndarray, keys: np.ndarray, job: np.ndarray) -> None:
    tenant = _find(index, _key(job, keys[0]))
    job[PREVIOUS], job[FINISHED] = groups[tenant, LAST_KIND], groups[tenant, ENDED_KIND]
    job[HOUR_OF_DAY] = job[SUBMITTED] // 3600 % 24
    job[EXPECTED] = groups[_find(index, _key(job, keys[1])), MEAN]


@compiled
def is_full(fields: int) -> bool:
    """Whether a grouping gives every feature. Those by context, or across tenants, give fewer."""
    return fields >> TENANT & 1 == 1 and fields >> PREVIOUS == 0


@compiled
def _log(amount: float) -> float:
    return np.log(1.0 if amount < 0 else 1.0 + amount)


@compiled
def _describe_briefly(
    group: np.ndarray, edges: np.ndarray, job: np.ndarray, out: np.ndarray
) -> None:
    spread = np.sqrt(abs(group[SQUARE] - group[MEAN] ** 2))
    out[0] = _log(min(group[COUNT], 50.0))  # a count that only grows would stand for the date
    out[1], out[2], out[3] = _log(group[LAST]), group[MEAN], spread
    out[4] = _log(group[SHARE_USED] * job[LIMIT]) if job[LIMIT] > 0 else np.nan
    out[5] = group[SURPRISE]
    out[6] = _log(job[SUBMITTED] - group[START_SUM] / group[RUNNING]) if group[RUNNING] else np.nan
    for edge in range(3):
        out[7 + edge] = group[SLOW_OVER + edge]
        margin = (group[MEAN] - _log(edges[edge])) / (spread + 0.02 + 0.3 / (1 + group[COUNT]))
        out[10 + edge] = margin / (1 + abs(margin))


@compiled
def _describe_further(
    group: np.ndarray, edges: np.ndarray, timed: bool, job: np.ndarray, out: np.ndarray
) -> None:
    now = job[SUBMITTED]
    out[0] = _log(now - group[LAST_SUBMIT])
    out[1], out[2] = out[0] - group[GAP], _log(now - group[LAST_END])
    out[3], out[4], out[5] = _log(group[WAITING]), _log(group[RUNNING]), _log(group[BEFORE_LAST])
    out[6] = _log(group[LAST_SHARE] * job[LIMIT]) if job[LIMIT] > 0 else np.nan
    out[7], out[8] = _log(job[CPU]) - group[LAST_CPU], _log(group[RESULTS])
    out[9] = _log(now - group[STARTS]) if np.isnan(group[RESULTS]) else np.nan
    out[10] = _log(group[LAST_DUE] - now) if timed else np.nan
    out[11] = _log(group[LEADER_DUE] - now) if timed else np.nan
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
    job: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the features of a workload that is being submitted."""
    _add_context(index, groups, keys, job)
    for amount in range(5):
        out[amount] = np.log(job[NODES + amount]) if job[NODES + amount] > 0 else np.nan
    for edge in range(3):
        out[5 + edge] = timed and job[LIMIT] >= edges[edge]
        out[8 + edge] = timed and job[LIMIT] > edges[edge]
    day = job[SUBMITTED] / 86_400
    out[11], out[12] = np.sin(2 * np.pi * day), np.cos(2 * np.pi * day)
    out[13], out[14] = (day + 3) % 7, job[SUBMITTED] / 60 % 60
    out[15] = job[CATEGORY] / 2**48
    column = OWN
    for fields in keys:
        group = groups[_find(index, _key(job, fields))]
        _describe_briefly(group, edges, job, out[column:])
        if is_full(fields):
            _describe_further(group, edges, timed, job, out[column + BRIEF :])
        column += FULL if is_full(fields) else BRIEF


@compiled
def _blend(group: np.ndarray, column: int, value: float, weight: float) -> None:
    old = group[column]
    group[column] = value if np.isnan(old) else old + weight * (value - old)


@compiled
def _learn(group: np.ndarray, edges: np.ndarray, job: np.ndarray, value: float) -> None:
    group[COUNT] += 1
    group[BEFORE_LAST], group[LAST], group[LAST_CPU] = group[LAST], value, _log(job[CPU])
    if not np.isnan(job[EXPECTED]):
        _blend(group, SURPRISE, min(max(_log(value) - job[EXPECTED], -0.7), 0.7), FAST / 2)
    even = 1 / group[COUNT]
    _blend(group, MEAN, _log(value), max(even, FAST / 2))
    _blend(group, SQUARE, _log(value) ** 2, max(even, FAST / 2))
    if job[LIMIT] > 0:
        group[LAST_SHARE] = min(value / job[LIMIT], 2.0)
        _blend(group, SHARE_USED, group[LAST_SHARE], max(even, FAST / 2))
    for edge in range(3):
        over = 1.0 if value > edges[edge] else 0.0
        _blend(group, FAST_OVER + edge, over, max(even, FAST))
        _blend(group, SLOW_OVER + edge, over, max(even, SLOW))
        _blend(group, TOTAL_OVER + edge, over, even)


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
    job: np.ndarray,
    event: int,
    now: float,
    value: float,
) -> None:
    """Take note of an event. `value` is the label that an end or observation reveals, or NaN."""
    if event == SUBMIT:
        _add_context(index, groups, keys, job)
    elif event == START:
        job[STARTED] = now
    kind = _key(job, np.int64(KIND))
    for fields in keys:
        key = _key(job, fields)
        group = groups[_find(index, key) or _claim(index, groups, key)]
        group[USED] = now
        if event == SUBMIT:
            group[GAP] = _log(now - group[LAST_SUBMIT])
            group[LAST_SUBMIT], group[LAST_KIND] = now, kind
            group[WAITING] += 1
            # Workloads that are started to serve another tend to end when it does.
            group[LAST_DUE] = due = now + np.exp(job[EXPECTED])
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
            _learn(group, edges, job, value)


@compiled
def replay(
    index: np.ndarray,
    groups: np.ndarray,
    keys: np.ndarray,
    edges: np.ndarray,
    timed: bool,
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
    for cell in order:
        event, row = cell // len(jobs), cell % len(jobs)
        if event == SUBMIT and places[row] >= 0:
            describe(index, groups, keys, edges, timed, jobs[row], out[places[row]])
        record(index, groups, keys, edges, jobs[row], event, times[event, row], values[row])
