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
        (["--horizon", "5w"], "from 1h to 4w"),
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
