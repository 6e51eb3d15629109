"""The constants of long-range forecasts, and where each came from. Rates are by the week."""

from dataclasses import dataclass
from typing import Annotated

from slackwater.core.parameters import Judged, T

Tuned = Annotated[T, "chosen on two regions of Shaved Ice, and the KTH, CTC and Helios logs"]
WEEKS_IN_YEAR = 52


@dataclass(frozen=True)
class LongRangeParameters:
    history_weeks: Judged[int] = 4 * WEEKS_IN_YEAR
    offset: Judged[float] = 0.03  # of a series' mean, added so that ratios bear zeros

    # The level
    recent_weeks: Tuned[int] = 2
    usual_weeks: Tuned[int] = 26
    level_shift: Tuned[float] = 0.25  # in logs; a larger change is taken to last
    reversion: Tuned[float] = 0.7  # the part of a smaller one that fades,
    reversion_weeks: Tuned[float] = 6  # over so long

    # Growth fades over this many times the history that showed it.
    persistence: Tuned[float] = 1.0
    usual_growth: Tuned[float] = 0.005  # the prior's deviation
    part_growth: Tuned[float] = 0.5  # the share of a single workload's growth that lasts
    clearly_better: Judged[float] = 0.5  # of the damped trend's error, for another shape to win
    min_shape_folds: Judged[int] = 3

    # Seasons
    min_season_overlap: Judged[int] = 26  # weeks that were seen in two years
    # How far two years may disagree; less, where they overlap by less than a year.
    season_disagreement: Annotated[float, "chosen so that few random walks pass for seasons"] = 0.3

    # Ranges, as relative deviations of the whole fleet.
    drift: Tuned[float] = 0.008
    own_drift: Tuned[float] = 0.15  # the weight of the variance that the series itself shows
    max_own_drift: Tuned[float] = 9  # for the whole fleet, as a multiple of the usual variance
    growth_error: Tuned[float] = 0.002
    young_growth_error: Tuned[float] = 0.018  # added, over the root of the weeks seen
    size_exponent: Tuned[float] = 0.4  # smaller parts of the fleet vary more
    smallest_share: Judged[float] = 0.002
    degrees_of_freedom: Judged[int] = 4
    young_noise: Judged[float] = 0.1  # the least scatter of periods, over the weeks seen

    # Workloads are retired or moved: the rate before the trace shows any, and its weight in weeks.
    retirement_rate: Tuned[float] = 0.6 / WEEKS_IN_YEAR
    retirement_weeks: Judged[float] = 20 * WEEKS_IN_YEAR
    retired_share: Judged[float] = 0.25  # of its earlier level

    # The backtest
    folds: Judged[int] = 8
    fold_weeks: Judged[int] = 13
    min_past_weeks: Judged[int] = 2
    min_compared_periods: Judged[int] = 6


LONG_RANGE = LongRangeParameters()
