"""The figures by which a user can judge completion on their own matrix."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from slackwater.core.backtest.calibration import conformal_quantiles
from slackwater.core.backtest.metrics.buckets import precision_recall
from slackwater.core.backtest.metrics.quantiles import coverage
from slackwater.core.backtest.selection import leave_one_out
from slackwater.predictors.completion.allocation import cheapest
from slackwater.predictors.completion.backtest import GAPS, MatrixFold, cross_validate, folds
from slackwater.predictors.completion.completer import (
    Completer,
    best_model,
    calibrate_by_probes,
    mean_error,
    possible_counts,
    standard_errors,
)
from slackwater.predictors.completion.failures import failure_chances
from slackwater.predictors.completion.matrix import INTERFERENCE, Matrix
from slackwater.predictors.completion.models import AUTO, MODELS
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.training_matrix import TrainingMatrix

PROBES = PARAMS.probes
DRAWS = 8
IN_USE = "in use"  # in each fold, the model that the other folds chose
_INTERVAL = np.array([[0.05], [0.95]])
Score = tuple[str, str, float, int]  # slice, metric, value and count


@dataclass(frozen=True)
class Assessment:
    """`backtest` has the columns of `completion_backtest`, and `scores` those of `scores`."""

    completer: Completer
    backtest: pl.DataFrame
    scores: pl.DataFrame


def assess(matrix: Matrix, model: str = AUTO) -> Assessment:
    """Fit as `Completer.fit` does, and score every model on workloads and on families held out."""
    training, models = TrainingMatrix.of(matrix), MODELS.names()
    counts = possible_counts(training)
    tried = cross_validate(training, models, counts)
    completer = Completer.from_backtest(training, tried, model)
    by_family = cross_validate(
        training, models, [n for n in counts if 0 < n <= PROBES], by_family=True
    )
    tested = with_intervals(tried, tried)
    open_to = tested if model == AUTO else tested.filter(model=model)
    rows = [
        *_backtest_rows(completer, pl.concat([tested, cross_selected(open_to)]), "workloads"),
        *_backtest_rows(completer, with_intervals(by_family, tried), "families"),
    ]
    hidden = list(folds(training))
    found = [*_failure_scores(hidden), *_allocation_scores(hidden, open_to.filter(probes=PROBES))]
    scores = [
        {"model": IN_USE, "slice": part, "metric": metric, "value": value, "count": count}
        for part, metric, value, count in found
    ]
    scores += [
        {"model": row["model"], "slice": _slice(row), "metric": metric}
        | {"value": row[metric], "count": row["cells"]}
        for row in rows
        if row["probes"] == PROBES
        for metric in ("error", "coverage")
    ]
    return Assessment(
        completer,
        pl.DataFrame([{"axis": matrix.axis} | row for row in rows], infer_schema_length=None),
        pl.DataFrame([{"task": "completion", "target": matrix.axis} | row for row in scores]),
    )


def _slice(row: dict) -> str:
    return f"new {row['held_out']}, {PROBES} {'advised' if row['advised'] else 'random'} probes"


def with_intervals(tried: pl.DataFrame, pooled: pl.DataFrame) -> pl.DataFrame:
    """With the `low` and `high` of 90% intervals. No fold is calibrated on its own errors."""
    pools = pooled.partition_by("model", "probes", as_dict=True)
    ends = np.full((2, len(tried)), np.nan)
    groups = tried.with_row_index().partition_by("model", "probes", "fold", as_dict=True)
    for (model, count, fold), cells in groups.items():
        pool = pools.get((model, count), tried.clear())
        if len(pool := pool.filter(pl.col("fold") != fold) if tried is pooled else pool):
            ends[:, cells["index"]] = conformal_quantiles(standard_errors(pool), _INTERVAL)
    low, high = tried["centre"].to_numpy() + tried["spread"].to_numpy() * ends
    return tried.with_columns(low=low, high=high)


def cross_selected(tried: pl.DataFrame) -> pl.DataFrame:
    """Each fold's cells by the model that won the other folds, under the name `IN_USE`."""
    parts = [tried.clear()]
    for cells in tried.partition_by("probes"):
        by_fold = cells.partition_by("fold")
        chosen = leave_one_out(by_fold, lambda rest: best_model(pl.concat([tried.clear(), *rest])))
        parts += [fold.filter(model=name) for fold, name in zip(by_fold, chosen, strict=True)]
    return pl.concat(parts).with_columns(model=pl.lit(IN_USE))


def _backtest_rows(completer: Completer, tested: pl.DataFrame, held_out: str) -> Iterator[dict]:
    groups = tested.partition_by("model", "probes", "advised", as_dict=True)
    for (model, count, advised), cells in groups.items():
        if model == IN_USE and count not in completer.calibrations:
            continue
        low, high = cells["low"].to_numpy(), cells["high"].to_numpy()
        actual = np.where(np.isnan(low), np.nan, cells["actual"].to_numpy())
        calibration = completer.calibrations.get(count)
        yield {
            "held_out": "cells" if count == GAPS else held_out,
            "probes": None if count == GAPS else count,
            "advised": advised,
            "model": model,
            "chosen": calibration is not None and calibration.model == model,
            "error": mean_error(cells),
            "coverage": coverage(actual, high, low),
            "width": float(np.exp(np.median(high - low))),
            "cells": len(cells),
        }


def _failure_scores(hidden: list[MatrixFold]) -> Iterator[Score]:
    """From two random probes, which on the interference axis are pairs run both ways."""
    random, happened, called = np.random.default_rng(0), [], []
    for fold in hidden if any(np.isinf(f.hidden.values).any() for f in hidden) else []:
        for name, values in zip(fold.hidden.workloads, fold.hidden.values, strict=True):
            sides = len(fold.training.sides)
            for _ in range(DRAWS):
                shown = np.tile(random.permutation(len(values) // sides) < PROBES, sides)
                if len(shown) != len(values):  # a co-runner that was measured one way round only
                    shown = random.permutation(len(values)) < PROBES * sides
                probes = np.where(shown, values, np.nan)
                chances = failure_chances(
                    fold.training, probes, fold.training.name_similarity(name)
                )
                scored = ~shown & ~np.isnan(values)
                happened += np.isinf(values[scored]).tolist()
                called += (chances[scored] > PARAMS.cannot_run).tolist()
    if happened:
        [precision], [recall] = precision_recall(np.array(happened), np.array(called), [True])
        yield "cannot run", "precision", precision, sum(called)
        yield "cannot run", "recall", recall, sum(happened)


def _allocation_scores(hidden: list[MatrixFold], tried: pl.DataFrame) -> Iterator[Score]:
    """Each hidden workload asks for its own median, after two advised probes."""
    accepted, met = [], []
    for number, fold in enumerate(hidden):
        calibration = next(iter(calibrate_by_probes(tried.filter(pl.col("fold") != number))), None)
        if fold.hidden.axis == INTERFERENCE or calibration is None:
            continue
        priors = {calibration.model: MODELS.get(calibration.model)(fold.training)}
        unaware = Completer(fold.training, priors, {PROBES: calibration})
        advice = unaware.advise(count=4 * PROBES)
        for name, values in zip(fold.hidden.workloads, fold.hidden.values, strict=True):
            truth = fold.hidden.measured(name)
            if np.isfinite(values).sum() > PROBES:
                probes = [(setting, truth[setting]) for setting in advice if setting in truth]
                row = unaware.complete(dict(probes[:PROBES]), name)
                target = float(np.median(values[np.isfinite(values)]))
                choice = cheapest(row.take(np.flatnonzero(~np.isnan(values))), target)
                accepted.append(choice.meets)
                met += [truth[choice.setting] <= target * (1 + 1e-9)] * choice.meets
    for metric, cases in (("accepted", accepted), ("met", met)):
        if cases:
            yield "allocation", metric, float(np.mean(cases)), len(cases)
