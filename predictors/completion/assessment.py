"""The figures by which a user can judge completion on their own matrix."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from slackwater.core.backtest.metrics.buckets import precision, recall
from slackwater.core.backtest.metrics.quantiles import coverage
from slackwater.predictors.completion.allocation import cheapest
from slackwater.predictors.completion.backtest import GAPS, MatrixFold, folds, trials
from slackwater.predictors.completion.completer import (
    Completer,
    error_quantiles,
    possible_counts,
    standard_errors,
    trial_error,
)
from slackwater.predictors.completion.failures import failure_chances
from slackwater.predictors.completion.matrix import INTERFERENCE, Matrix
from slackwater.predictors.completion.models import AUTO, MODELS
from slackwater.predictors.completion.row import CANNOT_RUN
from slackwater.predictors.completion.training_matrix import TrainingMatrix

PROBES = 2  # what Quasar measures of a newcomer
DRAWS = 8
Score = tuple[str, str, float, int]  # slice, metric, value and count


@dataclass(frozen=True)
class Assessment:
    """`backtest` has the columns of `completion_backtest`, and `scores` those of `scores`."""

    completer: Completer
    backtest: pl.DataFrame
    scores: pl.DataFrame


def assess(matrix: Matrix, model: str = AUTO) -> Assessment:
    """Fit as `Completer.fit` does, and score every model on workloads and on families held out."""
    references, models = TrainingMatrix.of(matrix), MODELS.names()
    counts = possible_counts(references)
    tried = trials(references, models, counts)
    completer = Completer.from_trials(references, tried, model)
    by_family = trials(references, models, [n for n in counts if 0 < n <= PROBES], by_family=True)
    rows = [
        *_backtest_rows(completer, tried, tried, "workloads"),
        *_backtest_rows(completer, by_family, tried, "families"),
    ]
    hidden = list(folds(references))
    found = [*_failure_scores(hidden), *_allocation_scores(completer, hidden)]
    scores = [
        {"model": "in use", "slice": part, "metric": metric, "value": value, "count": count}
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


def _backtest_rows(
    completer: Completer, tried: pl.DataFrame, calibration: pl.DataFrame, held_out: str
) -> Iterator[dict]:
    """Intervals are calibrated on the other folds, so that their coverage is a test."""
    pools = calibration.partition_by("model", "probes", as_dict=True)
    groups = tried.partition_by("model", "probes", "advised", as_dict=True)
    for (model, count, advised), cells in groups.items():
        pool = pools.get((model, count), tried.clear())
        errors, pool_folds = standard_errors(pool), pool["fold"].to_numpy()
        ends, own_folds = np.full((2, len(cells)), np.nan), cells["fold"].to_numpy()
        for fold in np.unique(own_folds):
            others = errors[pool_folds != fold] if tried is calibration else errors
            if len(others):
                ends[:, own_folds == fold] = error_quantiles(others, np.array([[0.05], [0.95]]))
        low, high = cells["centre"].to_numpy() + cells["spread"].to_numpy() * ends
        actual = np.where(np.isnan(low), np.nan, cells["actual"].to_numpy())
        grade = completer.grades.get(count)
        yield {
            "held_out": "cells" if count == GAPS else held_out,
            "probes": None if count == GAPS else count,
            "advised": advised,
            "model": model,
            "chosen": grade is not None and grade.model == model,
            "error": trial_error(cells),
            "coverage": coverage(actual, high, low),
            "width": float(np.exp(np.median(high - low))),
            "cells": len(cells),
        }


def _failure_scores(hidden: list[MatrixFold]) -> Iterator[Score]:
    """From two random probes, which on the interference axis are pairs run both ways."""
    random, happened, called = np.random.default_rng(0), [], []
    for fold in hidden if any(np.isinf(f.hidden.values).any() for f in hidden) else []:
        for name, values in zip(fold.hidden.workloads, fold.hidden.values, strict=True):
            sides = len(fold.references.sides)
            for _ in range(DRAWS):
                shown = np.tile(random.permutation(len(values) // sides) < PROBES, sides)
                if len(shown) != len(values):  # a co-runner that was measured one way round only
                    shown = random.permutation(len(values)) < PROBES * sides
                probes = np.where(shown, values, np.nan)
                chances = failure_chances(fold.references, probes, fold.references.kin(name))
                scored = ~shown & ~np.isnan(values)
                happened += np.isinf(values[scored]).tolist()
                called += (chances[scored] > CANNOT_RUN).tolist()
    if happened:
        outcomes = np.array(happened), np.array(called)
        yield "cannot run", "precision", precision(*outcomes, True), sum(called)
        yield "cannot run", "recall", recall(*outcomes, True), sum(happened)


def _allocation_scores(completer: Completer, hidden: list[MatrixFold]) -> Iterator[Score]:
    """Each hidden workload asks for its own median, after two advised probes."""
    grade = completer.grades.get(PROBES)
    if completer.references.matrix.axis == INTERFERENCE or grade is None:
        return
    accepted, met = [], []
    for fold in hidden:
        priors = {grade.model: MODELS.get(grade.model)(fold.references)}
        unaware = Completer(fold.references, priors, {PROBES: grade})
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
