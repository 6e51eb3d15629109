"""The constants of the arrival models.

The buckets, the features' weights and the clipping of inputs are part of the bundle's format, and
stand beside the compiled code that uses them.
"""

from dataclasses import dataclass
from typing import Annotated, TypeVar

from slackwater.core.parameters import Judged

T = TypeVar("T")
Tuned = Annotated[T, "tuned on the KTH, CTC, Mira, Helios and Google job logs"]


@dataclass(frozen=True)
class ArrivalParameters:
    threshold: Annotated[float, "Resource Central, SOSP 2017"] = 0.6  # of a reliable answer

    # The split, in shares of the cases by submission; those between the two calibrate.
    train_share: Judged[float] = 0.7
    test_from: Judged[float] = 0.8
    min_cases: Judged[int] = 30  # to train on and to score, for a backtest to mean anything
    max_held_out: Judged[int] = 40_000

    # The network
    hidden: Judged[tuple[int, int]] = (96, 48)
    batch: Judged[int] = 256
    epochs: Judged[int] = 15
    max_steps: Judged[int] = 5000
    warm_up_steps: Judged[int] = 20
    learning_rate: Judged[float] = 4e-3
    weight_decay: Judged[float] = 0.7
    dropout: Judged[float] = 0.15
    # For durations alone
    input_dropout: Tuned[float] = 0.15
    free_components: Judged[int] = 5
    mixture_loss_weight: Tuned[float] = 1 / 3  # against that of the cuts

    # The trees. Their size grows with the rows, within each range.
    max_tree_rows: Judged[int] = 70_000
    min_on_each_side: Judged[int] = 10  # with fewer cases on a side of an edge, it gets no trees
    sampling_error_cap: Judged[float] = 0.2
    sampling_floor: Judged[float] = 0.02
    rows_per_feature: Judged[int] = 150
    features: Judged[tuple[int, int]] = (40, 100)
    rows_per_round: Judged[int] = 200
    rounds: Judged[tuple[int, int]] = (20, 100)
    tree_learning_rate: Judged[float] = 0.7  # over the square root of the rounds
    root_rows_per_leaf: Judged[int] = 6
    leaves: Judged[tuple[int, int]] = (4, 48)
    rows_per_min_leaf_row: Judged[int] = 50
    min_leaf_rows: Judged[tuple[int, int]] = (5, 40)
    feature_share: Judged[float] = 0.3
    l2: Judged[int] = 5

    # Calibration
    blend_penalty: Judged[int] = 20
    blend_penalty_per_case: Judged[float] = 0.02
    max_blend_weight: Judged[int] = 2
    tails: Judged[tuple[float, ...]] = (0.1, 0.05, 0.02)
    min_tail_exponent: Judged[float] = -0.25
    # A quantile that is too low kills jobs, so narrowing stops at this share of the stated risk.
    narrow_to: Judged[float] = 0.7
    min_cases_to_narrow: Judged[int] = 1000  # with fewer, upper quantiles are only ever widened
    rule_prior_cases: Judged[int] = 2
    grace_quantile: Judged[float] = 0.997  # of the time by which jobs outran their limits
    max_grace_s: Judged[int] = 1800


PARAMS = ArrivalParameters()
