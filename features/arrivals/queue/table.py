"""The queue's arrays: the jobs in flight, the latest starts, and a row for each group of jobs.

`flight` is dense. A job finds its row through its ticket, at `places[ticket]`, and the rows past
the last job hold the free tickets. Groups are found as in the feature store.
"""

import numpy as np

from slackwater.features.arrivals.jobs import (
    CPU,
    ELIGIBLE,
    EXPECTED,
    FIELDS,
    GPU,
    LIMIT,
    NODES,
    PARTITION,
    TENANT,
)
from slackwater.features.arrivals.store.table import compiled, key_of

GROUPINGS = {
    "cluster": (),
    "partition": ("partition",),
    "tenant": ("tenant",),
    "similar": ("tenant", "name", "cpu_request", "time_limit_s"),
    "shape": ("partition", "cpu_request", "gpu_request", "time_limit_s"),
    "size": ("partition", "cpu_request", "gpu_request"),
    "limit": ("partition", "qos", "time_limit_s"),
}
KEYS = tuple(sum(1 << FIELDS.index(field) for field in fields) for fields in GROUPINGS.values())
CLUSTER, OF_PARTITION, OF_TENANT, SIMILAR = range(4)
LATEST = 64  # starts that are remembered
USUAL_RUN_S = 3600.0  # for a job with neither a limit nor a history

# Columns of `flight` and `latest`. SINCE is when it became eligible, and BEGAN is NaN until then.
WHO, WHERE, KIND, CORES, GPUS, ALLOWED_S, LIKELY_S, LOG_SIZE, LOG_LIMIT = range(9)
SINCE, BEGAN, LOG_WAIT, HOLDER = range(9, 13)
ROW = 13
# Columns of a group. Amounts come in threes: jobs, cores and GPUs.
USED, LAST, BEFORE_LAST, FAST_MEAN, SLOW_MEAN, PROMPT, LAST_START, START_GAP = range(8)
BUSY, PEAK, FULL_AT = 8, 11, 14
WIDTH = 17
# Entries of `counts`.
IN_FLIGHT, STARTS = range(2)


@compiled
def fill(row: np.ndarray, job: np.ndarray) -> None:
    """Write what is known of a job before it starts."""
    row[WHO], row[WHERE], row[KIND] = job[TENANT], job[PARTITION], key_of(job, KEYS[SIMILAR])
    row[CORES] = job[CPU] if job[CPU] > 0 else max(job[NODES], 1.0)
    row[GPUS] = max(job[GPU], 0.0)
    likely = np.exp(job[EXPECTED])
    if job[LIMIT] > 0:
        row[ALLOWED_S] = job[LIMIT]
        row[LIKELY_S] = job[LIMIT] / 2 if np.isnan(likely) else min(likely, job[LIMIT])
    else:
        row[ALLOWED_S] = row[LIKELY_S] = USUAL_RUN_S if np.isnan(likely) else likely
    row[LOG_SIZE] = np.log(row[GPUS] if row[GPUS] else row[CORES])
    row[LOG_LIMIT] = np.log(job[LIMIT]) if job[LIMIT] > 0 else 0.0
    row[SINCE], row[BEGAN], row[LOG_WAIT] = job[ELIGIBLE], np.nan, np.nan
