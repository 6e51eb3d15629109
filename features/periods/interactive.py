"""Resource Central's workload class: a daily cycle in CPU means that people are waiting."""

import numpy as np

from slackwater.core.fleet import TOO_NEW_S
from slackwater.core.progress import track
from slackwater.core.units import DAY
from slackwater.features.periods.detect import periods_of
from slackwater.features.periods.folding import hourly
from slackwater.features.periods.parameters import PARAMS
from slackwater.features.periods.significance import repetition

INTERACTIVE, DELAY_INSENSITIVE = "interactive", "delay-insensitive"


def workload_classes(cpu: np.ndarray, step_s: int) -> np.ndarray:
    """Each row's class; None under three days of readings, or if steps are too long for it."""
    classes = np.full(len(cpu), None)
    if 3 * step_s > DAY:
        return classes
    for row, series in enumerate(track(cpu, "Classing workloads")):
        if np.count_nonzero(~np.isnan(series)) * step_s >= TOO_NEW_S:
            classes[row] = INTERACTIVE if _is_daily(*hourly(series, step_s)) else DELAY_INSENSITIVE
    return classes


def _is_daily(series: np.ndarray, step_s: int) -> bool:
    # Most workloads have no daily cycle, and one fold shows that without a search.
    if repetition(series.astype(float), DAY / step_s).loo_r2 < PARAMS.interactive_strength / 4:
        return False
    periods = periods_of(series, 0, step_s)
    return any(
        found.period_s == DAY and found.strength >= PARAMS.interactive_strength for found in periods
    )
