"""The constants of the forecasters and of their ensemble."""

from dataclasses import dataclass
from typing import Annotated

from slackwater.core.parameters import Judged, T

Tuned = Annotated[T, "chosen on Bitbrains fastStorage, 177 VMs of Azure 2017 and Shaved Ice"]
OnTotals = Annotated[T, "chosen on totals of those fleets, Alibaba 2025, Helios and Mira"]


@dataclass(frozen=True)
class ForecastParameters:
    # The ensemble
    ensemble_parts: Judged[int] = 5
    prior_baseline_weight: Tuned[float] = 0.2  # beside the first candidate, until folds say more
    chance_errors: Judged[float] = 2  # a gain within so many standard errors could be chance
    min_blend_hours: Judged[int] = 3 * 24  # with less history and no backtest, the rule is used
    # A backtest of this many forecasts counts as much as equal weights do.
    uniform_prior_forecasts: Judged[int] = 20
    close_loss: Judged[float] = 1.5  # beyond this multiple of the best, a model is not just unlucky
    error_run_hours: OnTotals[int] = 12
    offset_half_life_folds: OnTotals[int] = 4
    offset_range: Judged[tuple[float, float]] = (-0.5, 3)
    offset_prior_misses: Judged[int] = 10  # with this many expected, half of an offset is applied

    # Samples for the backtest
    max_hours_per_fold: Judged[int] = 12_000
    backtest_series: Judged[int] = 2000
    slow_backtest_series: Judged[int] = 20

    # The global forecasters' features
    lookback_hours: Tuned[int] = 4 * 168
    leads_per_window: Tuned[int] = 8
    # For each search: the hours matched, the hours searched, and the number of neighbours.
    analogues: Tuned[tuple[tuple[int, int, int], ...]] = ((3, 14 * 24, 16), (12, 14 * 24, 10))
    record_factors: Tuned[tuple[float, ...]] = (
        1.15,
        1.5,
    )  # base forecasts beyond the highest value
    spread_floor_of_median: Tuned[float] = 0.02
    spread_floor_of_scale: Tuned[float] = 1e-4
    error_floor: Tuned[float] = 0.05  # of the spread, before a logarithm is taken
    level_shift: Tuned[float] = 0.4  # of the series' range
    weight_smoothing: Tuned[float] = 0.3  # of the fleet's mean spread
    absolute_share: Tuned[float] = 0.3  # of the loss, which counts errors in cores or bytes

    # The gating networks
    training_windows: Tuned[int] = 5000
    networks: Tuned[int] = 2
    hidden: Tuned[int] = 32
    batch: Tuned[int] = 256
    epochs: Tuned[int] = 3
    min_steps: Tuned[int] = 40
    max_steps: Tuned[int] = 400
    warm_up_steps: Tuned[int] = 30
    learning_rate: Tuned[float] = 0.02
    weight_decay: Tuned[float] = 0.6
    input_noise: Tuned[float] = 0.5
    bias_gain: Tuned[float] = 4  # how much faster the base forecasts' overall shares are learnt
    lone_series_caution: OnTotals[float] = 2.5  # noise and decay grow by this multiple, at most
    few_series: OnTotals[int] = 10  # with so many, by half of that
    lead_noise: Tuned[float] = 0.2
    fading_group_size: Tuned[int] = 3  # in a group this large, detailed features are halved
    tail_weight: Tuned[float] = 0.5
    tail_floor: Judged[float] = 0.02

    # Month ends
    month_end_days: Judged[int] = 3  # on each side of the turn, which takes in a weekend
    surge_margin: Judged[float] = 0.25  # above other days' highest, as a share of their range
    surge_levels: Judged[tuple[float, float]] = (0.85, 0.2)  # the lowest raised: if once, if twice

    # The boosted trees
    tree_windows: Judged[int] = 4000
    tree_rounds: Judged[int] = 60
    tree_learning_rate: Judged[float] = 0.12
    tree_leaves: Judged[int] = 15
    tree_min_leaf_rows: Judged[int] = 100
    tree_feature_share: Judged[float] = 0.3
    tree_bins: Judged[int] = 63

    # The simple and the local forecasters
    by_hour_days: Judged[int] = 14
    by_hour_min_days: Judged[int] = 3
    local_min_hours: Judged[int] = 3 * 24
    local_max_hours: Judged[int] = 8 * 168

    # Fallbacks, and the ceiling at the request
    recent_hours: Judged[int] = 14 * 24
    min_recent_hours: Judged[int] = 24
    reserved_level: Judged[float] = 0.99  # from this level up, a thin history keeps its request
    unrequested_factor: Judged[int] = 2  # a thin history's q99, over its highest reading
    at_request: Judged[tuple[float, float]] = (0.97, 1.001)  # a peak that stops there, as a share
    stops_per_excess: Judged[int] = 3  # series that must stop at it, for each that exceeds it


PARAMS = ForecastParameters()
