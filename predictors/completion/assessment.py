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
from slackwater.predictors.completion.calibration import (
    best_weights,
    blended,
    calibrate_by_probes,
    mean_error,
    standard_errors,
)
from slackwater.predictors.completion.completer import Calibrations, Completer, possible_counts
from slackwater.predictors.completion.failures import Failures, calibrated_weights, trials, weighed
from slackwater.predictors.completion.matrix import INTERFERENCE, Matrix
from slackwater.predictors.completion.models import AUTO, all_models
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.training_matrix import TrainingMatrix

PROBES = PARAMS.probes
IN_USE = "in use"  # in each fold, the blend that the other folds chose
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
    training = TrainingMatrix.of(matrix)
    counts = possible_counts(training)
    family_counts = [n for n in counts if 0 <= n <= 2 * PROBES and training.has_families]
    rivals, own = {}, {}
    for held_out, wanted in (("workloads", counts), ("families", family_counts)):
        by_family = held_out == "families"
        rivals[held_out] = own[held_out] = cross_validate(training, AUTO, wanted, by_family)
        if model != AUTO:
            own[held_out] = cross_validate(training, model, wanted, by_family)
    completer = Completer.from_backtest(training, own["workloads"], own["families"], model)
    rows: list[dict] = []
    for held_out, used in (
        ("workloads", completer.calibrations),
        ("families", completer.new_families),
    ):
        tested = pl.concat([with_intervals(rivals[held_out]), cross_selected(own[held_out])])
        rows += _backtest_rows(used, tested, held_out)
    hidden = list(folds(training))
    found = [
        *_failure_scores(hidden),
        *_allocation_scores(hidden, own["workloads"].filter(probes=PROBES)),
    ]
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


def with_intervals(tried: pl.DataFrame) -> pl.DataFrame:
    """With the `low` and `high` of 90% intervals. No fold is calibrated on its own errors."""
    parts = [_calibrated(tried.clear(), tried.clear())]
    for cells in tried.partition_by("model", "probes"):
        by_fold = cells.partition_by("fold")
        others = leave_one_out(by_fold, lambda rest: pl.concat([tried.clear(), *rest]))
        parts += map(_calibrated, by_fold, others)
    return pl.concat(parts)


def _calibrated(cells: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    ends = np.full((2, 1), np.nan)
    if len(others):
        ends = conformal_quantiles(standard_errors(others), _INTERVAL)
    low, high = cells["centre"].to_numpy() + cells["spread"].to_numpy() * ends
    return cells.with_columns(low=low, high=high)


def cross_selected(tried: pl.DataFrame) -> pl.DataFrame:
    """Each fold by the blend and the intervals that the other folds give, named `IN_USE`."""
    parts = [_calibrated(tried.clear(), tried.clear())]
    for cells in tried.partition_by("probes"):
        by_fold = cells.partition_by("fold")
        others = leave_one_out(by_fold, lambda rest: pl.concat([tried.clear(), *rest]))
        for fold, rest in zip(by_fold, others, strict=True):
            # A lone fold has no other to choose for it.
            weights = best_weights(rest) if len(rest) else {fold["model"][0]: 1.0}
            parts.append(_calibrated(blended(fold, weights), blended(rest, weights)))
    return pl.concat(parts).with_columns(model=pl.lit(IN_USE))


def _backtest_rows(used: Calibrations, tested: pl.DataFrame, held_out: str) -> Iterator[dict]:
    groups = tested.partition_by("model", "probes", "advised", as_dict=True)
    for (model, count, advised), cells in groups.items():
        if model == IN_USE and count not in used:
            continue
        low, high = cells["low"].to_numpy(), cells["high"].to_numpy()
        actual = np.where(np.isnan(low), np.nan, cells["actual"].to_numpy())
        calibration = used.get(count)
        yield {
            "held_out": "cells" if count == GAPS else held_out,
            "probes": None if count == GAPS else count,
            "advised": advised,
            "model": model,
            "chosen": calibration is not None and calibration.model == model,
            "weight": calibration.weights.get(model) if calibration else None,
            "error": mean_error(cells),
            "coverage": coverage(actual, high, low),
            "width": float(np.exp(np.median(high - low))),
            "cells": len(cells),
        }


def _failure_scores(hidden: list[MatrixFold]) -> Iterator[Score]:
    """From two random probes, which on the interference axis are pairs run both ways."""
    if not any(np.isinf(fold.hidden.values).any() for fold in hidden):
        return
    by_fold = [trials(fold.training, fold.hidden) for fold in hidden]
    weights = leave_one_out(by_fold, calibrated_weights)
    chances = np.hstack([weighed(t[:, :-1], w) for t, w in zip(by_fold, weights, strict=True)])
    failed = np.concatenate(by_fold)[:, -1] == 1
    if not failed.any():
        return
    for part, limit in (("cannot run", PARAMS.cannot_run), ("may not run", PARAMS.may_not_run)):
        [precision], [recall] = precision_recall(failed, chances > limit, [True])
        yield part, "precision", precision, int((chances > limit).sum())
        yield part, "recall", recall, int(failed.sum())
    yield "cannot run", "mean chance", float(chances.mean()), len(failed)
    yield "cannot run", "share", float(failed.mean()), len(failed)
    yield "cannot run", "brier", float(np.mean((chances - failed) ** 2)), len(failed)


def _allocation_scores(hidden: list[MatrixFold], tried: pl.DataFrame) -> Iterator[Score]:
    """Each hidden workload asks for its own median, after two advised probes."""
    accepted, met = [], []
    for number, fold in enumerate(hidden):
        if fold.hidden.axis == INTERFERENCE:
            return
        if not (calibrations := calibrate_by_probes(tried.filter(pl.col("fold") != number))):
            continue
        priors = {n: all_models()[n].learn(fold.training) for n in calibrations[PROBES].weights}
        unaware = Completer(fold.training, priors, calibrations, Failures(fold.training))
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
