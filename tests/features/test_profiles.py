import numpy as np
import pytest

from slackwater.core.fleet import Fleet
from slackwater.features.fleet_load import hourly_load, step_totals
from slackwater.features.profiles import profile


def test_a_profile_agrees_with_numpy_despite_gaps():
    rng = np.random.default_rng(0)
    cpu = rng.gamma(2, 0.5, (1, 2000))
    memory = 3 * cpu + rng.normal(0, 1, cpu.shape) + 10
    cpu[0, 100:300] = np.nan
    row = profile(Fleet.of({"cpu": cpu, "memory": memory}, cpu_request=8)).row(0, named=True)
    known = ~np.isnan(cpu)
    values = cpu[known]
    assert row["coverage"] == 0.9
    assert row["p95"] == pytest.approx(np.quantile(values, 0.95))
    assert row["peak_to_mean"] == pytest.approx(values.max() / values.mean())
    assert row["slack"] == pytest.approx(1 - np.quantile(values, 0.95) / 8)
    assert row["idle_share"] == pytest.approx((values <= 0.16).mean())
    assert row["cpu_memory_correlation"] == pytest.approx(np.corrcoef(values, memory[known])[0, 1])


def test_the_trend_ignores_a_daily_cycle_and_one_wild_day():
    days = np.arange(10 * 288) / 288
    cpu = 2 + 0.1 * days + np.sin(2 * np.pi * days) + 50 * (days >= 9)
    assert profile(Fleet.of({"cpu": cpu[None]}))["trend_per_day"][0] == pytest.approx(0.1, rel=0.01)


def test_constant_and_silent_workloads():
    rows = profile(Fleet.of({"cpu": [[0.0] * 20, [2.0] * 20, [np.nan] * 20]}))
    assert rows["idle_share"].to_list() == [1, 0]
    assert rows["burstiness"][1] == -1


def test_the_fleet_peaks_on_its_total_and_counts_only_present_requests():
    fleet = Fleet.of({"cpu": [[3, 1] * 6, [np.nan] * 6 + [1, 3] * 3]}, cpu_request=4)
    hour = hourly_load(step_totals(fleet)).row(0, named=True)
    assert (hour["peak"], hour["mean"], hour["requested"]) == (4, 3, 6)
