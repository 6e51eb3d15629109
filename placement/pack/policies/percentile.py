"""Every workload gets a high percentile of its readings, after Resource Central."""

from slackwater.placement.pack.demand import Demand
from slackwater.placement.pack.policies import Footprint, Policy
from slackwater.predictors.demand import sizing


def footprint(demand: Demand) -> Footprint:
    return Footprint(sizing.percentile(demand.usage)[:, None])


POLICY = Policy("Sum of 95th percentiles", footprint)
