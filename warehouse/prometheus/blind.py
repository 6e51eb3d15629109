"""The steps at which a container held its requests, though no usage of it was collected."""

import numpy as np

from slackwater.core.segments import ranges
from slackwater.core.units import HOUR, MINUTE
from slackwater.warehouse.prometheus.cells import distinct, key_of, step_at, step_of, thing_of

# A shorter stretch without usage is a pod that is starting or stopping, or a missed scrape.
_SHORTEST_S = 15 * MINUTE


def blind_steps(
    listed: np.ndarray, used: np.ndarray, holds_ms: np.ndarray, collected: np.ndarray, step_s: int
) -> np.ndarray:
    """Keys of containers and steps. `listed` and `used` are those with a request and with usage.

    `holds_ms` has a first and last time for each container. Steps that are not `collected` are
    outages of the whole cluster's usage, and are left as gaps.
    """
    if not (len(listed) and len(collected)):
        return listed[:0]
    # Requests are fetched once an hour, and each value may be up to an hour old. So a container
    # is only known to be there until the last value but one.
    follows = np.diff(listed) <= max(1.5 * HOUR // step_s, 1)
    firsts = np.flatnonzero(np.r_[True, ~follows])
    lasts = np.r_[firsts[1:], len(listed)] - 1
    container, until = thing_of(listed[firsts]), step_of(listed[np.maximum(lasts - 1, firsts)])
    since_ms, until_ms = holds_ms[container].T
    until = np.where(step_of(listed[lasts]) >= collected[-1], collected[-1], until)
    until = np.minimum(until, step_at(until_ms, step_s))
    since = np.maximum(step_of(listed[firsts]), step_at(since_ms, step_s))
    which, offset = ranges((until - since + 1).clip(min=0))
    keys = key_of(container[which], since[which] + offset)
    keys = np.setdiff1d(distinct(keys), used, assume_unique=True)
    stretch = np.cumsum(np.diff(keys, prepend=-2) != 1)
    keys = keys[np.bincount(stretch)[stretch] >= max(_SHORTEST_S // step_s, 2)]
    return keys[np.isin(step_of(keys), collected)]
