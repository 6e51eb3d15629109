"""Score a model on the latest workloads, of which it knows nothing, beside the baselines."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from slackwater.core.backtest.metrics import buckets as metrics
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.core.units import HOUR, MINUTE, format_duration, format_share
from slackwater.features.arrivals.examples import Examples
from slackwater.features.arrivals.history import FeatureStore, event_order
from slackwater.features.arrivals.jobs import encode_all
from slackwater.features.arrivals.store.update import SUBMIT
from slackwater.features.arrivals.targets import LIFETIME, WAIT, Target
from slackwater.predictors.arrivals import baselines
from slackwater.predictors.arrivals.estimate import Estimate, Lifetime
from slackwater.predictors.arrivals.model import ArrivalModel
from slackwater.predictors.arrivals.training import BASELINE, LEARNED, rule_answers, split

# Each model's columns in `arrival_predictions` start like this.
PREFIXES = {
    LEARNED: "",
    BASELINE: "last_similar_",
    "paper": "paper_",
    "user-estimate": "user_estimate_",
    "majority": "majority_",
}
RISKS = (0.01, 0.05, 0.1)
AGES_S = (15 * MINUTE, HOUR, 6 * HOUR)


class Score(NamedTuple):
    model: str
    slice: str
    metric: str
    value: float
    cases: int


def backtest(
    model: ArrivalModel, examples: Examples, workloads: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Rows of `arrival_predictions` and of `scores`, for a model that was held out."""
    target, (past, _, test) = examples.target, split(examples)
    if target == LIFETIME:
        estimates = _following_errors(model, test, workloads)
    else:
        estimates = [model.estimate(*case) for case in zip(test.features, test.limit, strict=True)]
    predictions = pl.concat(
        [workloads.select("workload", "tenant")[test.rows], _answers(model, estimates, past, test)],
        how="horizontal",
    )
    scores = [score for name in PREFIXES for score in _bucket_scores(name, predictions, target)]
    if target.kind != "class":
        scores += _quantile_scores(predictions, test)
    if target == LIFETIME:
        lifetimes = cast("list[Lifetime]", estimates)
        scores += [*_limit_scores(lifetimes, test), *_remaining_scores(lifetimes, test)]
    frame = pl.DataFrame(scores, ["model", "slice", "metric", "value", "count"], orient="row")
    named = pl.lit(target.name).alias("target")
    return predictions.with_columns(named), frame.with_columns(named, task=pl.lit("arrivals"))


def _following_errors(
    model: ArrivalModel, test: Examples, workloads: pl.DataFrame
) -> list[Estimate]:
    """The answers of a client that hears of these jobs' starts and ends as they happen."""
    known = workloads.select(name for name in WORKLOADS.schema if name in workloads)
    jobs = encode_all(WORKLOADS.conform(known[test.rows]))
    ended = np.where(np.isinf(test.value), np.nan, test.known)
    times = np.array([test.submitted, test.started, ended])
    store, estimates = FeatureStore.empty({"tenant": 1, "similar": 1}, (), timed=True), []
    for cell in event_order(times).tolist():
        event, case = divmod(cell, len(test))
        if event == SUBMIT:
            recent = store.latest_jobs(jobs[case]), jobs[case]
            estimates.append(model.estimate(test.features[case], test.limit[case], 0.0, recent))
        else:
            store.record(jobs[case], event, times[event, case], test.value[case])
    return estimates


def _answers(
    model: ArrivalModel, estimates: list[Estimate], past: Examples, test: Examples
) -> pl.DataFrame:
    unanswered = np.full(len(test), np.nan)
    paper = (unanswered,) * 2 if test.target == WAIT else baselines.paper_model(past, test)
    columns = {
        name: np.array([getattr(estimate, name) for estimate in estimates])
        for name in ("bucket", "confidence", "reliable", "q50", "q90")
        if test.target.kind != "class" or name[0] != "q"
    }
    limited = (test.limit > 0) & (test.target == LIFETIME)
    columns |= {
        "actual": np.where(np.isfinite(test.value), test.value, np.nan),
        "actual_bucket": test.buckets,
        "majority_bucket": np.full(len(test), baselines.majority(past)),
        "last_similar_bucket": rule_answers(model, test),
        "user_estimate_bucket": np.where(
            limited, np.searchsorted(LIFETIME.edges, test.limit), np.nan
        ),
        "paper_bucket": paper[0],
        "paper_confidence": paper[1],
    }
    return pl.DataFrame(columns).fill_nan(None)


def _bucket_scores(model: str, predictions: pl.DataFrame, target: Target) -> Iterator[Score]:
    prefix = PREFIXES[model]
    cases = predictions.drop_nulls(f"{prefix}bucket")
    if cases.is_empty():
        return
    actual, said = cases["actual_bucket"].to_numpy(), cases[f"{prefix}bucket"].to_numpy()
    right, tenants = actual == said, cases["tenant"].rank("dense").fill_null(0).to_numpy()
    overall = {
        "accuracy": metrics.share(right),
        "macro_f1": metrics.macro_f1(actual, said),
        "tenant_accuracy": metrics.group_accuracy(right, tenants),
    }
    if f"{prefix}confidence" in cases:
        confidence = cases[f"{prefix}confidence"].to_numpy()
        overall["confidence"] = confidence.mean()
        overall["calibration_error"] = metrics.calibration_error(right, confidence)
    yield from (Score(model, "all", name, value, len(cases)) for name, value in overall.items())
    if model == LEARNED:
        reliable = cases["reliable"].to_numpy()
        yield Score(model, "reliable", "share", metrics.share(reliable), len(cases))
        yield Score(model, "reliable", "accuracy", metrics.share(right[reliable]), reliable.sum())
    precision, recall = metrics.precision_recall(actual, said, range(len(target.buckets)))
    for bucket, label in enumerate(target.buckets):
        named, within = (said == bucket).sum(), (actual == bucket).sum()
        yield Score(model, label, "share", within / len(cases), len(cases))
        yield Score(model, label, "precision", precision[bucket], named)
        yield Score(model, label, "recall", recall[bucket], within)


def _outlived(model: str, part: str, metric: str, bound: np.ndarray, cases: Examples) -> Score:
    """The share that exceeded a bound, of those watched for long enough to tell."""
    over = (cases.value > bound)[cases.censoring_time > bound]
    return Score(model, part, metric, metrics.share(over), len(over))


def _off_by(part: str, actual: np.ndarray, said: Mapping[str, np.ndarray]) -> Iterator[Score]:
    """How far off each model's durations are, on the cases that all of them answer."""
    known = np.isfinite([actual, *said.values()]).all(axis=0)
    for model, predicted in said.items():
        for metric in (metrics.mean_factor, metrics.typical_factor):
            factor = metric(actual[known], predicted[known])
            yield Score(model, part, metric.__name__, factor, known.sum())


def _limits(cases: Examples) -> np.ndarray:
    return np.where(cases.limit > 0, cases.limit, np.nan)


def _quantile_scores(predictions: pl.DataFrame, test: Examples) -> Iterator[Score]:
    for name in ("q50", "q90"):
        yield _outlived(LEARNED, "all", f"over_{name}", predictions[name].to_numpy(), test)
    if test.target.kind == "seconds":
        said = {LEARNED: predictions["q50"].to_numpy(), BASELINE: baselines.last_value(test)}
        if (test.limit > 0).all():
            said["user-estimate"] = test.limit
        yield from _off_by("all", test.value, said)


def _limit_scores(lifetimes: list[Lifetime], test: Examples) -> Iterator[Score]:
    limited = test.limit > 0
    for risk in RISKS:
        part = f"risk {format_share(risk)}"
        advised = np.array([lifetime.time_limit(risk) for lifetime in lifetimes], float)
        yield _outlived(LEARNED, part, "killed", advised, test)
        if limited.any():
            asked = advised[limited].sum() / test.limit[limited].sum()
            yield Score(LEARNED, part, "time_asked", asked, limited.sum())


def _remaining_scores(lifetimes: list[Lifetime], test: Examples) -> Iterator[Score]:
    for age in AGES_S:
        alive = np.flatnonzero(np.minimum(test.value, test.censoring_time) > age)
        if not len(alive):
            return
        cases, part = test.take(alive), f"age {format_duration(age)}"
        left = [lifetimes[case].remaining(age) for case in alive]
        q50, q90 = np.array([(each.q50, each.q90) for each in left]).T
        yield _outlived(LEARNED, part, "over_q90", age + q90, cases)
        said = {LEARNED: q50, "as-long-again": np.full(len(cases), age)}
        yield from _off_by(part, cases.value - age, said)
        said = {LEARNED: q50, "user-estimate": np.maximum(_limits(cases) - age, 0)}
        yield from _off_by(f"{part} with a limit", cases.value - age, said)
