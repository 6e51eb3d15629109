from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from arrival_cases import LABELS, events_of, synthetic, table
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from slackwater.core.backtest.splits import workloads_before
from slackwater.core.fleet import Fleet
from slackwater.core.silence import Silence
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.core.units import DAY, HOUR
from slackwater.features.arrivals import tracker as tracking
from slackwater.features.arrivals.history import FeatureStore
from slackwater.features.arrivals.jobs import encode, encode_all
from slackwater.features.arrivals.store.update import END, SUBMIT
from slackwater.features.arrivals.targets import LIFETIME, TARGETS
from slackwater.features.arrivals.tracker import Tracker
from slackwater.features.arrivals.training_set import TrainingSetBuilder
from slackwater.features.arrivals.usage import usage_labels, with_ends, with_labels


def examples_of(jobs):
    return {examples.target.name: examples for examples in TrainingSetBuilder(jobs)}


def test_erasing_the_future_changes_no_feature():
    jobs = synthetic()
    whole, past = examples_of(jobs), examples_of(workloads_before(jobs, jobs["submitted"][700]))
    assert set(whole) == set(past) == set(TARGETS)
    for name, early in past.items():
        assert_array_equal(
            early.features, whole[name].features[np.isin(whole[name].rows, early.rows)]
        )


def test_a_restored_client_sees_the_features_that_training_saw():
    jobs = synthetic()
    moment = jobs["submitted"][700]
    whole, replay = examples_of(jobs), TrainingSetBuilder(workloads_before(jobs, moment))
    list(replay)
    tracker = Tracker.restore(replay.tracker().arrays())
    assert tracker.active_jobs and tracker.deployments
    compared = dict.fromkeys(whole, 0)
    for now, event, row, job in events_of(jobs):
        if now < moment:
            continue
        if event == "submitted":
            for name, examples in whole.items():
                for trained_on in examples.features[examples.rows == row]:
                    assert_array_equal(tracker.describe(encode(job))[name], trained_on)
                    compared[name] += 1
            tracker.submit(job["workload"], encode(job))
        elif event == "started":
            tracker.start(job["workload"], now.timestamp())
        else:
            tracker.end(job["workload"], now.timestamp(), {name: job[name] for name in LABELS})
    assert min(compared.values()) > 100


@given(
    st.fixed_dictionaries(
        {name: st.none() | st.text(max_size=5) for name in ("tenant", "name", "owner", "category")}
        | {"cpu_request": st.none() | st.floats(), "nodes": st.none() | st.integers(-1, 9)}
    )
)
def test_one_job_and_a_table_are_encoded_alike(job):
    frame = WORKLOADS.conform(table([1.5], 1, **{name: [value] for name, value in job.items()}))
    assert_array_equal(encode(job | {"submitted": 1.5}), encode_all(frame)[0])


def test_a_job_learns_of_a_sibling_only_once_it_has_ended():
    examples = examples_of(table([0, 1000, 2000, 2001], np.array([2000, 5000, 1, 1])))["lifetime"]
    assert_array_equal(examples.column("similar.last_bucket"), [np.nan, np.nan, np.nan, 1])
    assert np.expm1(examples.column("similar.running_age")[1]) == pytest.approx(1000, rel=1e-4)
    assert examples.column("similar.ring_over_1")[1] > 0.8  # it has outrun 15 minutes
    assert examples.column("similar.ring_over_2")[1] == 0.5  # and says nothing yet of the hour


def test_jobs_at_either_end_of_the_trace_are_censored_not_short():
    jobs = table(
        [0, 100, 8000, 9900, 10_000],
        np.array([50, 60, np.nan, 20, np.nan]),
        censored_start=[True, False, False, False, False],
    )
    examples = examples_of(jobs)["lifetime"]
    assert examples.rows.tolist() == [1, 2, 3, 4]
    assert np.isnan(examples.column("tenant.last")[0])
    passed, tried = examples.outcomes(LIFETIME.edges)
    assert tried.tolist() == [[True, False, False]] * 2 + [[False] * 3] * 2
    assert passed[:2, 0].tolist() == [False, True]


def test_a_deployment_is_what_one_tenant_asks_for_in_a_day():
    jobs = table(
        [0, 10, 20, DAY, DAY + 30, 3 * DAY],
        60,
        tenant=list("aabaaa"),
        deployment="d",
        cpu_request=[1.0, 2, 4, 8, 16, 32],
    )
    examples = examples_of(jobs)
    assert examples["deployment_vms"].rows.tolist() == [0, 2, 4]
    assert examples["deployment_vms"].value.tolist() == [3, 1, 1]
    assert examples["deployment_cores"].value.tolist() == [11, 4, 16]


def test_a_full_history_forgets_the_stalest_groups():
    history = FeatureStore.empty({"tenant": 1, "similar": 3}, LIFETIME.edges, True, capacity=64)
    for now in range(500):
        for tenant in ("regular", f"visitor{now}"):
            job = encode({"tenant": tenant, "submitted": now})
            history.record(job, SUBMIT, float(now))
            history.record(job, END, float(now), 7.0)
    last = history.feature_names.index("tenant.last")
    seen = [
        history.describe(encode({"tenant": t, "submitted": 500}))[last]
        for t in ("regular", "visitor499", "visitor0")
    ]
    assert_allclose(seen, [np.log(8), np.log(8), np.nan])
    assert len(history.arrays()["groups"]) == 65


def test_jobs_whose_ends_are_lost_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(tracking, "MAX_IN_FLIGHT", 10)
    history = FeatureStore.empty({"tenant": 1, "similar": 3}, LIFETIME.edges, True)
    tracker = Tracker({"lifetime": history})
    for now in range(50):
        tracker.submit(f"j{now}", encode({"submitted": now}))
    assert list(tracker.active_jobs) == [f"j{now}" for now in range(40, 50)]
    waiting = history.describe(encode({"submitted": 50}))[
        history.feature_names.index("tenant.waiting")
    ]
    assert np.expm1(waiting) == pytest.approx(10)


def test_labels_come_from_readings_where_the_table_has_none():
    cpu = np.tile(np.arange(1.0, 22.0), (3, 1))
    cpu[2] = np.nan
    fleet = Fleet.of({"cpu": cpu, "cpu_max": 2 * cpu}, step_s=HOUR, names=["j0", "j1", "j2"])
    jobs = WORKLOADS.conform(table([0, 0, 0], DAY, cpu_mean=[None, 3.0, None]))
    filled = with_labels(jobs, usage_labels(fleet))
    assert filled["cpu_mean"].to_list() == [11, 3, None]
    assert filled["cpu_p95"].to_list() == pytest.approx([40, 40, None])


def test_rows_may_come_in_any_order():
    jobs = synthetic().unique("submitted", maintain_order=True)
    jobs = jobs.with_columns(
        pl.col("started", "ended") + timedelta(milliseconds=1) * pl.int_range(pl.len())
    )
    assert_array_equal(
        *(next(iter(TrainingSetBuilder(t))).features for t in (jobs, jobs.reverse()))
    )


def test_a_workload_between_runs_has_not_ended():
    hours = np.arange(120)
    cpu = np.where([hours >= 0, hours % 24 < 3, hours < 10], 1.0, np.nan)
    fleet = Fleet.of({"cpu": cpu}, step_s=3600, names=["web", "nightly", "gone"])
    last = [fleet.time(step) for step in (119, 98, 9)]
    table = pl.DataFrame({"workload": fleet.names.tolist(), "last_reading": last, "ended": last})
    table = with_ends(WORKLOADS.conform(table.with_columns(derived=True)), Silence.of(fleet))
    assert table["ended"].to_list() == [None, None, fleet.time(10)]
