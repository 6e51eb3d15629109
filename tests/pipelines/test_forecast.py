"""The forecast command, its tables and its page, from a home."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import slackwater
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.step import STEPS
from slackwater.reports.data import ReportData
from slackwater.reports.encode import encode_chart, encode_grid
from slackwater.reports.page import PAGES, Chart, Grid, Note

START = datetime(2025, 1, 6, tzinfo=UTC)
QUICK = {"forecast": {"candidates": ["seasonal-naive"], "total_candidates": []}}


def readings(name, first_hour, hours, resource="cpu", **constants):
    steps = np.arange(int(4 * first_hour), int(4 * (first_hour + hours)))
    use = 2 + np.sin(steps * np.pi / 48) + 0.1 * np.random.default_rng(0).random(len(steps))
    unit = 2**30 if resource == "memory" else 1
    times = [START + timedelta(minutes=15 * int(step)) for step in steps]
    return pl.DataFrame({"workload": name, "time": times, resource: use * unit, **constants})


@pytest.fixture
def home(home_of):
    parts = [("web", 0, 120.5), ("ended", 0, 100), ("new", 110, 10.5)]
    return home_of(pl.concat(readings(*part, cpu_request=8, tenant="shop") for part in parts))


def test_the_command_forecasts_alive_workloads_from_the_next_whole_hour(cli, home, tmp_path):
    out = tmp_path / "out.parquet"
    done = cli("forecast", "--horizon", "24h", "--home", home, "--out", out)
    table = pl.read_parquet(out)
    assert table.columns == ["workload", "time", "resource", "q50", "q90", "q95", "q99", "basis"]
    assert table["workload"].to_list() == ["new"] * 24 + ["web"] * 24
    assert table["time"].to_list() == [START + timedelta(hours=121 + h) for h in range(24)] * 2
    assert table.filter(workload="new")["q99"].min() == 8
    assert "by-hour rule" in done.out and '1 of 2 series are marked "too new"' in done.out
    steps = slackwater.sql("SELECT step FROM results", home=home)["step"]
    assert steps.to_list() == ["forecasts"]


def test_any_quantiles_of_daily_means(cli, home, tmp_path):
    options = ["--quantiles", "0.9,2.5%,0.5", "--per", "day", "--of", "mean", "--horizon", "25h"]
    done = cli("forecast", *options, "--home", home, "--out", tmp_path / "out.parquet")
    web = pl.read_parquet(tmp_path / "out.parquet").filter(workload="web")
    assert web.columns == ["workload", "time", "resource", "q2.5", "q50", "q90", "basis"]
    assert web["time"].to_list() == [START + timedelta(hours=121 + 24 * day) for day in (0, 1)]
    assert web.select("q2.5", "q50", "q90").to_numpy() == pytest.approx(2.05, abs=0.05)
    assert "of days were above q90" in done.out


@pytest.mark.parametrize("by", ["workload", "tenant", "fleet"])
def test_a_weeks_peak_is_one_row_at_the_top_of_the_daily_cycle(home_of, by):
    home = home_of(readings("web", 0, 24 * 22, tenant="shop"))
    week = slackwater.forecast(per="week", quantiles=0.5, by=by, home=home, settings=QUICK)
    assert week["q50"].to_list() == pytest.approx([3.1], abs=0.02)


def test_other_questions_leave_the_hourly_peaks_that_plans_and_bundles_read(home):
    peaks = slackwater.forecast(home=home, settings=QUICK)
    assert slackwater.sql("FROM custom_forecasts", home=home).is_empty()
    asked = {"forecast": QUICK["forecast"] | {"per": "day", "of": "mean", "quantiles": [0.1]}}
    assert slackwater.forecast(home=home, settings=asked).columns[3:] == ["q10", "basis"]
    assert Runner(home, settings=asked).is_fresh(STEPS.get("forecasts"))
    latest = slackwater.sql("SELECT q95 FROM forecasts WHERE latest", home=home)
    assert latest["q95"].to_list() == peaks["q95"].to_list()
    custom = slackwater.sql(
        "SELECT DISTINCT per, statistic, levels FROM custom_forecasts", home=home
    )
    assert custom.rows() == [("day", "mean", [0.1])]


def test_the_zone_given_at_ingest_is_the_clock_that_forecasts_follow(tmp_path):
    local = [datetime(2025, 3, 16) + timedelta(hours=hour) for hour in range(14 * 24)]
    use = pl.DataFrame({"workload": "job", "time": local, "cpu": [t.hour == 9 for t in local]})
    use.cast({"cpu": float}).write_parquet(tmp_path / "use.parquet")
    slackwater.ingest(tmp_path / "use.parquet", home=tmp_path / "home", timezone="Europe/Berlin")
    for zone, hour in ((None, 7), ("UTC", 8)):
        day = slackwater.forecast(model="by-hour", timezone=zone, home=tmp_path / "home")
        assert day.filter(q50=1)["time"].to_list() == [datetime(2025, 3, 30, hour, tzinfo=UTC)]


def test_totals_of_a_job_log_are_what_its_jobs_ask_for(cli, home_of):
    starts = [START + timedelta(hours=hour) for hour in range(8 * 24)]
    jobs = pl.DataFrame({"workload": [f"j{n}" for n in range(len(starts))], "submitted": starts})
    sizes = {"cpu_request": 4, "gpu_request": 1, "tenant": pl.lit("lab")}
    home = home_of(jobs.with_columns(ended=pl.col("submitted") + timedelta(hours=3), **sizes))
    day = slackwater.forecast(per="day", by="tenant", home=home, settings=QUICK)
    assert day.select("resource", "q50").rows() == [("cpu", 12), ("gpu", 3)]
    done = cli("forecast", "--by", "fleet", "--model", "by-hour", "--home", home)
    assert "what the running jobs asked for" in done.out
    assert cli("forecast", "--by", "fleet", "--resource", "memory", "--home", home).code == 2


def test_the_report_and_the_command_give_one_peak_for_the_day(home):
    asked = slackwater.forecast(per="day", by="fleet", home=home, settings=QUICK)
    grids = {block.title: block.frame for block in page_of(home) if isinstance(block, Grid)}
    [shop] = grids["Each tenant's peak in the next 24 hours"].to_dicts()
    assert shop["q95"] == asked["q95"].item()
    assert 0 <= shop["Days above q95"] <= 1 and 0 <= shop["Hours above q95"] <= 1


def test_hourly_forecasts_are_skipped_beyond_four_weeks(home):
    runner = Runner(home, settings={"forecast": {"horizon": "29d"}})
    assert "reach four weeks" in runner.result(STEPS.get("forecasts")).skipped


def test_past_forecasts_are_kept_by_origin_and_model(home, tmp_path):
    slackwater.forecast("2h", model="by-hour", home=home)
    slackwater.forecast("2h", model="seasonal-naive", home=home)
    readings("web", 120.5, 5).write_parquet(tmp_path / "later.parquet")
    slackwater.ingest(tmp_path / "later.parquet", home=home, trace="t")
    slackwater.forecast("2h", model="by-hour", home=home)
    kept = slackwater.sql("SELECT DISTINCT origin, model FROM forecasts ORDER BY ALL", home=home)
    assert kept["model"].to_list() == ["by-hour", "seasonal-naive", "by-hour"]
    assert kept["origin"].n_unique() == 2


def test_totals_by_tenant_and_fleet(home):
    tenants = slackwater.forecast("3h", by="tenant", home=home, settings=QUICK)
    fleet = slackwater.forecast("3h", by="fleet", home=home, settings=QUICK)
    assert tenants["tenant"].to_list() == ["shop"] * 3
    assert fleet.equals(tenants.drop("tenant"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--horizon", "200w"], "from 1h to 2y"),
        (["--quantiles", "50,90"], "write 50% for a percentage"),
        (["--quantiles", "0,0.5"], "from 0.001 to 0.999, not 0"),
        (["--quantiles", "0.5,"], "is not a share"),
        (["--per", "month"], "'hour', 'day' or 'week'"),
        (["--of", "sum"], "'peak' or 'mean'"),
        (["--timezone", "Mars"], "not a time zone"),
        (["--horizon", "24"], "not a duration"),
        (["--model", "arima"], "choose from auto, boosted, by-hour"),
        (["--by", "host"], "workload, tenant, fleet"),
        (["--resource", "memory"], "no workload has memory readings"),
        (["--set", 'forecast.candidates=["x"]'], "unknown model 'x'"),
    ],
)
def test_bad_options_exit_2(cli, home, options, cause):
    done = cli("forecast", "--home", home, *options)
    assert done.code == 2 and cause in done.err


def page_of(home):
    runner = Runner(home, settings=QUICK)
    steps = [STEPS.get(name) for name in ("forecasts", "total_forecasts", "profiles", "labels")]
    for step in steps[:2]:
        assert [check.fault(runner.result(step)) for check in step.checks[:1]] == [None]

    def table(table, name=None):
        step = next(step for step in steps if table in step.writes and name in (None, step.name))
        return runner.result(step).table(table)

    def figures(name):
        return runner.result(STEPS.get(name)).metadata

    data = ReportData("t", runner.trace.info, table, figures, runner.trace.fleet)
    blocks = list(PAGES.get("forecasts").build(data))
    for block in blocks:
        {Chart: encode_chart, Grid: encode_grid}.get(type(block), str)(block)
    return blocks


def test_the_page_shows_the_backtest(home):
    titles = {b.title.split(":")[0] for b in page_of(home) if isinstance(b, Chart | Grid)}
    assert titles >= {
        "Loss against each baseline",
        "Promised against observed coverage",
        "Error by horizon",
        "Error by label",
        "Worst miss 1",
        "The whole fleet",
    }


def test_the_page_says_when_a_short_memory_only_trace_is_untested(home_of):
    blocks = page_of(home_of(readings("db", 0, 5, "memory")))
    assert any("too short for a backtest" in b.text for b in blocks if isinstance(b, Note))


def test_a_resource_that_only_ended_workloads_report_has_no_rows(home_of):
    frames = [readings("web", 0, 100), readings("gone", 0, 70, "memory")]
    home = home_of(pl.concat(frames, how="diagonal"))
    assert slackwater.forecast(home=home, settings=QUICK)["resource"].unique().to_list() == ["cpu"]
    assert any(isinstance(block, Chart) for block in page_of(home))


def test_an_idle_trace_of_daily_readings_is_forecast_to_stay_idle(home_of):
    days = [START + timedelta(days=day) for day in range(10)]
    home = home_of(pl.DataFrame({"workload": "idle", "time": days, "cpu": 0.0}))
    assert slackwater.forecast("2d", home=home)["q99"].to_list() == [0] * 48
    assert any(isinstance(block, Chart) for block in page_of(home))


def test_tenants_may_come_from_the_workloads_table(home_of):
    workloads = pl.DataFrame({"workload": ["web"], "submitted": [START], "tenant": ["shop"]})
    home = home_of(readings("web", 0, 10), workloads)
    assert slackwater.forecast("1h", by="tenant", home=home)["tenant"].to_list() == ["shop"]
