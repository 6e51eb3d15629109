"""Every workload gets all that it asked for."""

from slackwater.placement.pack.demand import Demand
from slackwater.placement.pack.policies import Footprint, Policy


def footprint(demand: Demand) -> Footprint:
    return Footprint(demand.cpu_request[:, None])


POLICY = Policy("Full requests", footprint, by_request=True)
