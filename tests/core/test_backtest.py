from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slackwater.core.backtest.calibration import conformal_offsets, tail_exponent
from slackwater.core.backtest.selection import leave_one_out, ranked, select, walk_forward
from slackwater.core.backtest.splits import (
    arrival_origin_s,
    folds,
    holdout_origin,
    split,
    workloads_before,
)
from slackwater.core.fleet import Fleet, fleet_from_readings
from slackwater.core.units import DAY, HOUR

START = datetime(2024, 1, 1, tzinfo=UTC)


@given(st.integers(1, 40 * 24), st.integers(1, 30 * 24), st.sampled_from([300, HOUR, 6 * HOUR]))
def test_folds_keep_the_past_before_the_future(hours, horizon_hours, step_s):
    steps = max(hours * HOUR // step_s, 1)
    fleet = Fleet.of({"cpu": np.arange(steps)[None]}, step_s=step_s)
    found = list(folds(fleet, horizon_hours * HOUR))
    assert bool(found) == (steps * step_s >= 3 * DAY + max(HOUR, step_s))
    for fold in found:
        assert fold.past["cpu"].max() + 1 == fold.future["cpu"].min()
        assert fold.past.steps * step_s >= 3 * DAY
        assert fold.origin.minute == 0


def test_the_past_knows_neither_later_requests_nor_later_arrivals():
    times = [START + timedelta(hours=hour) for hour in range(6)]
    readings = pl.DataFrame(
        {
            "workload": ["grows"] * 6 + ["late"] * 2,
            "time": times + times[4:],
            "cpu": 1.0,
            "cpu_request": [2.0, 2, 2, 8, 8, 8, 1, 1],
        }
    )
    start_s = int(START.timestamp())
    fleet = fleet_from_readings([readings], ["grows", "late"], start_s, start_s + 6 * HOUR, HOUR)
    past = split(fleet, 3, 3).past
    assert fleet.request("cpu").tolist() == [8, 1]
    assert fleet.by_step("cpu_request")[0].tolist() == [2, 2, 2, 8, 8, 8]
    assert (past.names.tolist(), past.request("cpu").tolist()) == (["grows"], [2])


def test_workloads_before_forgets_what_came_later():
    hours = [START + timedelta(hours=hour) for hour in range(5)]
    jobs = pl.DataFrame(
        {
            "workload": ["done", "running", "unborn"],
            "submitted": [hours[0], hours[0], hours[3]],
            "started": [hours[0], hours[1], hours[3]],
            "ended": [hours[1], hours[4], hours[4]],
            "cpu_mean": 1.0,
        }
    )
    past = workloads_before(jobs, hours[2])
    assert past.select("workload", "ended", "cpu_mean", "censored_end").rows() == [
        ("done", hours[1], 1.0, False),
        ("running", None, None, True),
    ]


@pytest.mark.parametrize(
    ("days", "share", "origin_day"), [(30, None, 23), (9, None, 6), (4, None, 3), (10, 0.5, 5)]
)
def test_a_holdout_leaves_enough_past(days, share, origin_day):
    fleet = Fleet.of({"cpu": np.ones((1, days * 24))}, step_s=HOUR)
    assert holdout_origin(fleet, 7 * DAY, share) == origin_day * 24


def test_jobs_are_split_by_count_and_not_by_time():
    assert arrival_origin_s(np.array([1000.0, 1, 3, 2]), 0.5) == 3


def test_the_default_stands_unless_it_is_beaten():
    assert select({"ours": 1, "rule": 1}, "rule") == select({}, "rule") == "rule"
    assert select({"ours": 1, "rule": 2}, "rule") == select({"ours": 9}, "rule") == "ours"
    assert ranked({"c": 2, "barred": np.inf, "b": 1, "a": 2}) == ["b", "c", "a"]


def test_no_choice_sees_the_fold_that_it_is_made_for():
    assert walk_forward("abc", "".join) == ["", "a", "ab"]
    assert leave_one_out("abc", "".join) == ["bc", "ac", "ab"]


def test_conformal_offsets_widen_when_errors_come_in_runs():
    errors, levels = np.linspace(0, 1, 100)[:, None].repeat(2, axis=1), np.array([0.5, 0.9])
    assert conformal_offsets(errors, levels, 1, np.ones(100)) == pytest.approx(
        [0.5, 0.908], abs=0.006
    )
    assert conformal_offsets(errors, levels, 10, np.ones(100)) == pytest.approx(
        [0.5, 0.98], abs=0.011
    )
    lately = np.repeat([0.0, 1.0], 50)
    assert conformal_offsets(errors, levels, 0, lately) == pytest.approx([0.75, 0.95], abs=0.006)


def test_the_tail_exponent_undoes_a_tail_that_is_too_thin():
    uniform, tails = np.linspace(0, 1, 10_001), np.array([0.1, 0.02])
    assert tail_exponent(uniform, tails) == pytest.approx(0, abs=1e-9)
    assert tail_exponent(uniform * np.sqrt(2 * uniform), tails) == pytest.approx(0.5)
