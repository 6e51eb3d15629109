"""What every registered forecaster promises, and what is particular to some."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slackwater.core.fleet import Fleet
from slackwater.core.numerics import softmax
from slackwater.predictors.forecast.analogues import analogues
from slackwater.predictors.forecast.base import FORECASTERS
from slackwater.predictors.forecast.distribution import Support
from slackwater.predictors.forecast.fallback import basis, complete, fitted, forecast_with
from slackwater.predictors.forecast.features import build_features, training_set, training_weights
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.parameters import PARAMS
from slackwater.predictors.forecast.peers import Peers
from slackwater.predictors.forecast.quantiles import LEVELS, quantiles
from slackwater.predictors.forecast.target import Target
from slackwater.predictors.forecast.windows import Windows


def history_of(values, step_s=3600, **options):
    return History.of(Fleet.of({"cpu": values}, step_s=step_s, **options), "cpu")


def daily(hours, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.05, hours)
    return 2 + np.sin(np.arange(hours) * 2 * np.pi / 24) + noise


@pytest.mark.parametrize("name", FORECASTERS.names())
def test_contract(name):
    hours = 6 * 24 + 5
    cycle = daily(hours + 30)
    values = np.array([cycle[:hours], 1e9 * cycle[:hours], *np.zeros((4, hours))])
    values[1, 40:50] = np.nan
    values[3] = 0.5
    values[4] = [np.nan] * (hours - 1) + [1]
    values[5] = np.nan
    history = history_of(values, cpu_request=[4, 4e9, None, 1, None, 3])
    history.readings.flags.writeable = False
    model = FORECASTERS.get(name)().fit(history, 30)
    forecast = forecast_with(model, history, 30)

    assert forecast.shape == (6, 30, 4)
    assert np.isfinite(forecast).all() and (forecast >= 0).all() and (np.diff(forecast) >= 0).all()
    assert np.abs(forecast[0, :, 0] - cycle[hours:]).mean() < 0.2
    assert np.abs(forecast[1, :, 0] / 1e9 - cycle[hours:]).mean() < 0.2
    assert forecast[2, :, 0].max() < 0.02
    assert forecast[3, :, 0] == pytest.approx(0.5, abs=0.03)
    without_strangers = forecast_with(model, history.take([1, 0]), 30)
    assert without_strangers[1] == pytest.approx(forecast[0], rel=1e-4)


@given(st.integers(0, 999), st.integers(1, 30))
def test_quantiles_match_numpy(seed, size):
    rng = np.random.default_rng(seed)
    samples = rng.random((5, size)).astype(np.float32)
    samples[:, 1:][rng.random((5, size - 1)) < 0.4] = np.nan
    assert quantiles(samples) == pytest.approx(np.nanquantile(samples, LEVELS, axis=1).T, abs=1e-5)


@given(st.sampled_from([60, 300, 480, 900, 2400, 3600, 5400, 86400]), st.integers(0, 50), st.data())
def test_peaks_are_the_highest_reading_that_overlaps_each_hour(step_s, first_step, data):
    steps = data.draw(st.integers(1, 130))
    values = np.random.default_rng(steps).random(steps).astype(np.float32)
    history = history_of([values], step_s, start_s=first_step * step_s)
    starts = (first_step + np.arange(steps)) * step_s
    assert 0 <= history.end_s - (starts[-1] + step_s) < 3600
    for hour, peak in enumerate(history.hourly[0, : -1 if history.unseen_steps else None]):
        start_s = history.start_s + hour * 3600
        assert peak == values[(starts < start_s + 3600) & (starts + step_s > start_s)].max()


def test_an_incomplete_last_hour_has_the_peak_of_the_last_sixty_minutes():
    assert history_of([[9, 1, 5, 1, 2]], step_s=900).hourly.tolist() == [[9, 5]]


def test_by_hour_gives_each_hour_its_own_quantiles_over_two_weeks():
    days = np.arange(20)[:, None] + 100 * np.arange(24)
    forecast = FORECASTERS.get("by-hour")().predict(history_of([days.ravel()]), 26)
    assert forecast[0, [0, 3, 25], 0].tolist() == [12.5, 312.5, 112.5]


def test_seasonal_naive_repeats_the_week_when_weekends_differ():
    week = np.repeat([5, 5, 5, 5, 5, 1, 1], 24)
    forecast = FORECASTERS.get("seasonal-naive")().predict(history_of([np.tile(week, 3)]), 168)
    assert forecast[0, :, 0].tolist() == week.tolist()


@pytest.mark.parametrize("unseen", [0, 5])
def test_analogues_follow_a_cycle_that_is_not_whole_hours(unseen):
    readings = np.tile([9.0] + [1.0] * 16, 60)[: 84 * 12]
    history = history_of([readings[: 60 * 12 - unseen]], step_s=300)
    peaks, distances = analogues(
        history, Windows.ahead(history, 24), window_hours=3, reach_hours=48, count=2
    )
    assert peaks[0, :, 0].tolist() == readings[60 * 12 :].reshape(24, 12).max(axis=1).tolist()
    assert distances.tolist() == [[0, 0]]


@pytest.mark.parametrize("cores", [None, 1, 9])
def test_features_hold_nothing_from_after_their_origin(cores):
    values = np.random.default_rng(0).random((2, 200 * 12))
    values[[0, 1], [190 * 12, 195 * 12]] = 5
    changed = values.copy()
    changed[:, 180 * 12 :] = np.nan
    windows = Windows(np.arange(2), np.array([180, 180]), np.tile(np.arange(20), (2, 1)))
    histories = (history_of(v, 300, cpu_request=cores) for v in (values, changed))
    one, other = (build_features(*windows.batches(history)) for history in histories)
    assert one.base_forecasts == pytest.approx(other.base_forecasts, rel=1e-5)
    assert pytest.approx(other.X, abs=1e-3) == one.X


def test_training_never_starts_in_the_middle_of_a_daily_reading():
    history = history_of([np.arange(10)], step_s=86400)
    assert set(Windows.sample(history, 48, 100).origins % 24) == {0}


def test_the_gradient_is_that_of_the_pinball_loss_over_all_levels():
    values, scores, actual = (
        np.array([[4.0, 1, 9, 2]]),
        np.array([[0.3, -1, 0.5, 0]]),
        np.array([3.0]),
    )
    support, levels = Support.of(values), np.linspace(0, 1, 400_001)[1::2]

    def loss(scores):
        chances = softmax(scores)[0, support.columns[0]].cumsum()
        error = actual - support.values[0, np.searchsorted(chances, levels)]
        weight = 1 + PARAMS.tail_weight / (1 - levels + PARAMS.tail_floor)
        return np.mean(weight * np.maximum(levels * error, (levels - 1) * error))

    slopes = [(loss(scores + step) - loss(scores - step)) / 0.04 for step in 0.02 * np.eye(4)]
    assert support.gradient(softmax(scores), actual)[0] == pytest.approx(slopes, abs=0.01)


def test_quantiles_of_weighted_values():
    support, weights = Support.of(np.array([[10.0, 0, 20]])), np.array([[0.5, 0.25, 0.25]])
    levels = np.array([0.1, 0.3125, 0.5, 0.9])
    assert support.quantiles(weights, levels)[0] == pytest.approx([0, 5, 10, 20])


def test_the_mixture_puts_a_workload_on_or_off_and_not_halfway():
    on = np.random.default_rng(0).random((30, 400)) < 0.25
    history = History.of(Fleet.of({"cpu": 8 * on}, step_s=3600), "cpu", Target((0.1, 0.6)))
    forecast = forecast_with(fitted("mixture", history, 24), history, 24)
    q10, q60, q90 = forecast.mean(axis=(0, 1))[history.target.positions((0.1, 0.6, 0.9))]
    assert q10 < 0.1 and q60 < 0.4 and q90 == pytest.approx(8, abs=0.4)


def test_a_group_gives_its_mean_to_members_and_fills_their_gaps():
    rng = np.random.default_rng(0)
    shared = np.repeat(rng.random(50) < 0.5, 6) * 1.0
    values = np.array([shared, 2 * shared, 4 * shared, rng.random(300)])
    values[0, -6:] = np.nan
    peers = Peers.of(history_of(values))
    assert peers.size.tolist() == [3, 3, 3, 1]
    assert peers.mean[0].tolist() == shared.tolist()


def test_training_counts_a_large_workload_more_than_a_small_one_but_not_by_its_size():
    features, _ = training_set(history_of([daily(100), 100 * daily(100)]), 24, 100)
    share, large = training_weights(features) * features.spread, features.scale > 10
    assert 1.5 < share[large].mean() / share[~large].mean() < 3


@pytest.mark.parametrize("name", FORECASTERS.names())
@pytest.mark.parametrize(("of", "expected"), [("peak", 3), ("mean", 2)])
def test_every_model_answers_for_days_and_other_levels(name, of, expected):
    target = Target((0.05, 0.999), 24, of)
    history = History.of(Fleet.of({"cpu": [daily(8 * 24 + 5)]}, step_s=3600), "cpu", target)
    forecast = forecast_with(fitted(name, history, 48), history, 48)
    assert forecast.shape == (1, 2, 6) and (np.diff(forecast) >= 0).all()
    assert forecast[0, :, 1] == pytest.approx(expected, abs=0.1)


@given(st.integers(0, 99), st.sampled_from([24, 168]), st.sampled_from(["peak", "mean"]))
def test_periods_are_the_peak_or_mean_of_their_known_hours(seed, period, of):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((2, 400)) < 0.3, np.nan, rng.random((2, 400)))
    history = History.of(
        Fleet.of({"cpu": values}, step_s=3600), "cpu", Target(period=period, of=of)
    )
    whole = values[:, : 400 // period * period].reshape(2, -1, period)
    expected = np.nanmax(whole, axis=2) if of == "peak" else np.nanmean(whole, axis=2)
    assert history.periods == pytest.approx(expected, abs=1e-5)


def test_means_are_of_the_mean_readings_and_peaks_of_the_highest():
    fleet = Fleet.of({"cpu": [[1, 3, np.nan, 5]], "cpu_max": [[2, 9, np.nan, 6]]}, step_s=1800)
    assert History.of(fleet, "cpu", Target(of="mean")).hourly.tolist() == [[2, 5]]
    assert History.of(fleet, "cpu").hourly.tolist() == [[9, 6]]


def test_thin_histories_are_marked_and_keep_their_reservation():
    values = np.ones((5, 100))
    values[1:3, :90] = values[3, 5:-5] = values[4] = np.nan
    history = history_of(values, cpu_request=[8, 8, None, 8, 8])
    assert basis(history).tolist() == ["history", "too new", "too new", "sparse", "no readings"]
    forecast = complete(np.full((5, 1, 4), np.nan), history)[:, 0]
    assert forecast.tolist() == [[1] * 4, [1, 1, 1, 8], [1, 1, 1, 2], [1, 1, 1, 8], [8] * 4]


@pytest.mark.parametrize(("highest", "expected"), [(4, 4), (5, 6)])
def test_the_request_is_a_ceiling_only_where_use_stops_at_it(highest, expected):
    values = np.ones((4, 100))
    values[:3, 0] = highest
    assert complete(np.full((4, 1, 4), 6.0), history_of(values, cpu_request=4))[3].max() == expected
