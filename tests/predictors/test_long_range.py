from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slackwater.predictors.long_range.backtest import LINE, backtests, straight_line
from slackwater.predictors.long_range.history import LongHistory
from slackwater.predictors.long_range.outlook import Outlook
from slackwater.predictors.long_range.seasons import yearly_seasons

LEVELS = np.array([0.1, 0.5, 0.9])


def history_of(*series):
    means = np.array(series, float)
    return LongHistory([f"s{n}" for n in range(len(means))], 0, "peak", means, means[..., None])


def ahead(series, weeks=52, **options):
    """Weeks x the three levels."""
    return Outlook.of(history_of(series), weeks, **options).quantiles(LEVELS)[0, :, 0]


def noise(weeks, deviation, seed=0):
    return np.exp(np.random.default_rng(seed).normal(0, deviation, weeks))


@pytest.mark.parametrize(
    "curve",
    [lambda w: 100 + 2 * w, lambda w: 100 * 1.01**w, lambda w: 500 - 2 * w, lambda w: 7 + 0 * w],
)
def test_a_shape_that_has_always_held_is_carried_on(curve):
    past = curve(np.arange(104)) * noise(104, 0.003)
    assert ahead(past)[-1, 1] == pytest.approx(curve(155), rel=0.03)


def test_noisy_growth_is_damped_and_the_range_holds_the_line():
    low, middle, high = ahead((100 + np.arange(60)) * noise(60, 0.08))[-1]
    assert low < 160 < middle < 211 < high


def test_one_step_is_no_trend():
    assert ahead(np.repeat([100, 200], 40) * noise(80, 0.01))[-1, 1] == pytest.approx(200, rel=0.08)


def test_a_month_gives_a_wide_range_and_no_straight_line():
    low, middle, high = ahead([100, 103, 106, 109]).T
    assert (np.diff(high - low) > 0).all()
    assert 109 < middle[-1] < 140 and low[-1] < 0.6 * middle[-1] and high[-1] > 1.5 * middle[-1]


def test_a_month_of_swings_is_no_reason_to_triple_the_range():
    assert 150 < ahead([100, 150, 80, 130, 100])[-1, 2] < 250


@pytest.mark.parametrize("weeks", [90, 130])
def test_a_yearly_season_comes_again(weeks):
    week = np.arange(weeks + 52)
    truth = (100 + 0.5 * week) * (1 + 0.3 * np.sin(2 * np.pi * week / 52))
    made = ahead(truth[:weeks] * noise(weeks, 0.02))[:, 1]
    assert np.abs(made / truth[weeks:] - 1).mean() < 0.07


def test_a_peak_that_came_in_two_years_is_expected_but_one_incident_is_not():
    twice, once = 100 * noise(110, 0.02), 100 * noise(110, 0.02)
    twice[[20, 72]], once[72] = 200, 200
    assert ahead(twice)[124 - 110, 1] > 180 and ahead(once)[124 - 110, 1] < 110


def test_a_workload_may_be_retired_but_a_total_is_not():
    steady = 100 * noise(60, 0.01)
    single, total = ahead(steady, workloads=True)[-1], ahead(steady)[-1]
    assert single[0] < 30 and total[0] > 70 and single[1] == pytest.approx(total[1], rel=0.02)


@given(
    st.lists(st.sampled_from([0, 0.01, 1, 50, 1e9, np.nan]), min_size=1, max_size=120),
    st.booleans(),
)
def test_quantiles_are_finite_ordered_and_not_negative(series, workloads):
    levels = np.array([0.001, 0.1, 0.45, 0.5, 0.55, 0.9, 0.999])
    made = Outlook.of(history_of([*series, 1]), 104, workloads=workloads).quantiles(levels)
    assert np.isfinite(made).all() and (made >= 0).all()
    assert (np.diff(made, axis=-1) >= -1e-9 * made[..., 1:]).all()


def test_the_future_changes_no_forecast_of_the_backtest():
    history = history_of((100 + np.arange(120)) * noise(120, 0.05), 50 * noise(120, 0.2, 1))
    factor = np.where(np.arange(120) < 90, 1, 9)
    other = replace(
        history, means=history.means * factor, periods=history.periods * factor[:, None]
    )
    one, two = (Outlook.of(h.before(90), 30, workloads=True) for h in (history, other))
    assert np.array_equal(one.quantiles(LEVELS), two.quantiles(LEVELS))


def test_the_backtest_says_how_far_it_reached_and_which_rule_was_better():
    history = history_of((100 + 3 * np.arange(48)) * noise(48, 0.01))
    (test,) = backtests(history, 52, LEVELS, [np.ones(1, bool)])
    assert (test.folds, test.weeks, test.rule) == (5, 30, LINE)
    assert backtests(history.before(2), 52, LEVELS, [np.ones(1, bool)]) == [None]


def test_the_straight_line_keeps_each_day_of_the_week():
    periods = np.array([[[1, 11], [2, 12], [3, 13]]], float)
    assert straight_line(periods, 2, np.array([0.5]))[0, ..., 0].tolist() == [[4, 14], [5, 15]]


@pytest.mark.parametrize("weeks", [80, 104, 156])
def test_few_random_walks_pass_for_seasons(weeks):
    walks = np.exp(np.random.default_rng(0).normal(0, 0.03, (500, weeks)).cumsum(axis=1))
    assert np.mean(np.ptp(yearly_seasons(walks, np.zeros((500, 1))), axis=1) > 0) < 0.05
