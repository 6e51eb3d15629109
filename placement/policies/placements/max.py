"""The larger of N-sigma and summed 99th percentiles, after "Take it to the limit"."""

import numpy as np

from slackwater.placement.policies.footprint import Footprint
from slackwater.placement.policies.placements.n_sigma import NSigma
from slackwater.predictors.demand import sizing
from slackwater.predictors.demand.scenarios import DemandScenarios


class Max(NSigma):
    def footprint(self, demand: DemandScenarios) -> Footprint:
        sigma = super().footprint(demand)
        high = sizing.percentile(demand.readings, sizing.MAX_PERCENTILE)
        return Footprint(np.column_stack([sigma.columns, high]), swing=sigma.swing)


POLICY = Max
