import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slackwater.core.units import DAY, HOUR, WEEK
from slackwater.features.periods.families import FITS, Cycles
from slackwater.features.periods.fit import fit_shapes
from slackwater.features.periods.interactive import workload_classes
from slackwater.features.periods.shapes import Shapes, Wave

STEP_S, START_S = 300, 1_700_000_100
PAST = START_S + np.arange(0, 21 * DAY, STEP_S)
FUTURE = PAST[-1] + STEP_S + np.arange(0, WEEK, STEP_S)


def truth(times):
    jagged = np.random.default_rng(0).uniform(1, 5, 288)
    return np.array(
        [
            np.where((times - 20 * HOUR) % DAY < 8 * HOUR, 6.0, 1.0),
            3 + 2 * np.sin(2 * np.pi * times / 5820),
            jagged[times % DAY // STEP_S],
            1 + 3.0 * (times % WEEK < 5 * DAY) * (times % DAY < 9 * HOUR),
            np.full(len(times), 2.0),
        ]
    )


@pytest.fixture(scope="module")
def usage():
    return truth(PAST) + np.random.default_rng(1).normal(0, 0.2, (5, len(PAST)))


@pytest.fixture(scope="module")
def shapes(usage):
    return fit_shapes(usage, START_S, STEP_S)


def test_each_workload_gets_the_family_that_suits_it(shapes):
    assert shapes.to_frame()["shape"].to_list() == [
        *("pulse", "harmonics", "seasonal", "seasonal", "flat")
    ]
    assert (shapes.error[:4] < shapes.flat_error[:4] / 3).all()


def test_a_pulse_across_midnight_is_recovered(shapes):
    low, high, start, width = shapes.waves[0][0].parameters
    assert shapes.level[0] + np.array([low, high]) == pytest.approx([1, 6], abs=0.05)
    assert (24 * start, 24 * width) == pytest.approx((20, 8))


def test_shapes_predict_the_next_week(shapes):
    assert np.abs(shapes.at(FUTURE) - truth(FUTURE))[:4].mean(axis=1).max() < 0.08


def test_a_flat_shape_is_its_p95(shapes, usage):
    assert shapes.at(FUTURE)[4] == pytest.approx(np.quantile(usage[4], 0.95))


def test_quantiles_cover_their_share(shapes, usage):
    covered = (usage <= shapes.quantile_at(PAST, 0.9)).mean(axis=1)
    assert covered == pytest.approx(0.9, abs=0.005)


def test_shapes_survive_a_file(shapes, tmp_path):
    shapes.to_frame().write_parquet(tmp_path / "shapes.parquet")
    again = Shapes.from_frame(pl.read_parquet(tmp_path / "shapes.parquet").reverse())
    np.testing.assert_array_equal(again.at(FUTURE)[::-1], shapes.at(FUTURE))


def test_a_shape_does_not_depend_on_the_other_workloads(shapes, usage):
    alone = fit_shapes(usage[2:3], START_S, STEP_S)
    np.testing.assert_allclose(alone.at(FUTURE)[0], shapes.at(FUTURE)[2], rtol=1e-5)


def test_the_level_follows_a_shift(usage):
    shifted = fit_shapes(usage[:1] + 4 * (PAST > START_S + WEEK), START_S, STEP_S)
    assert np.abs(shifted.at(FUTURE)[0] - truth(FUTURE)[0] - 4).mean() < 0.1


def test_a_cycle_that_has_stopped_is_not_kept(usage):
    stopped = np.where(PAST < START_S + 13 * DAY, usage[0], usage[4])
    assert not fit_shapes(stopped[None], START_S, STEP_S).periodic.any()


def test_the_error_is_from_cycles_that_the_fit_did_not_see(usage):
    raised = usage[:1] + 1.0 * (PAST >= START_S + 16 * DAY)
    error = fit_shapes(raised, START_S, STEP_S).error[0]
    assert error == pytest.approx(1 / raised[0, -5 * 288 :].mean(), rel=0.02)


@pytest.mark.parametrize("family", FITS)
@pytest.mark.parametrize("period_s", [900, 5820.5, DAY, WEEK])
def test_every_family_follows_a_square_wave_through_gaps(family, period_s):
    wave = np.where((PAST + STEP_S / 2) % period_s < period_s / 3, 2 / 3, -1 / 3)
    gappy = np.where(np.arange(len(PAST)) % 1000 < 100, np.nan, wave + 7)
    (parameters,) = FITS[family](Cycles(period_s, START_S, STEP_S, len(PAST)), gappy[None])
    assert np.abs(Wave(family, period_s, parameters).at(PAST + STEP_S / 2) - wave).mean() < 0.08


@settings(max_examples=150)
@given(st.integers(0, 400), st.sampled_from([15, 300, 2700, HOUR, DAY]), st.integers(0, 999))
def test_awkward_series_give_sound_shapes(steps, step_s, seed):
    rng = np.random.default_rng(seed)
    usage = (np.arange(steps) % rng.uniform(2, 40) < 2) + rng.random((2, steps)) * (seed % 3) / 9
    usage[1, rng.random(steps) < rng.choice([0.3, 0.9, 1])] = np.nan
    curves = fit_shapes(usage, 0, step_s).at(np.arange(50) * step_s)
    read = ~np.isnan(usage).all(axis=1)
    assert (curves[read] >= 0).all() and np.isnan(curves[~read]).all()


def test_only_a_daily_cycle_is_interactive(usage):
    six_hourly = usage[4] + (PAST % (6 * HOUR) < 2 * HOUR)
    young = np.where(PAST < START_S + 2.9 * DAY, usage[0], np.nan)
    classes = workload_classes(np.array([*usage[[0, 3, 1, 4]], six_hourly, young]), STEP_S)
    assert classes.tolist() == ["interactive"] * 2 + ["delay-insensitive"] * 3 + [None]
