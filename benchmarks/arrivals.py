"""The client's CPU time for a job, beside one single-row prediction by scikit-learn.

Usage: python benchmarks/arrivals.py JOBS...

JOBS is a job log in any format that `ingest` reads. A predictor is trained on the first 70% of
the jobs, and then hears of the rest one event at a time. Its errors are printed too.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

import slackwater
from slackwater.bundle.predictor import Predictor
from slackwater.core.backtest.metrics.buckets import mean_factor
from slackwater.core.backtest.splits import workloads_before
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.features.arrivals.examples import Examples
from slackwater.features.arrivals.training_set import TrainingSetBuilder
from slackwater.predictors.arrivals.baselines import last_value
from slackwater.predictors.arrivals.training import train_all
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace

EVENTS = ("submitted", "started", "ended")


def hear(
    predictor: Predictor, jobs: pl.DataFrame, since: datetime, target: str = "lifetime"
) -> tuple[dict, float]:
    """Each new job's bucket, confidence, q50 and q90, by row, and the CPU seconds of a job."""
    times = jobs.select(*EVENTS).with_row_index("row").unpivot(index="row")
    events = times.filter(pl.col("value") >= since).sort("value", maintain_order=True).rows()
    known = [
        c.name
        for c in jobs.drop(*EVENTS[1:], "censored_end", "derived")
        if c.null_count() < len(jobs)
    ]
    rows, answers = jobs.select(known).to_dicts(), {}
    began = time.thread_time()
    for row, event, now in events:
        if event == "submitted":
            said = predictor.predict(**rows[row]).get(target)
            answers[row] = said.bucket, said.confidence, said.q50, said.q90
            predictor.submitted(**rows[row])
        else:
            getattr(predictor, event)(rows[row]["workload"], now)
    return answers, (time.thread_time() - began) / len(answers)


def scikit_learn_s() -> float:
    """CPU seconds for one row through 200 boosted trees on 20 features."""
    rows = np.random.default_rng(1).normal(size=(2000, 20))
    with threadpool_limits(1):
        trees = HistGradientBoostingRegressor(max_iter=200).fit(rows, np.sin(rows).sum(axis=1))
        began = time.thread_time()
        for row in range(200):
            trees.predict(rows[row : row + 1])
        return (time.thread_time() - began) / 200


def read(path: Path) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as home:
        slackwater.ingest(path, home=home)
        return Trace.open(Home(home)).table(WORKLOADS).sort("submitted", maintain_order=True)


def train(jobs: pl.DataFrame, targets: list[str]) -> tuple[Predictor, datetime]:
    """A predictor that knows the first 70% of the jobs, and the time of the next one."""
    since = jobs["submitted"][int(0.7 * len(jobs))]
    builder = TrainingSetBuilder(workloads_before(jobs, since), targets)
    models = {name: trained.model for name, trained in train_all(builder).items()}
    return Predictor(models, builder.tracker()), since


def errors(cases: Examples, answers: dict) -> str:
    bucket, confidence, q50, q90 = np.array([answers[row] for row in cases.rows]).T
    last, ended = last_value(cases), np.isfinite(cases.value)
    wrong = np.mean(bucket != cases.buckets)
    rule_wrong = np.mean(np.searchsorted(cases.target.edges, last.round()) != cases.buckets)
    ours, rule = (mean_factor(cases.value[ended], said[ended]) for said in (q50, last))
    return (
        f"wrong {wrong:.1%}, rule {rule_wrong:.1%} ({wrong / rule_wrong:.3f}); "
        f"median off {ours:.2f}x, rule {rule:.2f}x ({np.log(ours) / np.log(rule):.3f} in logs); "
        f"confidence - accuracy {confidence.mean() + wrong - 1:+.1%}; "
        f"over q90 {np.mean(cases.value > q90):.1%}"
    )


def measure(path: Path) -> Iterator[str]:
    jobs, targets = read(path), ["lifetime", "wait"]
    predictor, since = train(jobs, targets)
    hear(predictor.copy(), jobs.tail(10), since)  # loads the compiled code
    for examples in TrainingSetBuilder(jobs, predictor.targets):
        name, cases = examples.target.name, examples.since(since.timestamp()).settled()
        answers, job_s = hear(predictor.copy(), jobs, since, name)
        cases = cases.take(np.isin(cases.rows, list(answers)))
        speed = f"{job_s * 1e6:.0f} us a job, {job_s / scikit_learn_s():.3f} of scikit-learn's"
        yield f"{path.name} {name}: {errors(cases, answers)}; {speed}"


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(*measure(Path(argument)), sep="\n", flush=True)
