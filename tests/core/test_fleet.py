import tracemalloc

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slackwater.core.aggregates import highest, mean_use, total_size, total_use
from slackwater.core.fleet import Fleet, fleet_from_readings
from slackwater.core.silence import Silence
from slackwater.core.units import DAY, HOUR


def patchy(seed):
    """Long and short stretches, so that both ways of copying them are taken."""
    random = np.random.default_rng(seed)
    cpu = random.uniform(0, 4, (6, 400)).astype(np.float32)
    flips = random.random(cpu.shape) < np.array([0, 0.002, 0.01, 0.1, 0.5, 0.9])[:, None]
    return np.where(flips.cumsum(axis=1) % 2, np.nan, cpu)


@given(st.integers(0, 999), st.integers(0, 399), st.integers(1, 400), st.permutations(range(6)))
def test_any_part_of_a_fleet_agrees_with_the_same_part_of_its_array(seed, first, length, order):
    cpu, rows = patchy(seed), np.array(order[:4])
    part = Fleet.of({"cpu": cpu}).take(rows).window(first, first + length)
    expected = cpu[rows, first : first + length]
    np.testing.assert_array_equal(part["cpu"], expected)
    np.testing.assert_array_equal(highest(part, "cpu"), np.fmax.reduce(expected, axis=1))
    assert total_use(part, "cpu")[0] == pytest.approx(np.nansum(expected, axis=0), abs=1e-4)
    assert total_size(part).tolist() == np.isfinite(expected).sum(axis=0).tolist()
    used = mean_use(part, "cpu") * part.steps_read()
    assert used == pytest.approx(np.nansum(expected, axis=1), rel=1e-4)


@given(st.integers(0, 999))
def test_filling_changes_no_reading_and_its_totals_are_those_of_its_array(seed):
    cpu = patchy(seed)
    filled = Silence.of(Fleet.of({"cpu": cpu}, step_s=900)).filled
    np.testing.assert_array_equal(filled["cpu"][~np.isnan(cpu)], cpu[~np.isnan(cpu)])
    assert total_use(filled, "cpu")[0] == pytest.approx(np.nansum(filled["cpu"], axis=0), abs=1e-4)


def readings(names, seconds, **columns):
    time = pl.from_epoch(pl.Series(seconds)).dt.replace_time_zone("UTC")
    return pl.DataFrame({"workload": names, "time": time, **columns})


def test_memory_follows_the_readings():
    count = 100_000  # as workloads x steps, they would take 3.5 GB
    names = [f"job{number:06}" for number in range(count)]
    frame = readings(names, np.arange(count) % 8640 * 300, cpu=2.0)
    tracemalloc.start()
    fleet = Silence.of(fleet_from_readings([frame], names, 0, 30 * DAY, 300)).filled
    total = total_use(fleet, "cpu").sum()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 2 * count and peak < 1000 * count


def test_a_reading_counts_for_the_time_that_it_covers():
    frame = readings(["a", "a", "b"], [0, HOUR, 0], cpu=[4.0, 4, 2], covered_s=[1800, None, 900])
    frame = pl.concat([frame, readings(["c"] * 2, [0, HOUR], cpu=0.0)], how="diagonal")
    fleet = fleet_from_readings([frame], ["a", "b", "c"], 0, 2 * HOUR, HOUR)
    assert total_use(fleet, "cpu").tolist() == [[2.5, 4]]
    assert total_size(fleet, np.array([8, 16, 0])).tolist() == [8, 8]


def test_a_trace_that_ends_within_a_step_has_no_dip_there():
    covered = {"covered_s": [None, 1800, None, 900]}
    frame = readings(["a", "a", "b", "b"], [0, HOUR] * 2, cpu=4.0, **covered)
    fleet = fleet_from_readings([frame], ["a", "b"], 0, 2 * HOUR, HOUR)
    assert total_use(fleet, "cpu").tolist() == [[8, 6]]  # b stopped halfway through what was seen
