"""A rolling-origin backtest of the sizing methods, and the choice among them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from slackwater.core.backtest.metrics.capacity import unserved
from slackwater.core.backtest.selection import select, walk_forward
from slackwater.core.backtest.splits import Fold, folds
from slackwater.core.tables.scores import SCORES
from slackwater.core.units import WEEK
from slackwater.predictors.rightsizing import baselines, methods
from slackwater.predictors.rightsizing.parameters import PARAMS
from slackwater.predictors.rightsizing.usage import FleetUsage

AUTO = "auto"  # in each fold, the method that won the folds before it
KRR, VPA, VPA_DAILY, CURRENT = "krr", "vpa", "vpa-daily", "current"
KRR_FLOORED = "krr with floors"  # what following KRR comes to, once older peaks stop its cuts
AT_VPA = " at vpa's total"
_FOLD_SCORES = pl.Schema(
    {"model": pl.String()}
    | dict.fromkeys(("reserved", "days_above", "excess", "demand", "days"), pl.Float64())
)


def candidates(usage: FleetUsage) -> dict[str, np.ndarray]:
    """Each unit's size by each method. Our own share out what following KRR would reserve."""
    sizes = {KRR: baselines.krr(usage), VPA: baselines.vpa(usage)}
    curves, floors = methods.size_curves(usage)
    if floors is not None:
        sizes[KRR_FLOORED] = usage.rounded(np.fmax(sizes[KRR], floors))
    budget = usage.total(sizes.get(KRR_FLOORED, sizes[KRR]))
    for name, curve in curves.items():
        sizes[name] = methods.fit_to_budget(usage, curve, budget)
        if usage.resource == "cpu":
            sizes[name + AT_VPA] = methods.fit_to_budget(usage, curve, usage.total(sizes[VPA]))
    return sizes


def score_fold(usage: FleetUsage, fold: Fold) -> pl.DataFrame:
    """A row for each method, over the workloads that could be sized at the fold's origin."""
    past, future = (
        FleetUsage(part, usage.resource, usage.normalised) for part in (fold.past, fold.future)
    )
    past = replace(past, judged=fold.silence.take(fold.known))
    scored = past.known[past.unit]
    if not scored.any():
        return _FOLD_SCORES.to_frame()
    sizes = {name: size[past.unit][:, None] for name, size in candidates(past).items()}
    if not np.isnan(current := past.fleet.request(usage.resource)[:, None])[scored].any():
        sizes[CURRENT] = current
    if usage.resource == "memory":
        sizes[VPA_DAILY] = _refreshed_vpa(usage, fold, future.days.shape[1])
    peaks = (future.demand if usage.resource == "memory" else future.days)[scored]
    load = np.nan_to_num(peaks if usage.resource == "memory" else future.values[scored])
    demand, days = load.sum(dtype=float), np.count_nonzero(~np.isnan(peaks))
    rows = []
    for name, size in sizes.items():
        size = size[scored].astype(np.float32)
        excess = unserved(load, size) * demand
        reserved = size.mean(axis=1, dtype=float).sum()
        rows.append((name, reserved, np.count_nonzero(peaks > size), excess, demand, days))
    return pl.DataFrame(rows, _FOLD_SCORES, orient="row")


def _refreshed_vpa(usage: FleetUsage, fold: Fold, days: int) -> np.ndarray:
    """Workloads x days: VPA's target when it is recomputed as each day begins."""
    fleet = fold.fleet.take(fold.known)
    end = fold.past.steps + fold.future.steps
    targets = []
    for left in range(days, 0, -1):
        origin = max(end - left * fleet.steps_per_day, fold.past.steps)
        recent = fleet.window(origin - PARAMS.vpa_days * fleet.steps_per_day, origin)
        seen = FleetUsage(recent, usage.resource, usage.normalised)
        targets.append(baselines.vpa(seen)[seen.unit])
    return np.stack(targets, axis=1)


def pooled(by_fold: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The folds as one. `unserved` is demand above the request, as a share of all demand."""
    rows = pl.concat([_FOLD_SCORES.to_frame(), *by_fold])
    totals = rows.group_by("model", maintain_order=True).agg(
        pl.mean("reserved"), pl.sum("days_above", "excess", "demand", "days"), folds=pl.len()
    )
    complete = totals.filter(pl.col("folds") == pl.max("folds"))
    return complete.with_columns(unserved=(pl.col("excess") / pl.col("demand")).fill_nan(0))


def with_auto(by_fold: Sequence[pl.DataFrame], resource: str) -> list[pl.DataFrame]:
    """The folds, earliest first, each with a row `AUTO`. A single fold tests no choice."""
    if len(by_fold) < 2:
        return list(by_fold)
    chosen = walk_forward(by_fold, lambda earlier: winner(pooled(earlier), resource))
    chosen = [_as_followed(resource) if method == KRR else method for method in chosen]
    return [
        pl.concat([rows, rows.filter(model=method).with_columns(model=pl.lit(AUTO))])
        for rows, method in zip(by_fold, chosen, strict=True)
    ]


def _as_followed(resource: str) -> str:
    return KRR_FLOORED if resource == "cpu" else KRR


def backtest(usage: FleetUsage) -> pl.DataFrame:
    by_fold = [score_fold(usage, fold) for fold in folds(usage.fleet, WEEK, PARAMS.folds)]
    return pooled(with_auto([rows for rows in reversed(by_fold) if len(rows)], usage.resource))


def winner(scores: pl.DataFrame, resource: str) -> str:
    """The method with the least shortage, of those that reserve no more than KRR.

    For memory, how often and how far it fell short both count, so their product decides.
    KRR wins ties, and stands when there is no backtest. VPA's memory can lie below a peak that
    was seen, so it is never followed.
    """
    if scores.is_empty():
        return KRR
    rule = scores.row(by_predicate=pl.col("model") == KRR, named=True)
    barred = [AUTO, CURRENT, VPA_DAILY, *[VPA] * (resource == "memory")]
    fair = scores.filter(
        ~pl.col("model").is_in(barred) & ~pl.col("model").str.ends_with(AT_VPA),
        # Ours exceed that total only by floors, which would be added to KRR's sizes too.
        (pl.col("model") != VPA) | (pl.col("reserved") <= rule["reserved"] * (1 + 1e-6)),
    )
    shortage = pl.col("excess") * (pl.col("days_above") if resource == "memory" else 1)
    losses = dict(fair.select("model", shortage).rows())
    losses[KRR] = losses.pop(_as_followed(resource))
    return select(losses, KRR)


def as_scores(results: pl.DataFrame, resource: str) -> pl.DataFrame:
    """Rows of `scores`. Each figure's count is of workload-days."""
    metrics = ["reserved", "days_above", "excess", "unserved"]
    rows = results.unpivot(metrics, index=["model", "days"], variable_name="metric")
    labels = {"task": pl.lit("rightsize"), "target": pl.lit(resource), "slice": pl.lit("all")}
    return SCORES.conform(rows.rename({"days": "count"}).with_columns(**labels))
