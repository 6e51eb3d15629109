"""Packing by each workload's own peak."""

from typing import Annotated

import numpy as np
from pydantic import Field

from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.outlook import Outlook
from slackwater.placement.policies.placements._predicted import Fit, Predicted, Size
from slackwater.predictors.demand.sizing import percentile


def percentiles(outlook: Outlook, level: float) -> np.ndarray:
    return percentile(outlook.usage, level)


class Peak(Predicted):
    """The sum of the workloads' highest readings, or of a percentile, stays within the cores."""

    def __init__(
        self, percentile: Annotated[float, Field(ge=0, le=100)] = 100, fit: Fit = "worst"
    ) -> None:
        super().__init__(fit)
        self.percentile = percentile

    def size(self, job: Job) -> Size:
        return self.sized_by(job, percentiles, self.percentile / 100)


POLICY = Peak
