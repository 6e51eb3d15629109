"""Correct a run-time answer where the model has just been wrong about the same tenant.

Two accounts of the tenant's latest jobs compete. In one, each ran as the model said that it would.
In the other the tenant changed some jobs ago, and those since share one unknown distribution. The
answer is their average by posterior weight, summed over the possible places of the change, as in
Bayesian online changepoint detection. Both give a chance of passing each of some marks, so a job
that still runs is evidence about the marks that it has passed.
"""

import numpy as np

from slackwater.features.arrivals.jobs import MARKS_S, SAID, SUBMITTED
from slackwater.features.arrivals.store.neighbours import (
    ASKED,
    BEGAN,
    ENDED,
    ITS_SAID,
    LOG_RUN,
    distance,
    entries,
    entry_at,
    traits,
)
from slackwater.features.arrivals.store.table import compiled

Recent = tuple[np.ndarray, np.ndarray]  # the row of a tenant's latest jobs, and its new job
MARKS = len(MARKS_S)
LOG_MARKS = tuple(np.log1p(MARKS_S).tolist())
# These were tuned on the KTH, CTC, Mira and Google logs, with and without bursts of failing jobs.
CHANGE = 1e-3  # the prior odds of a change at any one job
PRIOR_JOBS, PRIOR_SUREST = 3.0, 0.95  # after a change, the model's answer counts as so many jobs
SUREST = 0.98  # bounds what one job can count against the model
# A change may not reach the new job. It has even odds once it has lasted for so many jobs, or if
# the new one comes so long after them; and lower odds if that is unlike the latest two.
EVEN_JOBS, EVEN_GAP_S, OTHER_KIND = 16, 800.0, 0.3


@compiled
def _changed(tenant: np.ndarray, job: np.ndarray, over: np.ndarray) -> float:
    """The chance that a change holds for this job; `over` gets that of also exceeding each mark."""
    now, own = job[SUBMITTED], traits(job)
    passed, tried = np.empty(MARKS), np.full(MARKS, PRIOR_JOBS)
    for mark in range(MARKS):
        passed[mark] = PRIOR_JOBS * min(max(job[SAID + mark], 1 - PRIOR_SUREST), PRIOR_SUREST)
    odds, total, lasts, latest, nearest = CHANGE, 0.0, 0.0, -np.inf, np.inf
    for back in range(entries(tenant)):
        at = entry_at(tenant, back)
        ended = not np.isnan(tenant[at + ENDED])
        if not tenant[at + ITS_SAID] >= 0 or (ended and np.isnan(tenant[at + LOG_RUN])):
            continue
        chance = lasting = (back + 1) ** 2 / ((back + 1) ** 2 + EVEN_JOBS**2)
        latest = max(latest, tenant[at + ASKED])
        if back < 2:
            nearest = min(nearest, distance(own, tenant, at))
        for mark in range(MARKS):
            # To count a late starter only because it has ended would make everything look short.
            if now - tenant[at + BEGAN] <= MARKS_S[mark]:
                break
            on = not ended or tenant[at + LOG_RUN] > LOG_MARKS[mark]
            said = min(max(tenant[at + ITS_SAID + mark], 1 - SUREST), SUREST)
            shared = passed[mark] / tried[mark]
            odds *= shared / said if on else (1 - shared) / (1 - said)
            passed[mark], tried[mark] = passed[mark] + on, tried[mark] + 1
            if not on:
                break
        for mark in range(MARKS):
            chance *= passed[mark] / tried[mark] if tried[mark] > PRIOR_JOBS else job[SAID + mark]
            over[mark] += odds * chance
        total, lasts = total + odds, lasts + odds * lasting
    applies = (OTHER_KIND if nearest else 1.0) / (1 + (max(now - latest, 0.0) / EVEN_GAP_S) ** 2)
    for mark in range(MARKS):
        over[mark] *= applies / (1 + total)
    return applies * lasts / (1 + total)


@compiled
def correct(survival: np.ndarray, tenant: np.ndarray, job: np.ndarray) -> None:
    """Note in `job` what the model says of it, and then correct that `survival` in place."""
    places, before, at = np.empty(MARKS, np.int64), 1.0, 0
    for mark in range(MARKS):
        while survival[0, at] < MARKS_S[mark]:
            at += 1
        places[mark], job[SAID + mark], before = at, survival[1, at] / before, survival[1, at]
    over = np.zeros(MARKS)
    weight = _changed(tenant, job, over)
    if not weight > 1e-4:
        return
    start, was_before, before = 0, 1.0, 1.0
    for mark in range(MARKS):
        was = survival[1, places[mark]]
        after = min((1 - weight) * was + over[mark], before)
        for at in range(start, places[mark] + 1):
            within = (survival[1, at] - was) / max(was_before - was, 1e-300)
            survival[1, at] = after + (before - after) * within
        start, was_before, before = places[mark] + 1, was, after
    for at in range(start, survival.shape[1]):
        survival[1, at] *= before / was_before
