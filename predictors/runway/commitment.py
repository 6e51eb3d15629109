"""How much to own or commit to, and how much to rent on demand: the newsvendor's problem.

A further core is worth owning if it is in use for over 1 / `rent` of the time.
"""

import numpy as np
import polars as pl

from slackwater.core.quantiles import nan_quantiles
from slackwater.core.units import HOUR
from slackwater.predictors.long_range.history import Calendar, LongHistory
from slackwater.predictors.long_range.outlook import Outlook

_LEVELS, _HOURS = (np.arange(19) + 0.5) / 19, (np.arange(168) + 0.5) / 168


def cheapest_to_own(demand: np.ndarray, rent: float) -> float:
    return float(np.quantile(demand, 1 - 1 / rent, method="inverted_cdf")) if rent > 1 else 0.0


def commitment(
    cpu: pl.DataFrame, calendar: Calendar, rent: float, growth: float | None, added: np.ndarray
) -> dict[str, float]:
    """From the fleet's hourly rollups. `added` has the cores of projects in each coming week."""
    history = LongHistory.of_rollups(cpu, calendar, HOUR, "mean")
    outlook = Outlook.of(history, len(added))
    outlook = outlook if growth is None else outlook.growing(growth)
    offset = outlook.offset.item()
    levels = ((outlook.path + offset) * outlook.seasons)[0, :, None] * outlook.level_factors(
        _LEVELS
    )[0]
    hours = nan_quantiles(outlook.ratios.ravel(), _HOURS)
    demand = (levels[..., None] * hours - offset).clip(0) + added[:, None, None]
    own = cheapest_to_own(demand, rent)
    rented, used = (demand - own).clip(0).mean(), max(demand.mean(), 1e-12)
    return {
        "own_cpu": own,
        "rented_share": rented / used,
        "saving_on_renting": 1 - (own + rent * rented) / (rent * used),
        "own_cpu_hindsight": cheapest_to_own(history.periods[~np.isnan(history.periods)], rent),
    }
