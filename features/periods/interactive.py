"""Resource Central's workload class: a daily cycle in CPU means that people are waiting."""

import numpy as np

from slackwater.core.fleet import TOO_NEW_S
from slackwater.core.progress import track
from slackwater.core.units import DAY, HOUR
from slackwater.features.periods.detect import periods_of
from slackwater.features.periods.folding import block_means

INTERACTIVE, DELAY_INSENSITIVE = "interactive", "delay-insensitive"
# Share of the variance of hourly means that the daily cycle must explain.
DAILY_STRENGTH = 0.1


def workload_classes(cpu: np.ndarray, step_s: int) -> np.ndarray:
    """Each row's class; None under three days of readings, or if steps are too long for it."""
    classes = np.full(len(cpu), None)
    if 3 * step_s > DAY:
        return classes
    size = HOUR // step_s if HOUR % step_s == 0 else 1
    for row, series in enumerate(track(cpu, "Classing workloads")):
        if np.count_nonzero(~np.isnan(series)) * step_s >= TOO_NEW_S:
            periods = periods_of(block_means(series, size), 0, size * step_s)
            daily = any(p.period_s == DAY and p.strength >= DAILY_STRENGTH for p in periods)
            classes[row] = INTERACTIVE if daily else DELAY_INSENSITIVE
    return classes
