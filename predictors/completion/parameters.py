"""The constants of matrix completion."""

from dataclasses import dataclass
from typing import Annotated

from slackwater.core.parameters import Judged, T

Tuned = Annotated[T, "chosen with the Gavel, Scout and Pitot matrices in view"]


@dataclass(frozen=True)
class CompletionParameters:
    # The training rows
    max_training_rows: Judged[int] = 400
    row_coverage_ratio: Tuned[int] = 3  # a row may have this many times fewer cells than is typical

    # The mean and covariance
    prior_rows: Tuned[int] = 2  # the additive model weighs as much as this many measured rows
    prior_variance: Tuned[float] = 0.1  # one pseudo-error, so that constant data is not certain
    scaling_cells: Tuned[int] = 4  # pseudo-cells without error, so a handful is read as scaling
    name_share: Tuned[float] = 0.8  # of the prior's variance, what settings with like names share
    additive_rounds: Tuned[int] = 6
    max_em_rounds: Tuned[int] = 30

    # The mixture
    degrees_of_freedom: Tuned[int] = 4  # of each component's Student t
    shortlist: Tuned[int] = 12  # means for each scale that are conditioned in full
    neighbours: Tuned[int] = 6
    # Shares of the common covariance, of the levels' variance and of the neighbours' scatter.
    covariance_scales: Tuned[tuple[tuple[float, ...], ...]] = ((0.02, 0.01, 0.1), (0.2, 0.3, 0.5))
    name_weight: Tuned[float] = 4.0  # log odds for a name that shares every word, against none

    # The SVD's grid search
    svd_factors: Judged[tuple[int, ...]] = (3, 12)
    svd_learning_rates: Judged[tuple[float, ...]] = (0.01, 0.03)
    svd_penalties: Judged[tuple[float, ...]] = (0.02, 0.2)
    svd_folds: Judged[int] = 3
    svd_tuning_side: Judged[int] = 26  # the most workloads and settings that the search looks at
    svd_updates: Judged[int] = 50_000  # a large matrix needs fewer epochs

    # The chance that a workload cannot run
    borrowed_tries: Tuned[int] = 16  # weight of the failure rate of settings with like names
    base_rate_weight: Tuned[float] = 1.0  # against 1 for the similar workloads' votes
    failure_name_weight: Tuned[float] = 2.0
    disagreement: Tuned[float] = 1.0  # log odds against a row that ran where this failed, or so
    frailty_deviation: Tuned[float] = 1.5  # of a workload's own log odds of failing
    distance_floor: Tuned[float] = 0.05
    max_failure_chance: Judged[float] = 0.99
    cannot_run: Judged[float] = 2 / 3  # ruling a setting out hides its estimate, so takes 2 to 1

    # Between two newcomers: the floor of inverse-distance weights, over the mean distance.
    blend_distance_floor: Tuned[float] = 0.01

    # Cross-validation
    probes: Annotated[int, "what Quasar, ASPLOS 2014, measures of a new workload"] = 2
    probe_counts: Judged[tuple[int, ...]] = (0, 1, 2, 4, 8, 16, 64, 256)
    folds: Judged[int] = 9
    min_workloads: Judged[int] = 4
    min_cells: Judged[int] = 20  # a backtest with fewer calibrates nothing
    max_hidden: Judged[int] = 96
    max_advised: Judged[int] = 8
    gap_folds: Judged[int] = 8
    gap_cells: Judged[int] = 400
    random_cases: Judged[int] = 100  # for each count of probes, over all folds


PARAMS = CompletionParameters()
