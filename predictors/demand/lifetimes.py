"""Which of today's workloads will soon be gone, going by how long the fleet's have lived."""

import math

import numpy as np

from slackwater.core.fleet import TOO_NEW_S
from slackwater.core.silence import Silence
from slackwater.predictors.demand.parameters import ARRIVALS


def transient(silence: Silence) -> np.ndarray:
    """Mask of the known workloads that are more likely than not to end within three days.

    Jobs that a table states and workloads with readings are judged apart.
    """
    fleet, seen = silence.filled, silence.arrived
    first, stop = fleet.spans()
    age, likely = stop - first, np.zeros(len(fleet), bool)
    for kind in (fleet.stated, ~fleet.stated):
        ages, hazard = _cumulative_hazard(age[seen & kind], ~silence.known[seen & kind])
        later = np.searchsorted(ages, age + TOO_NEW_S // fleet.step_s, "right")
        likely |= kind & (hazard[later] - hazard[np.searchsorted(ages, age)] > math.log(2))
    return silence.known & likely


def _cumulative_hazard(age: np.ndarray, ended: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nelson and Aalen's estimate: the ages at which any ended, and the hazard before each."""
    ages, ends = np.unique(age[ended], return_counts=True)
    at_risk = len(age) - np.searchsorted(np.sort(age), ages)
    return ages, np.r_[0, np.cumsum(ends / (at_risk + ARRIVALS.prior_survivors))]
