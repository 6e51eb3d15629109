"""A host's summed usage, plus some of its standard deviations, after Take it to the limit."""

import numpy as np

from slackwater.placement.pack.demand import Demand
from slackwater.placement.pack.policies import Footprint, Policy
from slackwater.predictors.demand import sizing

MAX_STEPS = 1024


def footprint(demand: Demand) -> Footprint:
    """The swing is scaled so that a host's level equals `sizing.n_sigma` of its summed usage."""
    steps = np.random.default_rng(0).permutation(demand.usage.shape[1])[:MAX_STEPS]
    usage = np.nan_to_num(demand.usage[:, steps])
    mean = usage.mean(axis=1, keepdims=True)
    return Footprint(mean, swing=(usage - mean) * (sizing.SIGMAS / max(len(steps) - 1, 1) ** 0.5))


POLICY = Policy(f"Mean plus {sizing.SIGMAS:g} deviations of each host", footprint)
