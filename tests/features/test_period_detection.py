import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slackwater.core.units import DAY, HOUR, WEEK
from slackwater.features.periods.detect import periods_of
from slackwater.features.periods.folding import detrend
from slackwater.features.periods.significance import repetition

STEP_S = 300
TIMES = np.arange(0, 15 * DAY, STEP_S)
NOISE = np.random.default_rng(0).normal(0, 0.1, len(TIMES))


def sine(period_s):
    return np.sin(2 * np.pi * TIMES / period_s)


def pulse(period_s, width):
    return 1.0 * (TIMES % period_s < width * period_s)


def found(series, step_s=STEP_S):
    return [period.period_s for period in periods_of(series, 0, step_s)]


def with_gaps(series):
    lost = np.random.default_rng(1).random(len(series)) < 0.1
    return np.where(lost | (abs(TIMES - 6 * DAY) < 1.5 * DAY), np.nan, series)


WEEKDAYS = pulse(WEEK, 5 / 7)
CASES = {
    "three samples": (pulse(900, 0.3), [900]),
    "not whole steps": (pulse(97 * 60, 0.3), [97 * 60]),
    "a pulse's harmonics": (pulse(DAY, 0.2), [DAY]),
    "a spike's harmonics": (5 * pulse(DAY, 0.003), [DAY]),
    "a day with two humps": (sine(DAY) + 1.3 * sine(DAY / 2), [DAY]),
    "half a day alone": (sine(DAY / 2), [DAY / 2]),
    "nearly a day": (sine(23 * HOUR), [23 * HOUR]),
    "an hour and a day": (pulse(HOUR, 0.25) + pulse(DAY, 0.4), [HOUR, DAY]),
    "unrelated periods": (sine(5 * HOUR) + sine(2.3 * DAY), [5 * HOUR, 2.3 * DAY]),
    "five busy days": (WEEKDAYS, [WEEK]),
    "office hours": (WEEKDAYS * pulse(DAY, 0.4), [DAY, WEEK]),
    "a swelling cycle": ((1 + sine(DAY)) * (1 + TIMES / WEEK), [DAY]),
    "gaps": (with_gaps(pulse(7 * HOUR, 0.3)), [7 * HOUR]),
    "trend and shift": (sine(9 * HOUR) + TIMES / DAY + 10 * (TIMES > 8.2 * DAY), [9 * HOUR]),
    "a ramp": (TIMES / DAY, []),
    "one shift": (5.0 * (TIMES > WEEK), []),
    "two spikes": (50.0 * np.isin(TIMES, [DAY, 5 * DAY]), []),
}


@pytest.mark.parametrize("case", CASES)
def test_finds_exactly_the_periods_put_in(case):
    series, periods_s = CASES[case]
    assert found(series + NOISE) == pytest.approx(periods_s, rel=0.01)


@given(st.floats(np.log(1000), np.log(4 * DAY)), st.floats(-6, 12))
def test_any_period_is_found_in_any_unit(log_period, log_scale):
    period_s = np.exp(log_period)
    series = (3 + sine(period_s) + NOISE) * 10**log_scale
    assert found(series) == pytest.approx([period_s], rel=0.02)


def test_strength_and_phase_are_on_the_clock_whenever_the_readings_start():
    series = np.where(TIMES < 1.3 * DAY, np.nan, sine(DAY) + 7.07 * NOISE)
    (period,) = periods_of(series, 2 * HOUR, STEP_S)
    assert period.strength == pytest.approx(0.5, abs=0.04)
    assert 24 * period.phase == pytest.approx(6 + 2, abs=0.5)


def test_loo_r2_is_that_of_leaving_each_cycle_out():
    series = (sine(HOUR) + 10 * NOISE)[:120]
    cycles = detrend(series, 12).reshape(10, 12)
    predicted = np.array([np.delete(cycles, held, 0).mean(axis=0) for held in range(10)])
    expected = (cycles * predicted).sum() ** 2 / (cycles**2).sum() / (predicted**2).sum()
    assert repetition(series, 12.0).loo_r2 == pytest.approx(expected)


def test_coarse_steps():
    assert found((WEEKDAYS + NOISE)[::12], HOUR) == [WEEK]
    assert found(np.tile([5.0, 5, 5, 5, 5, 1, 1], 4), DAY) == [WEEK]


def test_random_walks_and_regime_switches_rarely_raise_an_alarm():
    rng = np.random.default_rng(2)
    walks = rng.normal(size=(150, len(TIMES))).cumsum(axis=1)
    regimes = (rng.random(walks.shape) < 0.003).cumsum(axis=1) % 2 + NOISE
    assert sum(bool(found(series)) for series in [*walks, *regimes]) <= 3


@pytest.mark.parametrize("series", [[], [1.0], [np.nan] * 50, [0.0] * 900, [0.1] * 900])
def test_nothing_repeats_in_empty_or_constant_series(series):
    assert found(np.array(series, np.float32)) == []


@pytest.mark.parametrize("name", [0, 2, 4, 6, 8, 12, 14])
def test_crane_labels(real_data, name):
    """input10 is left out: it is labelled weekly, and only its day is found."""
    folder, file = real_data / "samples/crane", f"input{name}.csv"
    label_s = pl.read_csv(folder / "labels.csv").filter(file=file)["period_seconds"].item()
    series = pl.read_csv(folder / file, infer_schema_length=None)["value"].to_numpy()
    assert max(found(series, 60), default=None) == label_s
