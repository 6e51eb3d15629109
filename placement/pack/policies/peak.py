"""Every workload gets its highest reading."""

from slackwater.placement.pack.demand import Demand
from slackwater.placement.pack.policies import Footprint, Policy
from slackwater.predictors.demand import sizing


def footprint(demand: Demand) -> Footprint:
    return Footprint(sizing.peak(demand.usage)[:, None])


POLICY = Policy("Sum of peaks", footprint)
