"""Packing by a high percentile of each workload's readings, after Resource Central."""

from slackwater.placement.policies.placements._predicted import Fit
from slackwater.placement.policies.placements.peak import Peak, Percentage
from slackwater.predictors.demand.sizing import PERCENTILE


class Percentile(Peak):
    def __init__(self, percentile: Percentage = 100 * PERCENTILE, fit: Fit = "worst") -> None:
        super().__init__(percentile, fit)


POLICY = Percentile
