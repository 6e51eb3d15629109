"""Model selection, and the order of folds that keeps a choice apart from the score of it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

Model = TypeVar("Model")
F = TypeVar("F")
Choice = TypeVar("Choice")
CONFIDENCE = 0.95


class Ratio(NamedTuple):
    typical: float
    low: float
    high: float


def paired_ratio(losses: np.ndarray, baseline: np.ndarray, confidence: float = CONFIDENCE) -> Ratio:
    """The geometric mean of two or more folds' ratios, and Student's interval for it.

    Pairing cancels what makes a fold hard for both, and logs keep the hardest from deciding alone.
    """
    from scipy.special import stdtrit

    logs = np.log(losses / baseline)
    half = stdtrit(len(logs) - 1, (1 + confidence) / 2) * logs.std(ddof=1) / np.sqrt(len(logs))
    return Ratio(*np.exp(logs.mean() + np.array([0, -half, half])).tolist())


def ranked(losses: Mapping[Model, float]) -> list[Model]:
    """The least loss first; ties keep their order. An infinite loss rules a model out."""
    return sorted((model for model in losses if losses[model] < math.inf), key=losses.__getitem__)


def select(losses: Mapping[Model, float], default: Model) -> Model:
    """The model with the least loss. `default` wins ties, and stands if nothing was scored."""
    return next(iter(ranked({default: math.inf, **losses})), default)


def walk_forward(folds: Sequence[F], choose: Callable[[Sequence[F]], Choice]) -> list[Choice]:
    """For each fold, the choice made on those before it; the first gets `choose([])`.

    Folds come earliest first. Where they overlap, `choose` must drop what had not yet happened.
    """
    return [choose(folds[:number]) for number in range(len(folds))]


def leave_one_out(folds: Sequence[F], choose: Callable[[Sequence[F]], Choice]) -> list[Choice]:
    """For each fold, the choice made on all the others. Only for folds with no order in time."""
    return [choose([*folds[:number], *folds[number + 1 :]]) for number in range(len(folds))]
