"""The larger of N-sigma and summed 99th percentiles, after Take it to the limit."""

import numpy as np

from slackwater.placement.pack.demand import Demand
from slackwater.placement.pack.policies import Footprint, Policy, n_sigma
from slackwater.predictors.demand import sizing


def footprint(demand: Demand) -> Footprint:
    sigma = n_sigma.footprint(demand)
    high = sizing.percentile(demand.usage, sizing.MAX_PERCENTILE)
    return Footprint(np.column_stack([sigma.columns, high]), swing=sigma.swing)


POLICY = Policy("Larger of n-sigma and summed 99th percentiles", footprint)
