"""Resource Central's workload class: a daily cycle in CPU means that people are waiting."""

import numpy as np

from slackwater.core.fleet import TOO_NEW_S
from slackwater.features.periods.fit import fit_shapes

INTERACTIVE, DELAY_INSENSITIVE = "interactive", "delay-insensitive"


def workload_classes(cpu: np.ndarray, step_s: int) -> np.ndarray:
    """Each row's class; None where it has under three days of readings."""
    classes = np.where(fit_shapes(cpu, 0, step_s).periodic, INTERACTIVE, DELAY_INSENSITIVE)
    old_enough = np.count_nonzero(~np.isnan(cpu), axis=1) * step_s >= TOO_NEW_S
    return np.where(old_enough, classes.astype(object), np.array(None))
