"""The feature store's table of groups: sets of workloads that agree on some fields.

Each group has one row of `groups`, found through `index`, a set-associative hash table of fixed
size that evicts the least recently used. Row 0 stays as a new group's row, for those not found.
"""

import numpy as np
from numba import njit

from slackwater.features.arrivals.jobs import (
    FINISHED,
    HOUR_OF_DAY,
    PREVIOUS,
    SUBMITTED,
    TICKET,
)

WAYS = 8  # places in the index where one key may lie
RING = 8  # latest starts that a group remembers

# Columns of a group's row.
USED, COUNT, LAST_SUBMIT, GAP, LAST_END, WAITING, RUNNING, START_SUM = range(8)
LAST_KIND, ENDED_KIND, MEAN, SQUARE, SHARE_USED, LAST_SHARE, LAST_CPU = range(8, 15)
SURPRISE, LAST_DUE, LEADER_DUE, LAST, BEFORE_LAST = range(15, 20)
FAST_OVER, SLOW_OVER, TOTAL_OVER, STARTS, RESULTS = 20, 23, 26, 29, 29 + RING
WIDTH = RESULTS + RING

# numba's cache watches one file at a time: after a change here, clear this folder's __pycache__.
compiled = njit(cache=True, error_model="numpy")


@compiled
def key_of(job: np.ndarray, fields: int) -> int:
    """A positive hash of the fields whose bits are set."""
    bits = job.view(np.uint64)
    key = np.uint64(fields)
    for field in range(TICKET):
        if not fields >> field:
            break
        if fields >> field & 1:
            key = (key ^ bits[field]) * np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(32)
            key *= np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(29)
    return np.int64(key >> np.uint64(12)) + 1  # type: ignore[return-value]


@compiled
def find(index: np.ndarray, key: int) -> int:
    """The group's row, or row 0, which stays empty."""
    first = key % (len(index) // WAYS) * WAYS
    for place in range(first, first + WAYS):
        if index[place, 0] == key:
            return index[place, 1]
    return 0


@compiled
def claim(index: np.ndarray, groups: np.ndarray, key: int) -> int:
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
    for column in range(groups.shape[1]):
        groups[index[oldest, 1], column] = groups[0, column]
    return index[oldest, 1]


def used_rows(index: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The part of a table that is worth saving."""
    return rows[: index[-1:, 1].sum() + 1]


def restore_rows(index: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A copy of a saved index, and its table at full size."""
    rows = np.zeros((len(index), used.shape[1]))
    rows[: len(used)] = used
    return index.copy(), rows


@compiled
def add_context(index: np.ndarray, groups: np.ndarray, fields: int, job: np.ndarray) -> None:
    tenant = find(index, key_of(job, fields))
    job[PREVIOUS], job[FINISHED] = groups[tenant, LAST_KIND], groups[tenant, ENDED_KIND]
    job[HOUR_OF_DAY] = job[SUBMITTED] // 3600 % 24


@compiled
def log1p(amount: float) -> float:
    return np.log(1.0 if amount < 0 else 1.0 + amount)
