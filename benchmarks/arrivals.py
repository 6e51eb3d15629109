"""The client's CPU time for a job, beside one single-row prediction by scikit-learn.

Usage: python benchmarks/arrivals.py JOBS...

JOBS is a job log in any format that `ingest` reads. A predictor is trained on the first 70% of
the jobs, and then hears of the rest one event at a time. Its errors are printed too.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

import slackwater
from slackwater.bundle.predictor import Predictor
from slackwater.core.backtest.splits import workloads_before
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.features.arrivals.training_set import TrainingSetBuilder
from slackwater.predictors.arrivals.training import rule_answers, train_all
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace

EVENTS = ("submitted", "started", "ended")


def hear(predictor: Predictor, jobs: pl.DataFrame, since: object) -> tuple[dict, float]:
    """Each new job's bucket, confidence and q90, by row, and the CPU seconds that a job took."""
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
            lifetime = predictor.predict(**rows[row]).lifetime
            answers[row] = lifetime.bucket, lifetime.confidence, lifetime.q90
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


def measure(path: Path) -> str:
    with tempfile.TemporaryDirectory() as home:
        slackwater.ingest(path, home=home)
        jobs = Trace.open(Home(home)).table(WORKLOADS)
    since = jobs["submitted"][int(0.7 * len(jobs))]
    replay = TrainingSetBuilder(workloads_before(jobs, since), ["lifetime"])
    model = train_all(replay)["lifetime"].model
    predictor = Predictor({"lifetime": model}, replay.tracker())
    hear(predictor.copy(), jobs.tail(10), since)  # loads the compiled code
    answers, job_s = hear(predictor, jobs, since)

    cases = next(iter(TrainingSetBuilder(jobs, ["lifetime"]))).since(since.timestamp()).settled()
    bucket, confidence, q90 = np.array([answers[row] for row in cases.rows]).T
    wrong = np.mean(bucket != cases.buckets)
    rule_wrong = np.mean(rule_answers(model, cases) != cases.buckets)
    return (
        f"{path.name}: wrong {wrong:.1%}, rule {rule_wrong:.1%} ({wrong / rule_wrong:.3f}); "
        f"confidence - accuracy {confidence.mean() + wrong - 1:+.1%}; "
        f"over q90 {np.mean(cases.value > q90):.1%}; {job_s * 1e6:.0f} us a job, "
        f"{job_s / scikit_learn_s():.3f} of scikit-learn's"
    )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(measure(Path(argument)), flush=True)
