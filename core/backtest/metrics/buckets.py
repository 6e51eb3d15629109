"""How good answers that name a bucket are. A share of nothing is NaN."""

from collections.abc import Sequence

import numpy as np

from slackwater.core.units import MINUTE


def share(true: np.ndarray) -> float:
    return float(true.mean()) if len(true) else np.nan


def precision_recall(
    actual: np.ndarray, predicted: np.ndarray, buckets: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Each bucket's precision, and each one's recall."""
    from sklearn.metrics import precision_recall_fscore_support

    found = precision_recall_fscore_support(actual, predicted, labels=buckets, zero_division=np.nan)
    return found[0], found[1]


def macro_f1(actual: np.ndarray, predicted: np.ndarray) -> float:
    """Mean F1 over the buckets that occur or are predicted, so that rare ones count in full."""
    from sklearn.metrics import f1_score

    return float(f1_score(actual, predicted, average="macro"))


def group_accuracy(right: np.ndarray, groups: np.ndarray) -> float:
    """Accuracy averaged over groups, so that one busy tenant cannot carry it."""
    numbers = np.unique(groups, return_inverse=True)[1]
    return share(np.bincount(numbers, right) / np.bincount(numbers))


def reliability_curve(right: np.ndarray, confidence: np.ndarray) -> tuple[np.ndarray, ...]:
    """Mean confidence, accuracy and cases, for each tenth of confidence that has any."""
    tenth = np.minimum(confidence * 10, 9).astype(int)
    cases = np.bincount(tenth)
    said, found = (np.bincount(tenth, values)[cases > 0] for values in (confidence, right))
    return said / cases[cases > 0], found / cases[cases > 0], cases[cases > 0]


def calibration_error(right: np.ndarray, confidence: np.ndarray) -> float:
    """The gap between confidence and accuracy in each tenth, averaged over cases."""
    said, found, cases = reliability_curve(right, confidence)
    return float(np.average(abs(said - found), weights=cases))


def accuracy_by_coverage(
    right: np.ndarray, confidence: np.ndarray, coverages: np.ndarray
) -> np.ndarray:
    """Accuracy when only the most confident share of the answers is kept."""
    ranked = right[np.argsort(-confidence, kind="stable")]
    kept = np.ceil(coverages * len(right)).astype(int).clip(1, len(right))
    return ranked.cumsum()[kept - 1] / kept


def mean_factor(actual: np.ndarray, predicted: np.ndarray) -> float:
    """The geometric mean factor by which a duration is off, once a minute is added to both."""
    ratio = np.log((predicted + MINUTE) / (actual + MINUTE))
    return float(np.exp(abs(ratio).mean())) if len(ratio) else np.nan


def typical_factor(actual: np.ndarray, predicted: np.ndarray) -> float:
    """The median factor by which a predicted duration is off; under a second counts as one."""
    ratio = np.log(np.maximum(predicted, 1) / np.maximum(actual, 1))
    return float(np.exp(np.median(abs(ratio)))) if len(ratio) else np.nan
