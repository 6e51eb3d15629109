from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from slackwater.core.backtest.splits import folds, split, workloads_before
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
