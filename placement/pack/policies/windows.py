"""A percentile for each window of the day, all of which must fit, after Coach."""

from slackwater.placement.pack.demand import Demand
from slackwater.placement.pack.policies import Footprint, Policy
from slackwater.predictors.demand import sizing


def footprint(demand: Demand) -> Footprint:
    return Footprint(sizing.window_percentiles(demand.usage, demand.start_s, demand.step_s))


POLICY = Policy("95th percentiles in six daily windows", footprint)
