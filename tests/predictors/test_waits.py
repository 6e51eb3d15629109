import heapq
from functools import cache

import numpy as np
import polars as pl
import pytest
from arrival_cases import events_of, table
from bundles import bundle_of, train
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from slackwater.bundle.predictor import Predictor
from slackwater.core.backtest.splits import workloads_before
from slackwater.core.schema import TIME
from slackwater.core.units import DAY, HOUR, MINUTE
from slackwater.features.arrivals.jobs import encode
from slackwater.features.arrivals.queue.features import FEATURES, MAX_SCANNED
from slackwater.features.arrivals.queue.state import Queue
from slackwater.features.arrivals.tracker import Tracker
from slackwater.features.arrivals.training_set import TrainingSetBuilder

SLOTS = 4


def waits_of(jobs):
    return next(iter(TrainingSetBuilder(jobs, ["wait"])), None)


def times(seconds):
    return (pl.Series(seconds, dtype=pl.Float64) * 1e6).cast(pl.Int64).cast(TIME)


def seen(tracker, **job):
    return dict(zip(FEATURES, tracker.describe(encode(job))["wait"].tolist(), strict=True))


@cache
def two_partitions(count=2500):
    """Jobs of one hour, in order of arrival, on two partitions of four slots each."""
    rng = np.random.default_rng(0)
    gaps = rng.exponential(90 * MINUTE, count) * (rng.random(count) < 0.1)
    submitted = np.cumsum(gaps + 1)
    where = np.array(["a", "b"])[np.cumsum(gaps > 0) % 2]
    free, started = {"a": [0.0] * SLOTS, "b": [0.0] * SLOTS}, np.empty(count)
    for row in range(count):
        started[row] = max(free[where[row]][0], submitted[row])
        heapq.heapreplace(free[where[row]], started[row] + HOUR)
    columns = {"tenant": rng.integers(20, size=count).astype(str), "category": where}
    return table(submitted, HOUR, started - submitted, time_limit_s=HOUR, **columns)


def test_the_wait_follows_the_queue_of_the_jobs_own_partition(tmp_path):
    jobs = two_partitions()
    bundle_of(workloads=jobs).predictor(["lifetime", "wait"]).save(tmp_path / "b")
    predictor, now = Predictor.load(tmp_path / "b"), jobs["ended"].max().timestamp() + HOUR
    job = {"tenant": "1", "time_limit_s": HOUR, "submitted": now}
    assert predictor.predict(**job, category="a").wait.q50 < 5 * MINUTE
    for number in range(4 * SLOTS):
        predictor.submitted(**job | {"tenant": str(number)}, category="a", workload=number)
        if number < SLOTS:
            predictor.started(number, now)
    full, idle = (predictor.predict(**job, category=name).wait for name in "ab")
    assert full.q50 == pytest.approx(4 * HOUR, rel=0.3)  # four rounds are ahead of it
    assert (full.bucket, full.reliable) == (2, True) and full.q50 <= full.q90 < DAY
    assert full.remaining(HOUR).q50 == pytest.approx(full.q50 - HOUR, rel=0.1)
    assert idle.q50 < 5 * MINUTE


def test_a_log_without_waits_gives_no_wait():
    assert train(table(np.arange(5), 100)).predict(submitted=10).wait is None


def test_the_queues_features_by_hand():
    tracker = Tracker({}, queue=Queue.empty())
    for name, cores, where in [("r1", 6, "a"), ("r2", 2, "a"), ("w1", 4, "a"), ("w2", 1, "b")]:
        job = {"submitted": 0, "cpu_request": cores, "category": where, "time_limit_s": HOUR}
        tracker.submit(name, encode(job))
    tracker.start("r1", 0)
    tracker.start("r2", 0)
    tracker.end("r2", 100, {})
    found = seen(tracker, submitted=600, cpu_request=4, category="a", time_limit_s=60)
    assert np.expm1([found["cluster.waiting"], found["partition.waiting"]]) == pytest.approx([2, 1])
    assert found["partition.free_share"] == 2 / 8
    assert np.exp(found["partition.oldest_age"]) - MINUTE == pytest.approx(600)
    # Two more cores are needed, and r1 frees them in 50 minutes, to a factor of root two.
    assert 3000 <= np.exp(found["partition.until_room"]) < 3000 * 2**0.5
    assert found["partition.within_shadow"] > 0  # it would end before w1 can start


def test_a_job_that_needs_gpus_queues_for_gpus_in_its_virtual_cluster():
    tracker = Tracker({}, queue=Queue.empty())
    for name, gpus, allowed in [("a", 8, "vc1"), ("b", 8, "vc2"), ("c", None, "vc1")]:
        job = {"submitted": 0, "cpu_request": 96, "gpu_request": gpus, "allowed": allowed}
        tracker.submit(name, encode(job))
    found = seen(tracker, submitted=1, cpu_request=1, gpu_request=2, allowed="vc1")
    assert np.expm1(found["partition.waiting_size"]) == pytest.approx(8 / 2)


def test_waits_count_from_eligibility_and_a_cancelled_job_is_censored():
    jobs = table([0, 10, 20, 30, 40], 60, np.array([1500, 100, np.nan, np.nan, 5000]))
    jobs = jobs.with_columns(
        eligible=times([1000, 10, 20, None, 40]), ended=times([1560, 170, 1020, None, 5100])
    )
    waits = waits_of(jobs)
    assert waits.rows.tolist() == [1, 2, 4, 0]  # the held job has not begun to wait
    assert waits.value.tolist() == [100, np.inf, 5000, 500]
    assert np.expm1(waits.column("cluster.waiting")) == pytest.approx([0, 1, 2, 2])
    passed, tried = waits.outcomes((900, 3600))
    assert passed[1, 0] and tried[1].tolist() == [True, False]


def test_a_held_job_joins_the_queue_when_it_is_released():
    tracker = Tracker({}, queue=Queue.empty())
    predictor = Predictor({}, tracker)
    predictor.submitted(workload="held", submitted=0)
    predictor.submitted(workload="timed", submitted=0, eligible=500)
    predictor.eligible("held", None)
    waiting = [np.expm1(seen(tracker, submitted=now)["cluster.waiting"]) for now in (100, 600)]
    assert waiting == pytest.approx([0, 1])
    predictor.eligible("held", 700)
    predictor.started("held", 730)
    assert np.expm1(seen(tracker, submitted=800)["cluster.last"]) == pytest.approx(30)


def test_a_queue_too_long_to_read_whole_is_estimated():
    tracker = Tracker({}, queue=Queue.empty())
    for number in range(5 * MAX_SCANNED):
        tracker.submit(str(number), encode({"submitted": number}))
    found = np.expm1(seen(tracker, submitted=DAY)["cluster.waiting"])
    assert found == pytest.approx(5 * MAX_SCANNED, rel=0.01)


DURATION = st.sampled_from([0, 1, 40, 300, np.nan])


@settings(max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 200), DURATION, DURATION), min_size=2, max_size=25))
def test_a_client_sees_the_queue_that_training_saw_and_neither_sees_the_future(drawn):
    gaps, wait_s, run_s = np.array([(1, 5, 5), (10, 0, 1), *drawn], float).T
    jobs = table(
        np.cumsum(gaps), run_s, wait_s, cpu_request=gaps % 3, tenant=(gaps % 2).astype(str)
    )
    moment = jobs["submitted"][2 + len(drawn) // 2]
    whole, past = waits_of(jobs), TrainingSetBuilder(workloads_before(jobs, moment), ["wait"])
    (early,) = past
    assert_array_equal(early.features, whole.features[: len(early)])
    tracker = Tracker.restore(past.tracker().arrays())
    for now, event, row, job in events_of(jobs):
        if now >= moment and event == "submitted":
            assert_array_equal(tracker.describe(encode(job))["wait"], whole.features[row])
            tracker.submit(job["workload"], encode(job))
        elif now >= moment and event == "started":
            tracker.start(job["workload"], now.timestamp())
        elif now >= moment:
            tracker.end(job["workload"], now.timestamp(), {})
