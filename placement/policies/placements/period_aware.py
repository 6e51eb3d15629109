"""Keeping periodic peaks apart: our reading of "Ahead of the Curve" (IC2E 2025)."""

import numpy as np

from slackwater.core.units import WEEK
from slackwater.features.periods.fit import fit_shapes
from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.outlook import Outlook
from slackwater.placement.policies.placements._predicted import Predicted, Size
from slackwater.predictors.demand.sizing import PERCENTILE


def week_of_shapes(outlook: Outlook) -> np.ndarray:
    shapes = fit_shapes(outlook.usage, outlook.start_s, outlook.step_s)
    end_s = outlook.start_s + outlook.usage.shape[1] * outlook.step_s
    return shapes.quantile_at(np.arange(end_s, end_s + WEEK, outlook.step_s), PERCENTILE)


class PeriodAware(Predicted):
    """Of the hosts whose summed shapes fit all week, the one whose peak rises least.

    A shape is raised to cover 95% of its history, and is flat if there is no period.
    """

    def __init__(self) -> None:
        super().__init__()

    def size(self, job: Job) -> Size:
        return self.sized_by(job, week_of_shapes)

    def rank(self, job: Job, hosts: np.ndarray, load: np.ndarray) -> np.ndarray:
        rise = load * self.cores[hosts] - self.predicted_peak(hosts)
        return rise + 1e-3 * np.max(self.size_of(job)) * load  # of equal rises, the emptier host


POLICY = PeriodAware
