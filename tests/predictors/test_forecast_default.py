"""The default's backtest, choice and calibration, and the forecasts of totals."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
import polars as pl
import pytest

from slackwater.core.fleet import Fleet, fleet_from_readings
from slackwater.core.settings.forecast import ForecastSettings
from slackwater.predictors.forecast import frames
from slackwater.predictors.forecast.backtest import ForecastFold
from slackwater.predictors.forecast.ensemble import choose
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.quantiles import LEVELS
from slackwater.predictors.forecast.run import forecast_fleet
from slackwater.predictors.forecast.target import Target
from slackwater.predictors.forecast.totals import forecast_totals, totals
from slackwater.reports.text.forecast import figure, loss_ratio, verdict


def uniform_folds(series=100, **models):
    """Peaks are uniform on 0..1, and each model always gives the same quantiles."""
    rng = np.random.default_rng(0)
    past = History(np.ones((series, 100), np.float32), 1, 0, np.full(series, np.nan))
    forecasts = {
        name.replace("_", "-"): np.broadcast_to(values, (series, 24, 4))
        for name, values in models.items()
    }
    return [
        ForecastFold(np.arange(series), past, rng.random((series, 24)), forecasts) for _ in range(4)
    ]


def test_the_better_model_is_chosen():
    ensemble, _ = choose(uniform_folds(good=LEVELS, by_hour=LEVELS + 1), ["good", "by-hour"])
    assert ensemble.weights == {"good": 1}


def test_models_that_err_in_opposite_ways_are_blended():
    folds = uniform_folds(low=LEVELS - 0.2, by_hour=LEVELS + 0.8)
    assert choose(folds, ["low", "by-hour"])[0].weights == {"low": 0.8, "by-hour": 0.2}


def test_the_rule_is_used_where_it_wins():
    ensemble, _ = choose(uniform_folds(bad=LEVELS + 1, by_hour=LEVELS), ["bad", "by-hour"])
    assert ensemble.weights == {"by-hour": 1}


def test_a_single_series_is_shrunk_to_the_mean_of_models_that_are_close():
    folds = uniform_folds(1, good=LEVELS, fair=LEVELS + 0.1, by_hour=LEVELS + 1)
    weights = choose(folds, ["good", "fair", "by-hour"])[0].weights
    assert weights == pytest.approx({"good": 0.55, "fair": 0.45}, abs=0.05)


def test_calibration_restores_coverage_on_later_folds():
    _, folds = choose(uniform_folds(by_hour=LEVELS - 0.05), ["by-hour"])
    first, last = (
        (fold.actual[..., None] <= fold.forecasts["auto"]).mean(axis=(0, 1))
        for fold in (folds[0], folds[-1])
    )
    assert first == pytest.approx(LEVELS - 0.05, abs=0.02)
    assert last == pytest.approx(LEVELS, abs=0.02)


def test_a_narrow_model_is_widened_enough_on_one_series_whose_misses_come_in_runs():
    rng, above = np.random.default_rng(0), []
    normal, folds = NormalDist(9), uniform_folds(1, by_hour=9 + np.array([0, 0.9, 1.15, 1.6]))
    for _ in range(100):
        noise = np.convolve(rng.normal(size=4 * 24 + 11), np.ones(12) / 12**0.5, "valid")
        days = 9 + noise.reshape(4, 1, 24)
        seen = [replace(fold, actual=day) for fold, day in zip(folds, days, strict=True)]
        forecast = choose(seen, ["by-hour"])[0].apply(folds[0].forecasts, folds[0].past)
        above.append(1 - normal.cdf(forecast[0, 0, 1]))
    assert 0.05 < np.mean(above) < 0.105  # of q90


def test_changing_the_last_day_changes_no_backtest_forecast():
    values = np.random.default_rng(0).random((4, 7 * 24))
    changed = values.copy()
    changed[:, -24:] *= 50
    one, other = (
        forecast_fleet(Fleet.of({"cpu": v}, step_s=3600), "cpu", 24) for v in (values, changed)
    )
    assert len(one.folds) == 3
    for fold, same in zip(one.folds, other.folds, strict=True):
        assert np.array_equal(fold.forecasts["auto"], same.forecasts["auto"])
    assert not np.array_equal(one.values, other.values)


@pytest.mark.parametrize(
    ("steps", "step_s"), [(1, 300), (30, 300), (73, 3600), (2, 86400), (12, 86400), (70, 5400)]
)
def test_short_and_coarse_histories_get_four_weeks(steps, step_s):
    values = 1 + np.random.default_rng(0).random((2, steps))
    forecast = forecast_fleet(Fleet.of({"cpu": values}, step_s=step_s), "cpu", 672)
    assert forecast.values.shape == (2, 672, 4)
    assert ((forecast.values[..., 0] > 0.5) & (forecast.values[..., 0] < 2.5)).all()
    scores = frames.score_frame(forecast, "forecast")
    assert "untested" in verdict(scores, ForecastSettings(horizon="4w")).lower()


def test_growth_is_carried_into_next_week():
    rng = np.random.default_rng(0)
    growth = rng.uniform(0.5, 1.5, (20, 1)) * (1 + np.arange(28 * 24) / 168)
    values = growth + rng.normal(0, 0.02, growth.shape)
    fleet = Fleet.of({"memory": values[:, :-168]}, step_s=3600)
    forecast = forecast_fleet(fleet, "memory", 168)
    assert forecast.values[:, -24:, 0].mean() == pytest.approx(values[:, -24:].mean(), rel=0.05)


def test_misses_show_one_of_the_workloads_that_jumped_together():
    values = 1 + 0.1 * np.random.default_rng(0).random((6, 5 * 24))
    values[:3, -5:] = [[20], [30], [10]]
    fleet = Fleet.of({"cpu": values}, step_s=3600, cpu_request=32)
    misses = frames.miss_frame(forecast_fleet(fleet, "cpu", 24, "by-hour"))
    assert misses.filter(pl.col("actual") > 5)["workload"].unique().to_list() == ["w00001"]
    assert misses.filter(rank=1)["q50"].count() == 24


def test_a_tenant_with_nothing_running_uses_nothing_unless_the_whole_fleet_is_unread():
    gap = np.nan
    values = [[1, gap, gap, gap], [2, 2, gap, gap], [4, 4, gap, 4], [gap, 1, gap, 1]]
    summed = totals(Fleet.of({"cpu": values}, tenant=["a", "a", None, "b"]), "cpu")
    assert summed.names.tolist() == ["", "a", "b"]
    np.testing.assert_equal(summed["cpu"], [[7, 7, gap, 5], [3, 2, gap, 0], [gap, 1, gap, 1]])


def test_a_tenant_is_forecast_the_jobs_that_it_has_yet_to_start():
    values = np.full((11, 10 * 24), np.nan)
    values[10] = 1
    for day in range(10):
        values[day, 24 * day + 9 : 24 * day + 12] = 6
    series = totals(Fleet.of({"cpu": values}, step_s=3600, tenant=["batch"] * 10 + ["web"]), "cpu")
    tenants = forecast_totals(series, "cpu", ForecastSettings(total_candidates=()))["large tenants"]
    assert tenants.names[0] == "batch"
    assert tenants.values[0, :, 0] == pytest.approx([0] * 9 + [6] * 3 + [0] * 12, abs=0.3)


def test_a_days_peak_is_not_the_highest_of_its_hours_quantiles():
    values = np.random.default_rng(0).exponential(size=(60, 25 * 24))
    fleet = Fleet.of({"cpu": values}, step_s=3600)
    q50, q90 = forecast_fleet(fleet, "cpu", 24, target=Target(period=24)).values[:, 0, :2].T
    assert np.mean((1 - np.exp(-q50)) ** 24) == pytest.approx(0.5, abs=0.06)
    assert np.mean((1 - np.exp(-q90)) ** 24) == pytest.approx(0.9, abs=0.04)


def test_three_days_are_untested_but_not_too_narrow():
    values = np.random.default_rng(0).random((20, 3 * 24))
    forecast = forecast_fleet(Fleet.of({"cpu": values}, step_s=3600), "cpu", 24)
    assert not forecast.folds
    assert np.minimum(forecast.values[..., 2], 1).mean() > 0.88  # by-hour's q95 covers 73%


def test_a_workload_younger_than_a_week_keeps_its_level_and_an_idle_one_stays_idle():
    values = 1 + np.random.default_rng(0).random((3, 25 * 24))
    values[1, : -4 * 24], values[2] = np.nan, 0
    fleet = Fleet.of({"cpu": values}, step_s=3600)
    week = forecast_fleet(fleet, "cpu", 168, "mixture", target=Target(period=168, of="mean"))
    assert week.basis.tolist() == ["history", "too new", "history"]
    assert week.values[:2, 0, 0] == pytest.approx(1.5, abs=0.05)
    assert week.values[2].max() == 0


def test_a_rule_that_is_ahead_by_chance_does_not_take_over():
    folds = uniform_folds(model=LEVELS, by_hour=LEVELS + 0.1)
    folds = [
        replace(f, actual=f.actual + lift)
        for f, lift in zip(folds, [0, 0.3, -0.2, 0.2], strict=True)
    ]
    assert choose(folds, ["model", "by-hour"])[0].weights == {"model": 0.8, "by-hour": 0.2}


def test_a_total_is_below_the_sum_of_its_members_quantiles():
    bursts = np.random.default_rng(0).random((60, 8 * 24)) < 0.2
    fleet = Fleet.of({"cpu": bursts}, step_s=3600, tenant=["fleet"] * 40 + ["b"] * 20)
    settings = ForecastSettings(candidates=("by-hour",), total_candidates=(), large_tenants=1)
    groups = forecast_totals(totals(fleet, "cpu"), "cpu", settings)
    assert {group: f.names.tolist() for group, f in groups.items()} == {
        "fleet": [""],
        "large tenants": ["fleet"],
        "other tenants": ["b"],
    }
    members = forecast_fleet(fleet, "cpu", 24, "by-hour").values[..., 2].sum(axis=0)
    assert 14 < groups["fleet"].values[0, :, 2].mean() < 22 and members.mean() > 40


def test_the_default_beats_the_rule_on_azure(real_data):
    readings = pl.read_parquet(real_data / "fleets/azure.parquet").cast({"workload": pl.String})
    names = readings["workload"].unique().sort().to_list()[::3]
    readings = readings.filter(pl.col("workload").is_in(names)).sort("workload", "time")
    start_s = readings["time"].dt.epoch("s").min()
    fleet = fleet_from_readings([readings], names, start_s, start_s + 21 * 86400, 300)
    scores = frames.score_frame(forecast_fleet(fleet, "cpu", 24), "forecast")
    assert loss_ratio(scores, "auto") < 0.85
    assert 0.93 < figure(scores, "auto", "coverage_q95") < 0.97
