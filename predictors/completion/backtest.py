"""Cross-validation: hold out workloads, reveal a few of their cells, and score the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slackwater.core.progress import track
from slackwater.predictors.completion import estimates
from slackwater.predictors.completion.matrix import Matrix
from slackwater.predictors.completion.models import AUTO, FACTORS, all_models
from slackwater.predictors.completion.names import family
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.probes import first_probes, single_options
from slackwater.predictors.completion.training_matrix import TrainingMatrix

GAPS = -1  # in place of a count of probes: the gaps in the references' own rows


@dataclass(frozen=True, eq=False)
class MatrixFold:
    """`hidden` has the same settings as `training`, which know nothing of its workloads."""

    training: TrainingMatrix
    hidden: Matrix


def folds(training: TrainingMatrix, by_family: bool = False) -> Iterator[MatrixFold]:
    """Hide workloads, or whole program families, a few at a time. Large matrices are sampled."""
    names = training.matrix.workloads
    labels, group = np.unique([family(n) if by_family else n for n in names], return_inverse=True)
    if len(names) < PARAMS.min_workloads or len(labels) < 2:
        return
    count = min(len(labels), PARAMS.folds)
    fold_of = np.random.default_rng(0).permutation(len(labels))[group] % count
    for fold in range(count):
        if not by_family and np.count_nonzero(fold_of < fold) >= PARAMS.max_hidden * 0.8:
            return
        rest, columns = training.without(fold_of == fold)
        if np.isfinite(rest.matrix.values).any():
            hidden = training.matrix.take(np.flatnonzero(fold_of == fold)[: PARAMS.max_hidden // 2])
            yield MatrixFold(rest, hidden.take_settings(columns))


def candidates(training: TrainingMatrix, model: str, gaps: bool) -> list[str]:
    """The models worth a backtest, on new rows or on the references' gaps."""
    if model != AUTO:
        return [model]
    found = {n: m for n, m in all_models().items() if m.traits in {None, *training.kinds_of_traits}}
    if not gaps:
        # As a prior over rows, the factors are slow and add nothing to the Gaussian.
        return [name for name in found if name != FACTORS]
    # A prior is learned from other rows, of which a sparse matrix shows too little.
    by_row = [] if training.sparse else ["gaussian", "kin" if "kin" in found else "mixture"]
    return [name for name in found if found[name].fill or name in by_row]


def cross_validate(
    training: TrainingMatrix,
    model: str,
    counts: Sequence[int],
    by_family: bool = False,
    quick: bool = False,
) -> pl.DataFrame:
    """A row for each prediction of a hidden cell, in logs; no rows if nothing can be hidden.

    Columns: model, fold, probes (how many), advised, actual, centre and spread. With `quick`, the
    advised probes are not first tried on the references.
    """
    parts = list(_gap_predictions(training, model)) if GAPS in counts else []
    models = candidates(training, model, gaps=False)
    counts = [count for count in counts if count != GAPS]
    random = np.random.default_rng(0)
    draws = -(-PARAMS.random_cases // len(training.matrix.workloads))
    splits = list(folds(training, by_family)) if counts else []
    for number, fold in enumerate(track(splits, f"Backtesting {training.matrix.axis}")):
        most = min(2 * max(counts), 2 * PARAMS.max_advised)
        order = first_probes(fold.training, single_options(fold.training), most, quick)
        parts += _row_predictions(fold, number, models, counts, order, draws, random)
    numbers = np.hstack([np.empty((len(_PREDICTION), 0)), *parts])
    frame = pl.DataFrame(dict(zip(_PREDICTION, numbers, strict=True)))
    names = pl.Series(list(all_models())).gather(numbers[0].astype(int))
    return frame.with_columns(model=names).cast(_PREDICTION)


def _row_predictions(
    fold: MatrixFold,
    number: int,
    models: Sequence[str],
    counts: Sequence[int],
    order: list[int],
    draws: int,
    random: np.random.Generator,
) -> Iterator[np.ndarray]:
    priors = {name: all_models()[name].learn(fold.training) for name in models}
    for count in counts:
        rows, columns, advised = _cases(fold.hidden.logs, count, order, draws, random)
        logs = fold.hidden.logs[rows]
        shown, scored = np.take_along_axis(logs, columns, axis=1), ~np.isnan(logs)
        np.put_along_axis(scored, columns, False, axis=1)
        advised = advised[np.nonzero(scored)[0]]
        names = [fold.hidden.workloads[row] for row in rows]
        for model, prior in priors.items() if names else []:
            centre, spread = estimates.of_rows(fold.training, model, prior, names, columns, shown)
            yield _stack(
                model, number, count, advised, logs[scored], centre[scored], spread[scored]
            )


def _stack(model: str, *columns: int | np.ndarray) -> np.ndarray:
    """The columns of `_PREDICTION` as numbers; one frame at the end is far quicker than many."""
    return np.array(np.broadcast_arrays(list(all_models()).index(model), *columns), float)


def _gap_predictions(training: TrainingMatrix, chosen: str) -> Iterator[np.ndarray]:
    """Hide cells, not rows. A row that a model learned from looks more certain than it is."""
    matrix, random = training.matrix, np.random.default_rng(0)
    sampled = random.permutation(len(matrix.values)) < PARAMS.max_hidden // 2
    cells = random.permutation(np.flatnonzero(np.isfinite(matrix.values) & sampled[:, None]))
    done = 0
    for fold in range(PARAMS.max_gap_folds if len(cells) > PARAMS.gap_folds else 0):
        hidden = np.zeros(matrix.values.shape, bool)
        hidden.flat[cells[fold :: PARAMS.gap_folds]] = True
        hidden |= training.mirrored(hidden) & np.isfinite(matrix.values)
        values = np.where(hidden, np.nan, matrix.values)
        if done >= PARAMS.gap_cells or not np.isfinite(values).any():
            return
        done += hidden.sum()
        rest = training.fold(replace(matrix, values=values))
        rows = np.flatnonzero(hidden.any(axis=1))
        for model in candidates(training, chosen, gaps=True):
            centre, spread = np.array(estimates.of_gaps(rest, model, rows))[:, hidden[rows]]
            yield _stack(model, fold, GAPS, False, training.logs[hidden], centre, spread)


_PREDICTION = pl.Schema(
    {"model": pl.String(), "fold": pl.Int64(), "probes": pl.Int64(), "advised": pl.Boolean()}
    | dict.fromkeys(("actual", "centre", "spread"), pl.Float64())
)


def _cases(
    logs: np.ndarray, count: int, order: list[int], draws: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each case's row, its probes' columns, and whether those were advised or drawn at random."""
    rank = np.full(logs.shape[1], len(order), float)
    rank[order] = np.arange(len(order))
    able = np.flatnonzero((~np.isnan(logs)).sum(axis=1) > count)
    kinds = [False] * (draws if count else 1) + [True] * (0 < count <= PARAMS.max_advised)
    rows, advised = np.tile(able, len(kinds)), np.repeat(kinds, len(able))
    keys = random.random((len(rows), logs.shape[1])) + advised[:, None] * rank
    keys[np.isnan(logs[rows])] = np.inf
    return rows, np.argsort(keys, axis=1)[:, :count], advised
