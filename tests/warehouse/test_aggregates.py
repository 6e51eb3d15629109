from itertools import count

import numpy as np
import polars as pl
import pytest

import slackwater
from slackwater.core.aggregates import total_use
from slackwater.core.silence import Silence
from slackwater.warehouse.aggregates import aggregate
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace

START_S = 1_704_067_200


@pytest.fixture
def stored(tmp_path):
    """Stores columns that broadcast to workloads x steps. NaN in `cpu` leaves the row out."""
    numbers = count()

    def stored(step_s=300, **columns):
        shape = np.shape(columns["cpu"])
        rows, steps = np.indices(shape).reshape(2, -1)
        flat = {k: np.broadcast_to(np.array(v, float), shape).ravel() for k, v in columns.items()}
        names = pl.select(pl.format("it's {}", pl.Series(rows))).to_series()
        frame = pl.DataFrame({"workload": names, "time": START_S + step_s * steps, **flat})
        home = tmp_path / f"it's {{r}} <<[{next(numbers)}]>>"
        slackwater.ingest(frame.fill_nan(None).drop_nulls("cpu"), home=home, trace="t")
        return Trace.open(Home(home))

    return stored


def profiles(trace):
    return aggregate(trace, trace.fleet(()))[0]


def load(trace, resource="cpu"):
    return aggregate(trace, trace.fleet(()))[1].filter(resource=resource)


def test_a_profile_agrees_with_numpy_despite_gaps(stored):
    rng = np.random.default_rng(0)
    cpu = rng.gamma(2, 0.5, (1, 2000))
    memory = (3 * cpu + rng.normal(0, 1, cpu.shape) + 10) * 1e9
    cpu[0, 100:300] = np.nan
    row = profiles(stored(cpu=cpu, memory=memory, cpu_request=8)).row(0, named=True)
    known = ~np.isnan(cpu)
    values = cpu[known]
    assert row["coverage"] == 0.9
    assert row["p95"] == pytest.approx(np.quantile(values, 0.95))
    assert row["peak_to_mean"] == pytest.approx(values.max() / values.mean())
    assert row["slack"] == pytest.approx(1 - np.quantile(values, 0.95) / 8)
    assert row["idle_share"] == pytest.approx((values <= 0.16).mean())
    assert row["cpu_memory_correlation"] == pytest.approx(np.corrcoef(values, memory[known])[0, 1])


def test_the_trend_ignores_a_daily_cycle_and_one_wild_day(stored):
    days = np.arange(10 * 288) / 288
    cpu = 2 + 0.1 * days + np.sin(2 * np.pi * days) + 50 * (days >= 9)
    assert profiles(stored(cpu=cpu[None]))["trend_per_day"][0] == pytest.approx(0.1, rel=0.01)


def test_constant_and_silent_workloads(stored):
    rows = profiles(stored(cpu=[[0.0] * 20, [2.0] * 20, [np.nan] * 20]))
    assert rows["idle_share"].to_list() == [1, 0]
    assert rows["burstiness"][1] == -1


def test_the_fleet_peaks_on_its_total_and_counts_only_present_requests(stored):
    hour = load(stored(cpu=[[3, 1] * 6, [np.nan] * 6 + [1, 3] * 3], cpu_request=4))
    assert hour["peak", "mean", "requested", "workloads"].rows() == [(4, 3, 6, 1.5)]


def test_a_request_holds_until_the_next_is_stated(stored):
    trace = stored(cpu=[[1] * 12], cpu_request=[np.nan] * 3 + [4] + [np.nan] * 5 + [8] * 3)
    assert load(trace)["requested"].to_list() == [(6 * 4 + 3 * 8) / 12]


def test_a_reading_counts_for_the_time_that_it_covers(stored):
    trace = stored(cpu=[[2] * 12, [np.nan] * 11 + [6]], covered_s=[[300], [100]], cpu_request=9)
    assert load(trace)["peak", "mean", "requested"].row(0) == pytest.approx((4, 2 + 2 / 12, 9.25))


def test_a_slow_sample_counts_until_the_next(stored):
    slow = np.where(np.arange(48) % 12, np.nan, np.arange(48) // 12 + 1)
    hours = load(stored(cpu=[[1] * 48, [1] * 48, slow], cpu_request=5))
    assert hours["mean", "requested", "workloads"].rows() == [(m, 15, 3) for m in (3, 4, 5, 6)]


def test_a_resource_counts_only_the_workloads_that_read_it(stored):
    trace = stored(cpu=[[1] * 12] * 2, gpu=[[0.5], [np.nan]], gpu_request=[[2], [1]])
    assert load(trace, "gpu")["mean", "requested", "workloads"].rows() == [(0.5, 2, 1)]
    assert profiles(trace)["resource"].to_list() == ["cpu", "gpu", "cpu"]


def test_stray_rows_after_the_end_are_left_out(stored):
    cpu = np.full((20, 2000), np.nan)
    cpu[:, :288], cpu[0, -1] = 1, 50
    trace = stored(cpu=cpu)
    assert (len(load(trace)), profiles(trace)["peak"].max()) == (24, 1)


def test_a_small_outage_across_shards_is_filled_as_in_every_other_answer(stored):
    cpu = np.random.default_rng(0).uniform(1, 2, (1100, 5 * 24))
    cpu[[1, 4, 20], 50:80] = np.nan
    trace = stored(3600, cpu=cpu, cpu_request=np.where(np.arange(5 * 24) < 40, 2, 3))
    assert trace.stored.shards == 8
    hours = load(trace)
    assert set(hours["workloads"]) == {1100}
    assert hours["requested"].to_list() == [2200] * 40 + [3300] * 80
    expected = total_use(Silence.of(trace.fleet()).filled, "cpu")[0]
    assert hours["mean"].to_list() == pytest.approx(expected)
