"""Packing by the forecast of each workload's hourly peaks."""

from slackwater.core.numerics import or_else
from slackwater.placement.policies.footprint import Footprint
from slackwater.placement.policies.placements._predicted import Predicted
from slackwater.predictors.demand import sizing
from slackwater.predictors.demand.scenarios import DemandScenarios


class ByForecast(Predicted):
    """In each hour of the coming day, the sum of the workloads' q95 stays within the cores."""

    def footprint(self, demand: DemandScenarios) -> Footprint:
        high = sizing.percentile(demand.readings)[:, None]
        if not demand.models or len(demand.weights) == 1:
            return Footprint(high)
        return Footprint(or_else(demand.models.hourly_peaks(demand), high))


POLICY = ByForecast
