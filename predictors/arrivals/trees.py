"""Boosted trees that give the chance of passing each bucket's edge, flattened into arrays."""

from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from slackwater.features.arrivals.examples import Examples
from slackwater.predictors.arrivals.parameters import PARAMS

MIN_ROWS_FOR_THREADS = 50_000
LEAF = -1


class Trees(NamedTuple):
    """`links` has a row for each node: feature or LEAF, left, right, and where NaN goes.

    `values` holds a node's threshold, or a leaf's log-odds. `roots` has a row for each tree: its
    first node and its edge. `base` has the log-odds that an edge starts from, or NaN without trees.
    """

    links: np.ndarray
    values: np.ndarray
    roots: np.ndarray
    base: np.ndarray


def fit_trees(
    examples: Examples, columns: np.ndarray, network_chances: np.ndarray, check_inputs: np.ndarray
) -> tuple[Trees, np.ndarray]:
    """The trees on some columns, and scikit-learn's own log-odds for `check_inputs`.

    `network_chances` of passing each edge show which rows are easy, for importance sampling.
    """
    passed, tried = examples.outcomes(examples.target.edges)
    edges = passed.shape[1]
    base, check_outputs = np.full(edges, np.nan), np.full((len(check_inputs), edges), np.nan)
    links, values, roots = [np.empty((0, 4))], [np.empty(0)], []
    nodes = 0
    for edge in range(edges):
        rows, weights = _informative(
            tried[:, edge], abs(passed[:, edge] - network_chances[:, edge])
        )
        labels, inputs = passed[rows, edge], examples.features[np.ix_(rows, columns)]
        varied = np.fmax.reduce(inputs, initial=-np.inf) > np.fmin.reduce(inputs, initial=np.inf)
        if min(labels.sum(), (~labels).sum()) < PARAMS.min_on_each_side or not varied.any():
            continue
        booster = fit_learner(_booster(len(rows)), inputs[:, varied], labels, weights)
        check_outputs[:, edge] = booster.decision_function(check_inputs[:, columns[varied]])
        base[edge] = booster._baseline_prediction.item()
        for (tree,) in booster._predictors:
            links.append(_links(tree.nodes, columns[varied], nodes))
            values.append(np.where(*(tree.nodes[k] for k in ("is_leaf", "value", "num_threshold"))))
            roots.append((nodes, edge))
            nodes += len(tree.nodes)
    flat = np.vstack(links).astype(np.int32), np.concatenate(values)
    return Trees(*flat, np.array(roots, np.int32).reshape(-1, 2), base), check_outputs


def fit_learner(learner: Any, inputs: np.ndarray, *answers: np.ndarray | None) -> Any:
    """On few rows threads only wait for each other, which is ruinous on a busy machine."""
    with threadpool_limits(1 if len(inputs) < MIN_ROWS_FOR_THREADS else None):
        return learner.fit(inputs, *answers)


def _informative(tried: np.ndarray, error: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """An importance sample that favours the hard rows, with weights that undo the bias."""
    rows = np.flatnonzero(tried)
    if len(rows) <= PARAMS.max_tree_rows:
        return rows, None
    interest = np.minimum(error[rows], PARAMS.sampling_error_cap) + PARAMS.sampling_floor
    chance = np.minimum(interest * PARAMS.max_tree_rows / interest.sum(), 1)
    drawn = np.random.default_rng(0).random(len(rows)) < chance
    return rows[drawn], 1 / chance[drawn]


def _booster(rows: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier

    rounds = int(np.clip(rows / PARAMS.rows_per_round, *PARAMS.rounds))
    return HistGradientBoostingClassifier(
        max_iter=rounds,
        learning_rate=PARAMS.tree_learning_rate / rounds**0.5,
        max_leaf_nodes=int(np.clip(rows**0.5 / PARAMS.root_rows_per_leaf, *PARAMS.leaves)),
        min_samples_leaf=int(np.clip(rows / PARAMS.rows_per_min_leaf_row, *PARAMS.min_leaf_rows)),
        max_features=PARAMS.feature_share,
        l2_regularization=PARAMS.l2,
        max_bins=127 if rows > 10_000 else 31,
        early_stopping=False,
        random_state=0,
    )


def _links(nodes: np.ndarray, columns: np.ndarray, offset: int) -> np.ndarray:
    left, right = nodes["left"] + offset, nodes["right"] + offset
    feature = np.where(nodes["is_leaf"], LEAF, columns[nodes["feature_idx"]])
    missing = np.where(nodes["missing_go_to_left"], left, right)
    return np.column_stack([feature, left, right, missing])
