"""A weighted mean of models, with weights from a backtest. It is steadier than picking a winner."""

from collections.abc import Mapping, Sequence

import numpy as np

from slackwater.core.backtest.selection import select
from slackwater.predictors.completion.parameters import PARAMS

Weights = Mapping[str, float]
Estimate = tuple[np.ndarray, np.ndarray]  # the centres of some logs, and their spreads


def choose_weights(errors: Mapping[str, np.ndarray], default: str, trusted: str = "") -> Weights:
    """Forward selection with replacement (Caruana et al., ICML 2004), on errors in logs.

    A `trusted` model has the first steps, and the more of them the smaller the backtest is.
    """
    count = len(next(iter(errors.values())))
    every = -(-count // PARAMS.max_blend_cells)
    errors = {name: values[::every] for name, values in errors.items()}
    share = PARAMS.trusted_cells / (PARAMS.trusted_cells + count)
    chosen = [trusted] * round(PARAMS.blend_steps * share) if trusted in errors else []
    while len(chosen) < PARAMS.blend_steps:
        total, size = sum(errors[name] for name in chosen), len(chosen) + 1
        losses = {
            name: float(np.abs(np.expm1((total + own) / size)).mean())
            for name, own in errors.items()
        }
        chosen.append(select(losses, default if default in errors else min(errors)))
    return {name: chosen.count(name) / len(chosen) for name in sorted(set(chosen))}


def blend(weights: Sequence[float], estimates: Sequence[Estimate]) -> Estimate:
    """Where the models disagree, the spread is wider."""
    centres, spreads = np.stack(estimates, axis=1)
    centre = np.average(centres, axis=0, weights=weights)
    return centre, np.sqrt(
        np.average(spreads**2 + (centres - centre) ** 2, axis=0, weights=weights)
    )
