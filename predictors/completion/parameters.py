"""The constants of matrix completion."""

from dataclasses import dataclass
from typing import Annotated

from slackwater.core.parameters import Judged, T

Tuned = Annotated[T, "chosen with the Gavel, Scout, Pitot and ELiSE matrices in view"]


@dataclass(frozen=True)
class MixtureShape:
    """`scales` has a row for each width of component, as `Prior.covariance_scales` does."""

    scales: tuple[tuple[float, float, float, float], ...]
    level_share: float  # of what the covariance says about levels, the part that components keep
    noise: float  # the weight of what near twins do not share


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
    shortlist: Tuned[int] = 10  # means for each scale that are conditioned in full
    neighbours: Tuned[int] = 6
    close: Tuned[MixtureShape] = MixtureShape(
        ((0.004, 0.001, 0.2, 0.03), (0.1, 0.5, 0.3, 0.1)), 0.3, 3.0
    )
    broad: Tuned[MixtureShape] = MixtureShape(
        ((0.08, 3.0, 0.3, 0.3), (0.4, 1.5, 0.1, 0.3)), 0.1, 3.0
    )
    curve_stretch: Tuned[float] = 0.25  # against that of a row of slowdowns
    name_weight: Tuned[float] = 4.0  # log odds for a name that shares every word, against none
    trait_weight: Tuned[float] = 6.0  # the same for equal profiles, or rows on the other axes
    trait_reach: Judged[float] = 0.5  # the distance at which likeness is 1/e; the usual one is 1
    unshared_traits: Judged[float] = 0.5  # pseudo-traits at the usual distance
    range_slack: Judged[float] = 1.0  # ranges by which estimates may pass the range, over the rows
    min_range: Judged[float] = 0.02  # in logs, so that equal values forbid nothing

    # The factors
    sparse_share: Judged[float] = 0.5  # with more gaps than this, moments come from the factors
    factor_counts: Judged[tuple[int, int]] = (4, 12)
    factor_variance: Tuned[float] = 1.0  # of the first, against what the biases leave unexplained
    factor_decay: Tuned[float] = 0.65  # over a quarter of the factors
    factor_prior_rows: Tuned[int] = 1
    noise_share: Tuned[float] = 0.1  # one pseudo-error, in the same unit
    line_freedom: Tuned[int] = 6  # the lower, the more rows and columns differ in noise
    feature_floor: Judged[float] = 0.03  # the least eigenvalue of a kernel that gives a feature
    max_features: Judged[int] = 64
    factor_sweeps: Judged[int] = 400
    fold_sweeps: Judged[int] = 60
    factor_burn_in: Judged[int] = 15
    factor_draws: Judged[int] = 200
    factor_updates: Judged[int] = 1_000_000  # sweeps x cells

    # Blending
    blend_steps: Judged[int] = 8
    trusted_cells: Tuned[int] = 600  # a backtest of gaps with so many chooses half of the blend
    max_blend_cells: Judged[int] = 20_000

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
    need_deviation: Tuned[float] = 3.0  # of the references' frailties, and of harshness
    need_rounds: Judged[int] = 12
    failure_draws: Judged[int] = 2  # sets of random probes for each hidden workload
    failure_weights: Tuned[tuple[float, ...]] = (0.0, 0.15, 0.85)  # of 1, the vote and the needs
    failure_weight_penalties: Tuned[tuple[float, ...]] = (20.0, 400.0, 200.0)
    min_failure_weight: Judged[float] = 0.05
    max_failure_chance: Judged[float] = 0.99
    cannot_run: Judged[float] = 2 / 3  # ruling a setting out hides its estimate, so takes 2 to 1
    may_not_run: Judged[float] = 0.1  # at the usual 90% confidence, a plan avoids these

    # Between two newcomers: the floor of inverse-distance weights, over the mean distance.
    blend_distance_floor: Tuned[float] = 0.01

    confidence: Judged[float] = 0.9  # that a pair runs and keeps within a limit, for it to share

    # What to measure next
    tolerance: Judged[float] = 0.03  # a mean error like that between runs, which is enough
    tried_pairs: Tuned[int] = 12  # of first probes, on the references
    pair_sample: Judged[int] = 80  # the most rows or columns by which those are chosen
    max_design_cells: Judged[int] = 20_000
    least_measured: Judged[int] = 3  # cells of every workload and setting, before any stop
    least_return: Judged[float] = 0.1  # of the error, that doubling the runs must remove
    target_deviation: Tuned[float] = 0.15  # in logs, of a target from the middling setting
    least_saving: Judged[float] = 0.05  # of an allocation's cost, for a probe to be advised

    # Cross-validation
    probes: Annotated[int, "what Quasar, ASPLOS 2014, measures of a new workload"] = 2
    probe_counts: Judged[tuple[int, ...]] = (0, 1, 2, 4, 8, 16, 64, 256)
    folds: Judged[int] = 9
    min_workloads: Judged[int] = 4
    min_families: Judged[int] = 3
    min_cells: Judged[int] = 20  # a backtest with fewer calibrates nothing
    max_hidden: Judged[int] = 96
    max_advised: Judged[int] = 8
    gap_folds: Judged[int] = 8
    max_gap_folds: Judged[int] = 5  # of those, how many are run
    gap_cells: Judged[int] = 300
    random_cases: Judged[int] = 100  # for each count of probes, over all folds


PARAMS = CompletionParameters()
