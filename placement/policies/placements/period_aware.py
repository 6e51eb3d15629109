"""Keeping periodic peaks apart: our reading of "Ahead of the Curve" (IC2E 2025)."""

import numpy as np

from slackwater.core.units import WEEK
from slackwater.placement.policies.footprint import SMALLEST_RISE, Footprint
from slackwater.placement.policies.placements._predicted import Predicted
from slackwater.predictors.demand import sizing
from slackwater.predictors.demand.scenarios import DemandScenarios

SHAPED_SWING, ALWAYS_SHAPED = 0.98, 100


class PeriodAware(Predicted):
    """Of the hosts whose summed shapes fit all week, the one whose peak rises least.

    A shape is raised to cover 95% of its history, and is flat if there is no period.
    """

    def __init__(self) -> None:
        self.choice = SMALLEST_RISE

    def footprint(self, demand: DemandScenarios) -> Footprint:
        high = sizing.percentile(demand.readings).astype(np.float32)
        swing = np.nan_to_num(high - sizing.percentile(demand.readings, 1 - sizing.PERCENTILE))
        if not (demand.models and swing.any()):
            return Footprint(high[:, None])
        ahead_s = demand.end_s + np.arange(0, min(demand.horizon_s, WEEK), demand.step_s)
        columns, rows = np.repeat(high[:, None], len(ahead_s), axis=1), _worth_shaping(swing)
        columns[rows] = demand.models.shapes(demand, rows).quantile_at(ahead_s, sizing.PERCENTILE)
        return Footprint(columns)


def _worth_shaping(swing: np.ndarray) -> np.ndarray:
    """The rows that swing most. Shapes for the rest would take long and change nothing."""
    order = np.argsort(-swing, kind="stable")
    enough = 1 + int(np.searchsorted(swing[order].cumsum(), SHAPED_SWING * swing.sum()))
    return order[: max(enough, ALWAYS_SHAPED)]


POLICY = PeriodAware
