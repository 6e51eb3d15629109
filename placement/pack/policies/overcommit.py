"""Each core is sold a fixed number of times. Memory is not."""

from slackwater.placement.pack.demand import Demand
from slackwater.placement.pack.policies import Footprint, Policy
from slackwater.predictors.demand import sizing


def footprint(demand: Demand) -> Footprint:
    return Footprint(sizing.overcommitted(demand.cpu_request)[:, None])


POLICY = Policy(
    f"Requests, each core sold {sizing.OVERCOMMIT_RATIO:g} times", footprint, by_request=True
)
