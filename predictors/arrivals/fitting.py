"""Fit one target's model, and calibrate it on cases that it has not seen."""

import math
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from slackwater.core.backtest.calibration import tail_exponent
from slackwater.features.arrivals.examples import Examples
from slackwater.features.arrivals.targets import LIFETIME, Target
from slackwater.predictors.arrivals.model import ArrivalModel, rule_buckets
from slackwater.predictors.arrivals.network import Network, fit_network
from slackwater.predictors.arrivals.parameters import PARAMS
from slackwater.predictors.arrivals.trees import fit_trees

CHECK_ROWS = 64
EVEN_BLEND = np.array([0.5, 0.5])


def fit_model(examples: Examples) -> ArrivalModel:
    with threadpool_limits(1):  # its matrices are too small to share out
        network = fit_network(examples)
    check_inputs = examples.sample(CHECK_ROWS).features.copy()
    chunks = np.array_split(examples.features, len(examples) // 10_000 + 1)
    network_chances = np.exp(
        np.vstack([_log_passing(network.logits(c), examples.target) for c in chunks])
    )
    trees, check_outputs = fit_trees(
        examples, _strongest_columns(network, len(examples)), network_chances, check_inputs
    )
    check_outputs = np.hstack([check_outputs, network.logits(check_inputs)])
    columns = rule_columns(examples)
    rule = _rule_chances(examples, columns)
    grace = _grace(examples) if examples.target == LIFETIME else math.inf
    whole = examples.target.kind == "size" and np.array_equal(
        examples.value, examples.value.round()
    )
    return ArrivalModel(
        examples.target,
        trees,
        network,
        EVEN_BLEND,
        rule,
        columns,
        check_inputs,
        check_outputs,
        grace,
        whole,
    )


def calibrated(model: ArrivalModel, unseen: Examples) -> ArrivalModel:
    """The model, adjusted so that its confidences and quantiles hold on unseen cases."""
    model = replace(model, blend=_best_blend(model, unseen))
    if model.target.kind not in ("seconds", "share"):
        return model
    return replace(model, tail_exponent=_tail_exponent(model, unseen))


def _tail_exponent(model: ArrivalModel, unseen: Examples) -> float:
    """The exponent that makes upper quantiles be exceeded no more often than they say."""
    unseen = unseen.take(unseen.censoring_time > 0)
    seen = np.minimum(unseen.value, unseen.censoring_time)
    cases = zip(unseen.features, seen.tolist(), strict=True)
    chances = np.array([model.estimate(row, -1).distribution.chance_over(at) for row, at in cases])
    chances[np.isinf(unseen.value)] /= 2  # still running, so it will go further into the tail
    tails = np.array(PARAMS.tails)
    wider = tail_exponent(chances, tails)
    if wider or model.target != LIFETIME or len(chances) < PARAMS.min_cases_to_narrow:
        return wider
    # The mixture's tail reaches past a limit that no job does, so run times may need narrowing.
    return min(tail_exponent(PARAMS.narrow_to * chances, tails, PARAMS.min_tail_exponent), 0.0)


def _best_blend(model: ArrivalModel, unseen: Examples) -> np.ndarray:
    """Stacking weights of the two learners, by log loss with a penalty towards even."""
    from scipy.optimize import minimize
    from scipy.special import log_expit, logit

    edges = model.target.edges
    odds = np.array([model.log_odds(row)[: len(edges)] for row in unseen.features])
    odds = odds.reshape(len(unseen), len(edges))
    stayed = np.array([model.network_passing(row) for row in unseen.features]).reshape(odds.shape)
    network = logit(stayed.clip(0, 1)).clip(-15, 15)
    passed, tried = unseen.outcomes(edges)
    tried &= ~np.isnan(model.trees.base)
    signed = np.column_stack([odds[tried], network[tried]])
    signed *= np.where(passed[tried], 1, -1)[:, None]

    def loss(blend: np.ndarray) -> float:
        # Runs of like jobs make cases far from independent, so the penalty grows with their number.
        penalty = PARAMS.blend_penalty * np.square(blend - EVEN_BLEND).sum()
        penalty += PARAMS.blend_penalty_per_case * len(signed) * np.var(blend)
        return (penalty - log_expit(signed @ blend).sum()) / max(len(signed), 1)

    return minimize(loss, EVEN_BLEND, bounds=[(0, PARAMS.max_blend_weight)] * 2).x


def rule_columns(examples: Examples) -> np.ndarray:
    names = examples.names.tolist()
    return np.array([names.index(f"{grouping}.last_bucket") for grouping in ("similar", "tenant")])


def _log_passing(logits: np.ndarray, target: Target) -> np.ndarray:
    """From the network's log-odds at each cut, the log of its chance of passing each edge."""
    reached = -np.logaddexp(0, -logits.clip(-15, 15), dtype=np.float64).cumsum(axis=1)
    return np.diff(reached[:, target.edge_cuts], prepend=0)


def _strongest_columns(network: Network, rows: int) -> np.ndarray:
    """The features that the network leans on most; trees on all would take far longer."""
    strength = np.linalg.norm(network.first[:-1], axis=1) * (network.scale > 0)
    count = np.clip(rows // PARAMS.rows_per_feature, *PARAMS.features)
    return np.sort(np.argsort(-strength, kind="stable")[:count])


def _rule_chances(examples: Examples, columns: np.ndarray) -> np.ndarray:
    """For each answer of the rule, how often each edge was then passed."""
    buckets = len(examples.target.buckets)
    said = rule_buckets(examples.features[:, columns]) % (buckets + 1)
    passed, tried = examples.outcomes(examples.target.edges)
    # A uniform prior smooths the answers that have few cases.
    prior = PARAMS.rule_prior_cases * np.arange(buckets, 0, -1) / buckets
    return np.array(
        [
            ((passed & tried)[said == answer].sum(axis=0) + prior[1:])
            / (tried[said == answer].sum(axis=0) + prior[:-1])
            for answer in range(buckets + 1)
        ]
    )


def _grace(examples: Examples) -> float:
    """How far past its limit a job may run; infinite where limits are not seen to be enforced."""
    limited = examples.limit > 0
    overrun = (np.minimum(examples.value, examples.censoring_time) - examples.limit)[limited]
    if not len(overrun):
        return math.inf
    grace = max(np.quantile(overrun, PARAMS.grace_quantile, method="higher"), 0)
    return float(grace) if grace <= PARAMS.max_grace_s else math.inf
