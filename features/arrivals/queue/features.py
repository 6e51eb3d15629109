"""Reads from the queue: what bears on a new job's wait. Most features are logarithms."""

import numpy as np

from slackwater.core.units import DAY, HOUR, MINUTE
from slackwater.features.arrivals.jobs import GPU, LIMIT, MEMORY, NODES, PARTITION, QOS
from slackwater.features.arrivals.queue.table import (
    ALLOWED_S,
    BEFORE_LAST,
    BEGAN,
    BUSY,
    CLUSTER,
    CORES,
    FAST_MEAN,
    FULL_AT,
    GPUS,
    GROUPINGS,
    IN_FLIGHT,
    KEYS,
    KIND,
    LAST,
    LAST_START,
    LATEST,
    LIKELY_S,
    LOG_LIMIT,
    LOG_SIZE,
    LOG_WAIT,
    OF_PARTITION,
    PEAK,
    PROMPT,
    ROW,
    SINCE,
    SLOW_MEAN,
    START_GAP,
    STARTS,
    WHERE,
    WHO,
    fill,
)
from slackwater.features.arrivals.store.table import compiled, find, key_of, log1p

MAX_SCANNED = 512  # of a longer queue an even sample is read, so that an answer's cost is bounded
# The jobs in flight are summed over each of these sets. The first four are groupings too.
SCOPES = (*list(GROUPINGS)[:4], "smaller", "larger")
SMALLER, LARGER = 4, 5
WAITING, SIZE, WORK, OLDEST, NEWEST, HEAD_SIZE, WORK_LEFT, NEXT_END, NEWEST_START, ITS_WAIT = range(
    10
)
BINS = 32  # of the time until running jobs end: the first is a minute, and two make a doubling

OWN_FEATURES = (
    *("size", "nodes", "memory_request", "gpu_request", "time_limit_s", "likely_run", "area"),
    *("day_sine", "day_cosine", "hour_of_day", "day_of_week", "partition", "qos"),
)
GROUP_FEATURES = (
    *("last", "last_bucket", "before_last", "fast_mean", "slow_mean", "prompt", "since_start"),
    *("start_gap", "running", "jobs_room", "room", "usual_jobs_room", "usual_room"),
)
SCOPE_FEATURES = (
    *("waiting", "waiting_size", "oldest_age", "newest_age", "next_end", "newest_start_age"),
    *("newest_start_wait", "drain"),
)
ROOM_FEATURES = (
    *("free_share", "fits", "fits_after_queue", "until_room", "until_likely_room"),
    *("until_room_after_queue", "shadow", "within_shadow"),
)
NEIGHBOUR_FEATURES = ("started_wait", "started_weight", "waiting_age", "waiting_weight")
FEATURES = (
    *OWN_FEATURES,
    *(f"{grouping}.{name}" for grouping in GROUPINGS for name in GROUP_FEATURES),
    *(f"{scope}.{name}" for scope in SCOPES for name in SCOPE_FEATURES),
    *(f"{scope}.{name}" for scope in SCOPES[:2] for name in ROOM_FEATURES),
    *(f"neighbours.{name}" for name in NEIGHBOUR_FEATURES),
)
OWN, GROUP, SCOPE, ROOM = map(len, (OWN_FEATURES, GROUP_FEATURES, SCOPE_FEATURES, ROOM_FEATURES))
AT_SCOPES = OWN + GROUP * len(KEYS)
AT_ROOM = AT_SCOPES + SCOPE * len(SCOPES)
AT_NEIGHBOURS = AT_ROOM + 2 * ROOM


@compiled
def _squash(value: float) -> float:
    """Like a logarithm, for either sign."""
    return np.log(1 + value) if value > 0 else -np.log(1 - value)


@compiled
def _log_time(seconds: float) -> float:
    return np.log(seconds + MINUTE) if abs(seconds) < np.inf else np.nan


@compiled
def _bin(seconds: float) -> int:
    """The floor of log2 of the squared minutes, read from the float's exponent."""
    squared = np.float64(1 + (seconds / MINUTE) ** 2)
    return min((squared.view(np.int64) >> 52) - 1023, BINS - 1)  # type: ignore[return-value]


@compiled
def _likeness(row: np.ndarray, own: np.ndarray) -> float:
    apart = (row[LOG_SIZE] - own[LOG_SIZE]) ** 2 + (row[LOG_LIMIT] - own[LOG_LIMIT]) ** 2
    return (
        1 / (1 + 2 * apart + 0.5 * (row[WHERE] != own[WHERE]) + 0.5 * (row[WHO] != own[WHO])) ** 2
    )


@compiled
def _scan(
    flight: np.ndarray, own: np.ndarray, size: int, now: float, sums: np.ndarray, ends: np.ndarray
) -> tuple[float, float]:
    """Fill in each scope's `sums`, and the sizes that `ends` free in each bin of time.

    Gives the mean age of the waiting jobs, weighted by their likeness, and the sum of weights.
    """
    stride = len(flight) // MAX_SCANNED + 1
    ages, weights = 0.0, 0.0
    for place in range(0, len(flight), stride):
        row = flight[place]
        waits = np.isnan(row[BEGAN])
        if waits and row[SINCE] > now:
            continue
        here, amount = row[WHERE] == own[WHERE], stride * row[size]
        within = (
            True,
            here,
            row[WHO] == own[WHO],
            row[KIND] == own[KIND],
            0 < row[size] <= own[size] and row[LOG_LIMIT] <= own[LOG_LIMIT],
            row[size] >= own[size] and row[LOG_LIMIT] >= own[LOG_LIMIT],
        )
        if waits:
            age, weight = now - row[SINCE], stride * _likeness(row, own)
            ages, weights = ages + weight * np.sqrt(age), weights + weight
            for scope in range(len(within)):
                if within[scope]:
                    sums[scope, WAITING] += stride
                    sums[scope, SIZE] += amount
                    sums[scope, WORK] += amount * row[LIKELY_S]
                    sums[scope, NEWEST] = min(sums[scope, NEWEST], age)
                    if age > sums[scope, OLDEST]:
                        sums[scope, OLDEST], sums[scope, HEAD_SIZE] = age, row[size]
            continue
        age = max(now - row[BEGAN], 0.0)
        # One that has outrun what was expected of it is likely to go on for a good while yet.
        allowed = row[ALLOWED_S] - age if row[ALLOWED_S] > age or row[LOG_LIMIT] else age
        likely = max(min(max(row[LIKELY_S] - age, age / 2), allowed), 0.0)
        for scope in range(len(within)):
            if within[scope]:
                sums[scope, WORK_LEFT] += amount * likely
                sums[scope, NEXT_END] = min(sums[scope, NEXT_END], likely)
                if age < sums[scope, NEWEST_START]:
                    sums[scope, NEWEST_START], sums[scope, ITS_WAIT] = age, row[LOG_WAIT]
        by_limit, by_history = _bin(max(allowed, 0.0)), _bin(likely)
        for scope in range(1 + here):
            ends[scope, 0, by_limit] += amount
            ends[scope, 1, by_history] += amount
    return (ages / weights) ** 2, weights


@compiled
def _until(ends: np.ndarray, needed: float) -> float:
    """The log of the time until running jobs have freed this much, or have all ended."""
    reached = -1
    for at in range(BINS):
        if needed > 0 and ends[at]:
            needed, reached = needed - ends[at], at
    return np.log(MINUTE) + (reached + 1) * np.log(2.0) / 2


@compiled
def _describe_group(
    group: np.ndarray, edges: np.ndarray, unit: int, size: float, now: float, out: np.ndarray
) -> None:
    out[0], out[1] = log1p(group[LAST]), np.nan if np.isnan(group[LAST]) else 0.0
    for edge in edges:
        out[1] += group[LAST] > edge
    out[2], out[3], out[4] = _log_time(group[BEFORE_LAST]), group[FAST_MEAN], group[SLOW_MEAN]
    out[5], out[6], out[7] = group[PROMPT], log1p(now - group[LAST_START]), group[START_GAP]
    out[8], out[9] = log1p(group[BUSY]), _squash(group[PEAK] - group[BUSY])
    out[10] = _squash((group[PEAK + unit] - group[BUSY + unit]) / size)
    out[11] = _squash(group[FULL_AT] - group[BUSY])
    out[12] = _squash((group[FULL_AT + unit] - group[BUSY + unit]) / size)


@compiled
def _describe_scope(sums: np.ndarray, capacity: float, size: float, out: np.ndarray) -> None:
    out[0], out[1] = log1p(sums[WAITING]), log1p(sums[SIZE] / size)
    out[2] = _log_time(sums[OLDEST]) if sums[WAITING] else 0.0
    out[3], out[4] = _log_time(sums[NEWEST]), _log_time(sums[NEXT_END])
    out[5], out[6] = _log_time(sums[NEWEST_START]), sums[ITS_WAIT]
    out[7] = _log_time((sums[WORK] + sums[WORK_LEFT]) / max(capacity, size))


@compiled
def _describe_room(
    peak: float,
    busy: float,
    sums: np.ndarray,
    ends: np.ndarray,
    size: float,
    allowed_s: float,
    out: np.ndarray,
) -> None:
    free = peak - busy
    out[0], out[1] = free / max(peak, size), np.tanh(2 * np.log((free + 0.5) / size))
    out[2] = _squash((free - sums[SIZE]) / size)
    out[3], out[4] = _until(ends[0], size - free), _until(ends[1], size - free)
    out[5] = _until(ends[1], size + sums[SIZE] - free)
    # Backfill lets a job pass the oldest one if it will have ended when that one can start.
    out[6] = _until(ends[0], sums[HEAD_SIZE] - free)
    out[7] = out[6] - _log_time(allowed_s) if sums[WAITING] else np.nan


@compiled
def describe(
    index: np.ndarray,
    groups: np.ndarray,
    flight: np.ndarray,
    latest: np.ndarray,
    counts: np.ndarray,
    edges: np.ndarray,
    job: np.ndarray,
    now: float,
    out: np.ndarray,
) -> None:
    """Write the features of a job that joins the queue now. Sizes are in GPUs if it needs any."""
    own = np.empty(ROW)
    fill(own, job)
    column, unit = (GPUS, 2) if own[GPUS] else (CORES, 1)
    size, day = own[column], now / DAY
    out[0] = own[LOG_SIZE]
    for at, field in enumerate((NODES, MEMORY, GPU, LIMIT)):
        out[1 + at] = np.log(job[field]) if job[field] > 0 else np.nan
    out[5], out[6] = np.log(own[LIKELY_S]), np.log(size * own[ALLOWED_S])
    out[7], out[8] = np.sin(2 * np.pi * day), np.cos(2 * np.pi * day)
    out[9], out[10] = now / HOUR % 24, (day + 3) % 7
    out[11], out[12] = job[PARTITION] / 2**48, job[QOS] / 2**48

    sums, ends = np.zeros((len(SCOPES), ITS_WAIT + 1)), np.zeros((2, 2, BINS))
    for scope in range(len(sums)):
        sums[scope, NEWEST] = sums[scope, NEXT_END] = sums[scope, NEWEST_START] = np.inf
        sums[scope, OLDEST], sums[scope, ITS_WAIT] = -1.0, np.nan
    age, weights = _scan(flight[: counts[IN_FLIGHT]], own, column, now, sums, ends)
    out[AT_NEIGHBOURS + 2], out[AT_NEIGHBOURS + 3] = _log_time(age), log1p(weights)

    for at, fields in enumerate(KEYS):
        group = groups[find(index, key_of(job, fields))]
        _describe_group(group, edges, unit, size, now, out[OWN + at * GROUP :])
        peak, busy = group[PEAK + unit], group[BUSY + unit]
        if at < SMALLER:
            _describe_scope(sums[at], peak, size, out[AT_SCOPES + at * SCOPE :])
        if at <= OF_PARTITION:
            room = out[AT_ROOM + at * ROOM :]
            _describe_room(peak, busy, sums[at], ends[at], size, own[ALLOWED_S], room)
        if at == CLUSTER:
            for scope in (SMALLER, LARGER):
                _describe_scope(sums[scope], peak, size, out[AT_SCOPES + scope * SCOPE :])

    waits, weights = 0.0, 0.0
    for row in latest[: min(counts[STARTS], LATEST)]:
        weight = _likeness(row, own) / (1 + max(now - row[BEGAN], 0.0) / HOUR)
        waits, weights = waits + weight * row[LOG_WAIT], weights + weight
    out[AT_NEIGHBOURS], out[AT_NEIGHBOURS + 1] = waits / weights, log1p(10 * weights)
