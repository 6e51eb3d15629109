"""Fitted periodic shapes, placed so that their peaks avoid each other.

This is our reading of Ahead of the Curve. A workload without a period is flat at its P95.
"""

import numpy as np

from slackwater.core.units import WEEK
from slackwater.features.periods.fit import fit_shapes
from slackwater.placement.pack.demand import Demand
from slackwater.placement.pack.policies import Footprint, Policy
from slackwater.predictors.demand import sizing

FITTED_SWING, ALWAYS_FITTED = 0.98, 100


def footprint(demand: Demand) -> Footprint:
    usage = demand.usage
    if demand.exact:
        return Footprint(usage)
    ahead_s = demand.end_s + np.arange(0, min(demand.horizon_s, WEEK), demand.step_s)
    high = sizing.percentile(usage).astype(np.float32)
    columns = np.repeat(high[:, None], len(ahead_s), axis=1)
    rows = _worth_fitting(np.nan_to_num(high - sizing.percentile(usage, 1 - sizing.PERCENTILE)))
    shapes = fit_shapes(usage[rows], demand.start_s, demand.step_s)
    columns[rows] = shapes.quantile_at(ahead_s, sizing.PERCENTILE)
    return Footprint(columns)


def _worth_fitting(swing: np.ndarray) -> np.ndarray:
    """The rows that swing most. Shapes for the rest would take long and change nothing."""
    order = np.argsort(-swing, kind="stable")
    enough = 1 + int(np.searchsorted(swing[order].cumsum(), FITTED_SWING * swing.sum()))
    return order[: max(enough, ALWAYS_FITTED)]


POLICY = Policy("Periodic shapes whose peaks avoid each other", footprint, best_fit=True)
