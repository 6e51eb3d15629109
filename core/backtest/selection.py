"""Model selection, and the order of folds that keeps a choice apart from the score of it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

Model = TypeVar("Model")
F = TypeVar("F")
Choice = TypeVar("Choice")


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
