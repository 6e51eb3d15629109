"""The arrival models' baselines, besides the last similar workload."""

import numpy as np

from slackwater.core.numerics import or_else
from slackwater.features.arrivals.examples import Examples
from slackwater.predictors.arrivals.trees import fit_learner

# Resource Central's: the tenant's share of each bucket, and the VM's size, type and time.
PAPER_FEATURES = (
    *("tenant.count", "tenant.total_over_1", "tenant.total_over_2", "tenant.total_over_3"),
    *("nodes", "cpu_request", "memory_request", "gpu_request", "category"),
    *("day_sine", "day_cosine", "day_of_week"),
)
MAX_ROWS = 30_000


def majority(past: Examples) -> int:
    return int(np.bincount(past.settled().buckets, minlength=1).argmax())


def last_value(cases: Examples) -> np.ndarray:
    """That of the last similar workload, else the tenant's last, else anyone's, else 0."""
    logs = np.zeros(len(cases))
    for name in ("cluster.last", "everyone.last", "tenant.last", "similar.last"):
        if name in cases.names:
            logs = or_else(cases.column(name), logs)
    return np.expm1(logs)


def paper_model(past: Examples, cases: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Buckets and confidences: from a random forest for CPU, and otherwise boosted trees."""
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

    past = past.sample(MAX_ROWS).settled()
    if len(np.unique(past.buckets)) < 2:
        return np.full(len(cases), majority(past)), np.ones(len(cases))
    learner = (
        RandomForestClassifier(40, min_samples_leaf=10, max_samples=0.5, random_state=0)
        if past.target.kind == "share"
        else HistGradientBoostingClassifier(
            max_iter=40,
            max_leaf_nodes=15,
            l2_regularization=5,
            early_stopping=False,
            random_state=0,
        )
    )
    chances = fit_learner(learner, _inputs(past), past.buckets).predict_proba(_inputs(cases))
    return learner.classes_[chances.argmax(axis=1)], chances.max(axis=1)


def _inputs(examples: Examples) -> np.ndarray:
    return np.nan_to_num(np.column_stack([*map(examples.column, PAPER_FEATURES)]), nan=-10)
