"""Anti-affinity pairs: workloads that must not share a host, given a limit on slowdown."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from slackwater.core.errors import InputError, NotApplicable
from slackwater.predictors.completion.completer import Completer
from slackwater.predictors.completion.interference import Interference, both_ways
from slackwater.predictors.completion.matrix import INTERFERENCE, Matrix, matrices
from slackwater.predictors.completion.parameters import PARAMS

Aliases = Sequence[str | None] | None


def pairs_to_keep_apart(
    measurements: pl.DataFrame,
    names: Sequence[str],
    max_slowdown: float,
    confidence: float = PARAMS.confidence,
    aliases: Aliases = None,
) -> np.ndarray:
    """Pairs x 2 positions in `names`, the lower first, of which either may break the limit.

    A pair may share a host if both slowdowns are within the limit at this confidence. A workload
    without measurements goes by its alias, such as its owner; failing that, it is in no pair.
    """
    check_limit(max_slowdown)
    matrix = _matrix(measurements)
    rows = _rows(matrix, names, aliases)
    measured = np.flatnonzero(rows >= 0)
    kinds, kind_of = np.unique(rows[measured], return_inverse=True)
    if not len(kinds):
        return np.empty((0, 2), int)
    model = Interference(matrix, Completer.for_own_rows(both_ways(matrix)))
    profiles = [model.profile(matrix.workloads[row]) for row in kinds]
    bounds = np.array([row.bound(confidence) for row in model.pairs(profiles, profiles)])
    breaks = ~within(np.maximum(bounds, bounds.T), max_slowdown)
    return measured[np.argwhere(np.triu(breaks[np.ix_(kind_of, kind_of)], 1))]


def check_limit(limit: float) -> None:
    if not limit >= 1:
        raise InputError(f"a slowdown limit is a ratio of at least 1, like 1.2, not {limit}")


def within(bounds: np.ndarray, limit: float) -> np.ndarray:
    """A pair that may not run is within no limit."""
    return np.isfinite(bounds) & (bounds <= limit * (1 + 1e-9))


def measured_mask(
    measurements: pl.DataFrame, names: Sequence[str], aliases: Aliases = None
) -> np.ndarray:
    """Which of the workloads have a measurement of interference."""
    return _rows(_matrix(measurements), names, aliases) >= 0


def _matrix(measurements: pl.DataFrame) -> Matrix:
    found = matrices(measurements.filter(pl.col("axis") == INTERFERENCE))
    if not found:
        raise NotApplicable(
            "a limit on slowdown needs interference measurements; "
            "`slackwater measure` makes them, and `slackwater ingest` adds them to the trace"
        )
    return found[INTERFERENCE]


def _rows(matrix: Matrix, names: Sequence[str], aliases: Aliases) -> np.ndarray:
    row_of = matrix.row_of
    pairs = zip(names, [None] * len(names) if aliases is None else aliases, strict=True)
    return np.array([row_of.get(name, row_of.get(alias or "", -1)) for name, alias in pairs], int)
