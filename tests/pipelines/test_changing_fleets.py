"""Every answer on traces whose workloads come, go and fall silent."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import slackwater
from slackwater.core.errors import NotApplicable
from slackwater.core.units import GIB

START, HOUR = datetime(2025, 3, 3, tzinfo=UTC), timedelta(hours=1)
QUICK = {"forecast": {"model": "by-hour", "folds": 1}}


def readings(name, quarters, cpu=2.0):
    times = [START + quarter * HOUR / 4 for quarter in quarters]
    return pl.DataFrame({"workload": name, "time": times, "cpu": cpu, "cpu_request": 4.0})


@pytest.fixture
def patchy(home_of):
    """Twelve services, of which three are lost and one is hourly, a nightly job, and a retiree."""
    end = 10 * 96
    frames = [readings(f"web{n}", range(end)) for n in range(8)]
    frames += [readings(f"lost{n}", range(end - 12)) for n in range(3)]
    frames += [readings("hourly", range(0, end, 4)), readings("old", range(96))]
    frames += [readings("nightly", [q for q in range(end) if 4 <= q % 96 < 16], 3.0)]
    return home_of(pl.concat(frames))


def test_every_answer_tells_silence_from_an_end(patchy):
    silent = "1 between runs, 1 between slow samples and 3 lost by the collector"
    plan, advice = slackwater.plan(home=patchy, host="cpu=8"), slackwater.rightsize(home=patchy)
    for said in (str(plan), advice.summary):
        assert silent in said and "have ended: 1 workload" in said
    known = set(plan.placement["workload"])
    assert len(known) == 13 and "old" not in known and plan.summary["hosts"] == 4
    assert set(advice.advice["workload"]) == known
    assert set(slackwater.forecast(home=patchy, settings=QUICK)["workload"]) == known
    states = slackwater.sql("select workload, state, cadence_s from profiles", home=patchy)
    assert states.filter(workload="hourly").row(0) == ("hourly", "sampled slowly", 3600)


def test_totals_count_what_was_lost_or_sampled_slowly(patchy):
    last = slackwater.sql("select mean from fleet_load order by time desc limit 1", home=patchy)
    total = slackwater.forecast(by="fleet", home=patchy, settings=QUICK)["q50"]
    assert last.item() == 24 and (total.min(), total.max()) == (24, 27)


@pytest.mark.parametrize("late", [range(480, 490), [480 + 20 * 96]], ids=["export", "stray row"])
def test_a_few_late_readings_do_not_move_the_end(home_of, late):
    frames = [readings(f"web{n}", range(480)) for n in range(12)] + [readings("web0", late)]
    home = home_of(pl.concat(frames))
    forecast = slackwater.forecast(home=home, settings=QUICK)
    assert forecast["time"].min() == START + 120 * HOUR and forecast["workload"].n_unique() == 12
    assert "The last readings of 1 workload" in str(slackwater.plan(home=home))


def job_log(days=12, **columns):
    """Ten jobs start every four hours, and each runs for two."""
    starts = [START + 4 * n * HOUR for n in range(6 * days) for _ in range(10)]
    names = [f"job{n}" for n in range(len(starts))]
    jobs = pl.DataFrame({"workload": names, "submitted": starts, "started": starts})
    return jobs.with_columns(ended=pl.col("started") + 2 * HOUR, **columns)


@pytest.mark.parametrize(
    ("columns", "host", "hosts"),
    [
        ({"cpu_request": 8.0}, "cpu=32", 3),
        ({"cpu_request": 8.0, "cpu_mean": 2.0}, "cpu=32", 1),
        ({"cpu_request": 80.0}, "cpu=32", 27),  # 800 cores and 7%
        ({"cpu_request": 64.0, "nodes": 2}, "cpu=32", 22),
        ({"cpu_request": 1.0, "memory_request": 30.0 * GIB}, "cpu=32,memory=64Gi", 6),
        ({"cpu_request": 1.0, "gpu_request": 2.0}, "cpu=32,gpu=8", 3),
    ],
    ids=["by request", "by mean", "wide", "on two nodes", "memory", "gpus"],
)
def test_a_job_log_alone_is_planned_by_what_runs(home_of, columns, host, hosts):
    plan = slackwater.plan(home=home_of(job_log(**columns)), host=host).summary
    assert plan["hosts"] == pytest.approx(hosts, abs=hosts // 20)
    assert (plan["overload"], plan["turned_away"], plan["demand_left_out"]) == (0, 0, 0)


def test_an_inventory_of_vms_is_packed_and_what_cannot_count_is_named(home_of):
    vms = pl.DataFrame({"workload": list("abcdefg"), "submitted": START})
    vms = vms.with_columns(cpu_request=pl.Series([6.0, 2, 5, 3, 4, 4, None]))
    plan = slackwater.plan(home=home_of(vms), host="cpu=8")
    assert plan.summary["hosts"] == 3 and len(plan.placement) == 6
    assert "they have no size: 1 workload" in str(plan)
    with pytest.raises(NotApplicable, match="cpu_mean or a request"):
        slackwater.plan(home=home_of(vms.drop("cpu_request")))


def test_jobs_without_readings_count_beside_services(home_of):
    services = pl.concat(readings(f"web{n}", range(12 * 96), 4.0) for n in range(8))
    plan = slackwater.plan(home=home_of(services, job_log(cpu_request=8.0)), host="cpu=32")
    assert plan.summary["hosts"] == 4 and "for lack of readings: 720 workloads" in str(plan)


def test_no_arrivals_is_an_option_of_the_command(cli, home_of):
    home = home_of(job_log(cpu_request=8.0))
    assert "for arrivals and growth" not in cli("plan", "--home", home, "--no-arrivals").out
    assert "Have 3 hosts" in cli("plan", "--home", home, "--host", "cpu=32").out


@pytest.mark.parametrize(("name", "cores"), [("surf-lisa", 2880), ("alibaba-2025", 422_000)])
def test_real_fleets_with_heavy_churn_get_hosts_for_their_peak(real_data, tmp_path, name, cores):
    slackwater.ingest(real_data / "churn" / f"{name}.parquet", home=tmp_path)
    plan = slackwater.plan(home=tmp_path).summary
    assert cores <= plan["cpu"] <= 1.5 * cores and plan["overload"] <= 0.01
