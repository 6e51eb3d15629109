"""Packing by windows of the day, after Coach (Reidys et al., ASPLOS 2025)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.outlook import Outlook
from slackwater.placement.policies.placements._predicted import Fit, Predicted, Size
from slackwater.predictors.demand.sizing import DAILY_WINDOWS, PERCENTILE, window_percentiles


def window_sizes(outlook: Outlook, windows: int, guaranteed: bool) -> np.ndarray:
    def at(level: float) -> np.ndarray:
        return window_percentiles(outlook.usage, outlook.start_s, outlook.step_s, level, windows)

    usual = at(PERCENTILE)
    return np.maximum(usual.max(axis=1, keepdims=True), at(1.0)) if guaranteed else usual


class Windows(Predicted):
    """In each window of the day, the sum of the workloads' P95 stays within the cores.

    With `guaranteed`, each keeps its highest P95 all day, and peaks above that share a pool.
    """

    def __init__(
        self,
        windows: Annotated[int, Field(ge=1, le=288)] = DAILY_WINDOWS,
        guaranteed: bool = False,
        fit: Fit = "worst",
    ) -> None:
        super().__init__(fit)
        self.windows, self.guaranteed = windows, guaranteed

    def size(self, job: Job) -> Size:
        return self.sized_by(job, window_sizes, self.windows, self.guaranteed)


POLICY = Windows
