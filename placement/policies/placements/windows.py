"""Packing by windows of the day, after Coach (Reidys et al., ASPLOS 2025)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from slackwater.placement.policies.footprint import Footprint
from slackwater.placement.policies.placements._predicted import Fit, Predicted
from slackwater.predictors.demand.scenarios import DemandScenarios
from slackwater.predictors.demand.sizing import DAILY_WINDOWS, PERCENTILE, window_percentiles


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

    def footprint(self, demand: DemandScenarios) -> Footprint:
        def at(level: float) -> np.ndarray:
            grid = demand.start_s, demand.step_s
            return window_percentiles(demand.readings, *grid, level, self.windows)

        sizes = at(PERCENTILE)
        if self.guaranteed:
            sizes = np.maximum(sizes.max(axis=1, keepdims=True), at(1.0))
        return Footprint(sizes)


POLICY = Windows
