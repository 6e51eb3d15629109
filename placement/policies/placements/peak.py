"""Packing by each workload's own peak."""

from typing import Annotated

from pydantic import Field

from slackwater.placement.policies.footprint import Footprint
from slackwater.placement.policies.placements._predicted import Fit, Predicted
from slackwater.predictors.demand import sizing
from slackwater.predictors.demand.scenarios import DemandScenarios

Percentage = Annotated[float, Field(ge=0, le=100)]


class Peak(Predicted):
    """The sum of the workloads' highest readings, or of a percentile, stays within the cores."""

    def __init__(self, percentile: Percentage = 100, fit: Fit = "worst") -> None:
        super().__init__(fit)
        self.percentile = percentile

    def footprint(self, demand: DemandScenarios) -> Footprint:
        if self.percentile == 100:  # which needs no sorting
            return Footprint(sizing.peak(demand.readings)[:, None])
        return Footprint(sizing.percentile(demand.readings, self.percentile / 100)[:, None])


POLICY = Peak
