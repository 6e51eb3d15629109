import numpy as np
import pytest

from slackwater.core.fleet import Fleet
from slackwater.core.units import HOUR
from slackwater.features.groups import NO_GROUP, backtest_groups, find_groups

HOURS = 21 * 24


def switching(rng, members):
    on = (rng.random(HOURS) < 0.15).cumsum() % 2
    return on * rng.uniform(1, 2, (members, 1)) + rng.normal(1, 0.1, (members, HOURS))


def test_groups_are_numbered_by_load_and_leave_out_the_rest():
    rng = np.random.default_rng(0)
    rest = [switching(rng, 1), np.ones((2, HOURS)), np.full((1, HOURS), np.nan)]
    usage = np.vstack([switching(rng, 4), 9 * switching(rng, 2), *rest])
    usage[0, :50] = np.nan
    assert find_groups(usage, HOUR).tolist() == [1] * 4 + [0] * 2 + [NO_GROUP] * 4


def test_drift_or_one_shared_spike_makes_no_group():
    rng = np.random.default_rng(1)
    walks = rng.normal(size=(100, HOURS)).cumsum(axis=1)
    spiked = rng.normal(size=(5, HOURS)) + 60 * (np.arange(HOURS) == 200)
    assert (find_groups(np.vstack([walks, spiked]), HOUR) == NO_GROUP).all()


@pytest.mark.parametrize(("lasting", "expected"), [(True, 0.97), (False, 0)])
def test_the_backtest_shows_whether_groups_last(lasting, expected):
    rng = np.random.default_rng(2)
    usage = np.vstack([switching(rng, 4), switching(rng, 4)])
    if not lasting:
        usage[:, -168:] = rng.normal(1, 0.1, (8, 168))
    fleet = Fleet.of({"cpu": usage}, step_s=HOUR, tenant=["a", "b"] * 4)
    scores = dict(backtest_groups(fleet, "cpu").select("model", "value").iter_rows())
    assert scores["groups"] == pytest.approx(expected, abs=0.08)
    assert scores["tenant"] < 0.5
