"""Each tenant's latest jobs, kept whole, and what the nearest of them say of a new job's run time.

A group matches exactly or not at all. Here a job of nearly the same size or limit counts nearly in
full, and one that still runs counts as censored. A tenant's row is found as a group's is.
"""

import numpy as np

from slackwater.core.units import DAY, HOUR, MINUTE
from slackwater.features.arrivals.jobs import (
    CATEGORY,
    CPU,
    GPU,
    LIMIT,
    MARKS_S,
    MEMORY,
    NAME,
    SAID,
    STARTED,
    STEM,
    SUBMITTED,
    TENANT,
)
from slackwater.features.arrivals.store.table import USED, claim, compiled, find, key_of, log1p

KEPT = 32  # a tenant's latest starts
# As many older ones are kept, but only this far apart, so that a burst leaves time to see them end.
OLDER_APART_S = MINUTE
# A tenant's row has USED, the counts that have entered each of its two rings, and then the rings.
STARTS, OLDER, RINGS = 1, 2, 3
ITS_NAME, ITS_STEM, REST, LOG_CPU, LOG_LIMIT, ASKED, BEGAN, ENDED, LOG_RUN, ITS_SAID = range(10)
ENTRY = ITS_SAID + len(MARKS_S)
WIDTH = RINGS + 2 * KEPT * ENTRY
BY_TENANT, OTHER_FIELDS = 1 << TENANT, 1 << CATEGORY | 1 << MEMORY | 1 << GPU

# Three weightings: of jobs that are alike and recent, of those most alike, and of the most recent.
VIEWS = ("near", "alike", "recent")
LOG_MARKS = tuple(np.log1p([100.0, 15 * MINUTE, HOUR, DAY]).tolist())
VIEW_FEATURES = (
    *("weight", "q20", "q50", "q80", "over_100s", "over_1", "over_2", "over_3"),
    *("at_limit", "ended", "spread", "of_limit", "range"),
)
LATEST = 4  # starts that are described one by one
START_FEATURES = ("run", "limit_change", "same", "since_submit", "ended", "since")
FEATURES = (
    *(f"{view}.{name}" for view in VIEWS for name in VIEW_FEATURES),
    *(f"back_{back + 1}.{name}" for back in range(LATEST) for name in START_FEATURES),
    *("streak", "limit_in_hours", "limit_in_ten_minutes", "power_of_two"),
)
VIEW, ONE, COUNT = len(VIEW_FEATURES), len(START_FEATURES), len(FEATURES)
AT_LATEST = VIEW * len(VIEWS)


@compiled
def _log(amount: float) -> float:
    return np.log(max(amount, 1.0))


@compiled
def entries(row: np.ndarray) -> int:
    return int(min(row[STARTS], KEPT) + min(row[OLDER], KEPT))


@compiled
def entry_at(row: np.ndarray, back: int) -> int:
    """Where in a tenant's row the entry lies that has so many later ones."""
    if back < KEPT:
        return RINGS + (int(row[STARTS]) - 1 - back) % KEPT * ENTRY
    return RINGS + (KEPT + (int(row[OLDER]) - 1 - back) % KEPT) * ENTRY


@compiled
def traits(job: np.ndarray) -> tuple[float, float, float, float, float]:
    """An entry's first columns, by which jobs are compared."""
    rest = float(key_of(job, np.int64(OTHER_FIELDS)))
    return job[NAME], job[STEM], rest, _log(job[CPU]), _log(job[LIMIT])


@compiled
def distance(own: tuple[float, float, float, float, float], row: np.ndarray, at: int) -> float:
    """How unlike an entry a job with these traits is; 0 for the same kind."""
    cores, limit = abs(own[LOG_CPU] - row[at + LOG_CPU]), abs(own[LOG_LIMIT] - row[at + LOG_LIMIT])
    named = (own[ITS_NAME] != row[at + ITS_NAME]) + (own[ITS_STEM] != row[at + ITS_STEM])
    other = own[REST] != row[at + REST]
    return cores + 0.5 * (cores > 0) + 2 * limit + (limit > 0) + 2 * named + other


@compiled
def tenant_row(index: np.ndarray, tenants: np.ndarray, job: np.ndarray) -> np.ndarray:
    return tenants[find(index, key_of(job, np.int64(BY_TENANT)))]


@compiled
def copy_of_row(index: np.ndarray, tenants: np.ndarray, job: np.ndarray) -> np.ndarray:
    """Its tenant's row, as far as it is filled."""
    row = tenant_row(index, tenants, job)
    out = np.empty(RINGS + entries(row) * ENTRY)
    for column in range(len(out)):
        out[column] = row[column]
    return out


@compiled
def remember_start(index: np.ndarray, tenants: np.ndarray, job: np.ndarray) -> None:
    key = key_of(job, np.int64(BY_TENANT))
    row = tenants[find(index, key) or claim(index, tenants, key)]
    row[USED] = job[STARTED]
    leaving, spaced = entry_at(row, KEPT - 1), row[entry_at(row, KEPT) + BEGAN] + OLDER_APART_S
    if row[STARTS] >= KEPT and (not row[OLDER] or row[leaving + BEGAN] >= spaced):
        row[OLDER] += 1
        for column in range(ENTRY):
            row[entry_at(row, KEPT) + column] = row[leaving + column]
    row[STARTS] += 1
    entry = row[entry_at(row, 0) :]
    for column, trait in enumerate(traits(job)):
        entry[column] = trait
    for mark in range(len(MARKS_S)):
        entry[ITS_SAID + mark] = job[SAID + mark]
    entry[ASKED], entry[BEGAN], entry[ENDED] = job[SUBMITTED], job[STARTED], np.nan


@compiled
def remember_end(
    index: np.ndarray, tenants: np.ndarray, job: np.ndarray, now: float, run_s: float
) -> None:
    """`run_s` is NaN if the run time is not known, and the entry then counts for nothing."""
    row = tenant_row(index, tenants, job)
    for back in range(entries(row)):
        at = entry_at(row, back)
        if (
            row[at + BEGAN] == job[STARTED]
            and row[at + ASKED] == job[SUBMITTED]
            and row[at + ITS_NAME] == job[NAME]
            and np.isnan(row[at + ENDED])
        ):
            row[at + ENDED], row[at + LOG_RUN] = now, log1p(run_s)
            return


@compiled
def _describe_view(cases: np.ndarray, view: int, log_limit: float, out: np.ndarray) -> None:
    """A weighted Kaplan-Meier estimate from rows of log run time, ended, at limit, and weights."""
    total = 0.0
    for case in range(len(cases)):
        total += cases[case, 3 + view]
    at_risk, over, level = 1.001 * total, 1.0, 0
    ended = limited = mean = square = 0.0
    for mark in range(len(LOG_MARKS)):
        out[4 + mark] = 1.0
    for case in range(len(cases)):
        value, weight = cases[case, 0], cases[case, 3 + view]
        if cases[case, 1]:
            over *= 1 - weight / at_risk
            ended, limited = ended + weight, limited + weight * cases[case, 2]
            mean, square = mean + weight * value, square + weight * value**2
            for mark in range(len(LOG_MARKS)):
                if value <= LOG_MARKS[mark]:
                    out[4 + mark] = over
        at_risk -= weight
        while level < 3 and (over <= 0.8 - 0.3 * level or case == len(cases) - 1):
            level += 1
            out[level] = value
    out[0], out[8], out[9] = np.log(total), limited / ended, ended / total
    out[10] = np.sqrt(abs(square / ended - (mean / ended) ** 2))
    out[11], out[12] = out[2] - log_limit if log_limit else np.nan, out[3] - out[1]


@compiled
def describe_neighbours(
    index: np.ndarray, tenants: np.ndarray, job: np.ndarray, out: np.ndarray
) -> None:
    row = tenant_row(index, tenants, job)
    now, own = job[SUBMITTED], traits(job)
    log_limit = own[LOG_LIMIT]
    for column in range(COUNT):
        out[column] = np.nan
    cases, count, streak = np.empty((KEPT, 3 + len(VIEWS))), 0, 0
    for back in range(min(int(row[STARTS]), KEPT)):
        at = entry_at(row, back)
        ended = not np.isnan(row[at + ENDED])
        value = row[at + LOG_RUN] if ended else log1p(now - row[at + BEGAN])
        apart = distance(own, row, at)
        streak += streak == back and not apart
        if back < LATEST:
            one = AT_LATEST + back * ONE
            out[one], out[one + 1] = value if ended else np.nan, log_limit - row[at + LOG_LIMIT]
            out[one + 2], out[one + 3] = not apart, log1p(now - row[at + ASKED])
            out[one + 4], out[one + 5] = ended, log1p(now - row[at + ENDED]) if ended else value
        if np.isnan(value):
            continue
        place, count = count, count + 1
        while place and cases[place - 1, 0] > value:  # they are kept in order of run time
            for column in range(3 + len(VIEWS)):
                cases[place, column] = cases[place - 1, column]
            place -= 1
        hours = max(now - row[at + ASKED], 0.0) / HOUR
        cases[place, 0], cases[place, 1] = value, ended
        cases[place, 2] = 0 < row[at + LOG_LIMIT] < value + 0.05
        cases[place, 3] = 1 / ((1 + apart) ** 2 * (1 + back / 2) * np.sqrt(1 + hours / 6))
        cases[place, 4] = 1 / ((1 + apart) ** 3 * (1 + back / 20))
        cases[place, 5] = 1 / ((1 + apart / 3) * (1 + back) * np.sqrt(1 + hours))
    for view in range(len(VIEWS) if count else 0):
        _describe_view(cases[:count], view, log_limit, out[view * VIEW :])
    out[COUNT - 4], out[COUNT - 1] = log1p(float(streak)), np.log2(max(job[CPU], 1.0)) % 1 == 0
    out[COUNT - 3], out[COUNT - 2] = job[LIMIT] % HOUR == 0, job[LIMIT] % (10 * MINUTE) == 0
