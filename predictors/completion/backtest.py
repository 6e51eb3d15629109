"""Hide workloads, reveal a few of their measurements, and see how each model does on the rest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from slackwater.core.progress import track
from slackwater.predictors.completion.history import History
from slackwater.predictors.completion.matrix import Matrix
from slackwater.predictors.completion.models import MODELS
from slackwater.predictors.completion.names import family
from slackwater.predictors.completion.probes import best_probes

PROBE_COUNTS = (0, 1, 2, 4, 8, 16, 64, 256)
FEWEST_WORKLOADS = 4
MOST_HIDDEN = 96
MOST_ADVISED = 8
RANDOM_CASES = 100  # for each count of probes, over all folds


@dataclass(frozen=True, eq=False)
class Fold:
    """`hidden` has the same settings as `history`, which knows nothing of its workloads."""

    history: History
    hidden: Matrix


def folds(history: History, by_family: bool = False) -> Iterator[Fold]:
    """Hide workloads, or whole program families, a few at a time. Large matrices are sampled."""
    names = history.matrix.workloads
    labels, group = np.unique([family(n) if by_family else n for n in names], return_inverse=True)
    if len(names) < FEWEST_WORKLOADS or len(labels) < 2:
        return
    count = min(len(labels), 9)
    fold_of = np.random.default_rng(0).permutation(len(labels))[group] % count
    for fold in range(count):
        if not by_family and np.count_nonzero(fold_of < fold) >= MOST_HIDDEN * 0.8:
            return
        rest, columns = history.without(fold_of == fold)
        if np.isfinite(rest.matrix.values).any():
            hidden = history.matrix.take(np.flatnonzero(fold_of == fold)[: MOST_HIDDEN // 2])
            yield Fold(rest, hidden.take_settings(columns))


def advised_order(history: History, count: int) -> list[int]:
    """The columns advised first for a workload of which nothing is known."""
    size = len(history.matrix.settings)
    probes = best_probes(history, np.full(size, np.nan), np.arange(size)[:, None])
    return [probe.option for probe in islice(probes, count)]


def trials(
    history: History, models: Sequence[str], counts: Iterable[int], by_family: bool = False
) -> pl.DataFrame:
    """A row for each prediction of a hidden cell, in logs; no rows if nothing can be hidden.

    Columns: model, probes (how many), advised, actual, centre and spread.
    """
    random = np.random.default_rng(0)
    draws = -(-RANDOM_CASES // len(history.matrix.workloads))
    parts = [pl.DataFrame(schema=_TRIAL)]
    for fold in track(list(folds(history, by_family)), f"Backtesting {history.matrix.axis}"):
        priors = {name: MODELS.get(name)(fold.history) for name in models}
        logs = fold.hidden.logs
        kin = np.array([fold.history.kin(name) for name in fold.hidden.workloads])
        order = advised_order(fold.history, 2 * MOST_ADVISED)
        for count in counts:
            rows, columns, advised = _cases(logs, count, order, draws, random)
            if not len(rows):
                continue
            shown = np.take_along_axis(logs[rows], columns, axis=1)
            scored = ~np.isnan(logs[rows])
            np.put_along_axis(scored, columns, False, axis=1)
            case = {"probes": count, "advised": advised[np.nonzero(scored)[0]]}
            for name, prior in priors.items():
                centre, spread = prior.predict(columns, shown, kin[rows])
                cells = {"actual": logs[rows], "centre": centre, "spread": spread}
                cells = {key: values[scored] for key, values in cells.items()}
                parts.append(pl.DataFrame({"model": name} | case | cells, _TRIAL))
    return pl.concat(parts)


_TRIAL = pl.Schema(
    {"model": pl.String(), "probes": pl.Int64(), "advised": pl.Boolean()}
    | dict.fromkeys(("actual", "centre", "spread"), pl.Float64())
)


def _cases(
    logs: np.ndarray, count: int, order: list[int], draws: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each case's row, its probes' columns, and whether those were advised or drawn at random."""
    rank = np.full(logs.shape[1], len(order), float)
    rank[order] = np.arange(len(order))
    able = np.flatnonzero((~np.isnan(logs)).sum(axis=1) > count)
    kinds = [False] * (draws if count else 1) + [True] * (0 < count <= MOST_ADVISED)
    rows, advised = np.tile(able, len(kinds)), np.repeat(kinds, len(able))
    keys = random.random((len(rows), logs.shape[1])) + advised[:, None] * rank
    keys[np.isnan(logs[rows])] = np.inf
    return rows, np.argsort(keys, axis=1)[:, :count], advised
