"""Fitted periodic shapes, placed so that their peaks avoid each other.

This is our reading of Ahead of the Curve. A workload without a period is flat at its P95.
"""

import numpy as np

from slackwater.core.units import WEEK
from slackwater.features.periods.fit import fit_shapes
from slackwater.placement.plans.demand import Demand
from slackwater.placement.plans.policies import Footprint, Policy
from slackwater.predictors import sizing


def footprint(demand: Demand) -> Footprint:
    fleet = demand.fleet
    shapes = fit_shapes(demand.usage, fleet.start_s, fleet.step_s)
    ahead_s = fleet.end_s + np.arange(0, min(demand.horizon_s, WEEK), fleet.step_s)
    return Footprint(shapes.quantile_at(ahead_s, sizing.PERCENTILE))


POLICY = Policy("Periodic shapes whose peaks avoid each other", footprint, best_fit=True)
