"""What every registered forecaster promises, and what is particular to some."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slackwater.core.backtest.metrics.quantiles import pinball
from slackwater.core.fleet import Fleet
from slackwater.predictors.forecast.analogues import analogues
from slackwater.predictors.forecast.base import FORECASTERS
from slackwater.predictors.forecast.fallback import basis, complete, forecast_with
from slackwater.predictors.forecast.features import build_features, training_set
from slackwater.predictors.forecast.gating_network import GatingNetwork
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.quantiles import LEVELS, quantiles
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
    alone = forecast_with(model, history.take([0]), 30)
    assert alone[0] == pytest.approx(forecast[0], rel=1e-4)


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
    values[:, 190 * 12] = 5
    changed = values.copy()
    changed[:, 180 * 12 :] = np.nan
    windows = Windows(np.arange(2), np.array([180, 180]), np.tile(np.arange(20), (2, 1)))
    one, other = (
        build_features((history_of(v, 300, cpu_request=cores), windows)) for v in (values, changed)
    )
    assert np.array_equal(one.base_forecasts, other.base_forecasts) and np.array_equal(
        one.X, other.X
    )


def test_training_never_starts_in_the_middle_of_a_daily_reading():
    history = history_of([np.arange(10)], step_s=86400)
    assert set(Windows.sample(history, 48, 100).origins % 24) == {0}


def test_the_gates_gradient_matches_finite_differences():
    features, actual = training_set(history_of([daily(100)]), 24, 20)
    gate = GatingNetwork.train(features, actual, LEVELS)
    gate = replace(gate, layers=[layer.astype(float) for layer in gate.layers])
    X = gate._standardise(features.X)
    gradients = gate._gradients(X, features.base_forecasts, actual, np.ones(len(actual)))
    for layer, gradient in zip(gate.layers, gradients, strict=True):
        steepest = np.abs(gradient).argmax()
        before = pinball(actual, gate(features), LEVELS).mean()
        layer.flat[steepest] += 1e-6
        after = pinball(actual, gate(features), LEVELS).mean()
        assert (after - before) / 1e-6 == pytest.approx(gradient.flat[steepest], rel=0.01)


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
