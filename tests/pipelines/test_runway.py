"""Runways, rollups and long-range forecasts of fleets whose answers are worked out by hand."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import slackwater
from slackwater.core.errors import InputError
from slackwater.core.money import Price, parse_price
from slackwater.core.units import GIB, HOUR, MONTH, YEAR
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.step import STEPS
from slackwater.predictors.runway.orders import Order, orders
from slackwater.reports.data import ReportData
from slackwater.reports.page import PAGES

END = datetime(2025, 1, 1, tzinfo=UTC)
HOST = {"host": "cpu=8,memory=any", "settings": {"plan": {"policy": "request", "arrivals": False}}}


def readings(days, use, end=END, step_h=1, **columns):
    """`use` gives each workload's cores from the days until the end, which are negative."""
    hours = np.arange(-days * 24, 0, step_h)
    time = pl.select(pl.lit(end) + pl.duration(hours=pl.Series(hours))).to_series()
    frames = [
        pl.DataFrame({"time": time, "cpu": cores(hours / 24) + 0.0 * hours}).with_columns(
            workload=pl.lit(name), tenant=pl.lit(name.split("-")[0]), **columns
        )
        for name, cores in use.items()
    ]
    return pl.concat(frames)


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    """40 workloads that request 2 cores fill ten hosts. Those of `a` use 1, and of `b` 0.5."""
    use = {f"a-{n}": lambda _: 1 for n in range(30)} | {f"b-{n}": lambda _: 0.5 for n in range(10)}
    home = tmp_path_factory.mktemp("steady")
    slackwater.ingest(readings(28, use, cpu_request=2.0), home=home, trace="t")
    return lambda **options: slackwater.runway(home=home, **HOST, **options)


def test_a_steady_fleet_needs_the_plans_hosts_with_a_range_that_widens(steady):
    made = steady(own=12)
    months = made.months
    assert months["hosts"].to_list() == [10] * 12 and made.summary["hosts_needed"] == 10
    assert months["time"].dt.month().to_list() == list(range(1, 13))
    assert months["hosts_high"].is_sorted() and months["hosts_high"][-1] >= 14
    assert made.summary["runs_out"] is None and made.summary["runs_out_early"]
    assert not months["tested"][1:].any() and "untested" in str(made)


def test_growth_is_by_the_year_and_sets_the_date_and_the_order(steady):
    made = steady(own=15, growth="100%", confidence="50%", lead_time="4w", order_every="13w")
    assert made.months["hosts"][-1] == 20 and made.summary["growth"] == pytest.approx(1)
    # 10 x 2^(d / 364) passes 15 on day 213, and is 17.8 on day 303.
    assert made.summary["runs_out"] == END + timedelta(days=213)
    first = made.orders.row(0, named=True)
    assert (first["order_by"], first["hosts"]) == (END + timedelta(days=185), 3)
    assert made.summary["hosts_to_order"] == 6 and "on 2 August 2025" in str(made)


def test_projects_and_retirements_count_from_their_dates(steady):
    known = {"project": ["date=2025-04-10,cpu=16,name=x", "date=2024-12-20,hosts=50"]}
    made = steady(own=12, confidence="50%", retire="date=2025-09-01,hosts=5", **known)
    assert made.months["hosts"].to_list() == [10] * 3 + [12] * 9
    assert made.months["hosts_owned"].to_list() == [12] * 8 + [7] * 4
    assert made.summary["runs_out"] == datetime(2025, 9, 1, tzinfo=UTC)
    assert made.orders.select("order_by", "hosts", "late").rows() == [
        (datetime(2025, 7, 7, tzinfo=UTC), 5, False)
    ]
    assert "hosts=50 is left out" in made.summary["notes"]


def test_too_few_hosts_today_make_a_late_order(steady):
    made = steady(own=8, confidence="50%", spare=1)
    assert made.orders.select("order_by", "hosts", "late").rows() == [(END, 3, True)]
    assert "cannot carry today's demand" in str(made)


def test_costs_by_tenant_add_up_to_the_bill(steady):
    prices = {"price": "6000 EUR", "life": "5y", "running_cost": "EUR 1200 per year"}
    made = steady(own=20, confidence="50%", **prices)
    summary, tenants = made.summary, made.tenants.sort("tenant")
    assert (summary["host_cost"], summary["bill"], summary["currency"]) == (200, 4000, "EUR")
    # A core costs 25. Of 160, `a` reserves 60 and uses 30, and `b` 20 and 5. The rest go 3 to 1.
    assert tenants["cost"].to_list() == pytest.approx([3000, 1000])
    assert tenants["idle_cost"].to_list() == pytest.approx([2250, 875])
    assert tenants["possible_saving"].sum() == pytest.approx(summary["possible_saving"]) == 2000


def test_measured_growth_names_the_resource_and_the_tenants(home_of):
    # Memory is 400 GiB today and gains 1 a day, three quarters of it for `a`. CPU stays.
    days = pl.col("time").sub(END).dt.total_hours() / 24
    rate = pl.col("tenant").replace_strict({"a": 0.75, "b": 0.25, "c": 0.0})
    use = {f"{tenant}-{n}": lambda _: 0.1 for tenant in "abc" for n in range(10)}
    rows = readings(280, use, step_h=6).with_columns(
        memory_request=(400 / 30 + rate * days / 10) * GIB
        + 12 * GIB * (pl.col("tenant") == "a")
        - 6 * GIB * (pl.col("tenant") != "a")
    )
    made = slackwater.runway(
        home=home_of(rows),
        host="cpu=64,memory=100Gi",
        own=7,
        settings={"plan": {"arrivals": False}},
    )
    assert made.summary["binding"] == "memory"
    assert made.summary["growth"] == pytest.approx(364 / 396.5, rel=0.02)
    assert made.tenants["tenant"].to_list() == ["a", "b", "c"]
    assert made.tenants["growth_share"].to_list() == pytest.approx([0.75, 0.25, 0], abs=0.01)
    assert made.demand.filter(resource="memory")["q50"][-1] == pytest.approx(766 * GIB, rel=0.02)


def test_totals_that_fit_no_host_count_as_one_pool_and_give_the_commitment(home_of):
    # It takes 100, 200, 300 and 400 cores for six hours each.
    home = home_of(readings(21, {"region": lambda day: 100 * (1 + day * 4 // 1 % 4)}))
    for rent, own in ((1.2, 100), (1.9, 200), (2.1, 300), (5, 400), (0.9, 0)):
        summary = slackwater.runway(home=home, host="cpu=10", rent=rent).summary
        assert summary["own_cpu_hindsight"] == own and summary["hosts_needed"] == 40
    assert "one pool" in summary["notes"]


def test_the_published_commitment(real_data, tmp_path):
    slackwater.ingest(real_data / "long/shaved-ice-two-weeks.csv", home=tmp_path)
    summary = slackwater.runway(home=tmp_path, rent=2.1).summary
    assert summary["own_cpu_hindsight"] == pytest.approx(77.44, rel=0.005)


def test_rollups_add_readings_and_jobs_by_the_time_that_they_cover(home_of):
    start = END - timedelta(hours=2)
    job = {"workload": "job", "tenant": "a", "cpu_request": 4.0, "submitted": start}
    job |= {"started": start + timedelta(minutes=45), "ended": start + timedelta(minutes=90)}
    times = pl.datetime_range(start, END, "5m", closed="left", eager=True)
    web = pl.DataFrame({"workload": "web", "time": times, "cpu": [1.0, 3.0] * 12})
    query = "SELECT tenant, mean, peak, requested FROM rollups ORDER BY tenant NULLS FIRST, time"
    rows = slackwater.sql(query, home=home_of(web, pl.DataFrame([job]))).rows()
    assert rows == [(None, 3, 7, 1), (None, 4, 7, 2), ("a", 1, 4, 1), ("a", 2, 4, 2)]


def test_a_job_log_has_a_runway(home_of):
    started = pl.datetime_range(END - timedelta(days=70), END, "1h", closed="left", eager=True)
    jobs = pl.DataFrame(
        {"submitted": started, "started": started, "cpu_request": 8.0}
    ).with_columns(
        workload=pl.int_range(pl.len()).cast(pl.String),
        ended=pl.col("started") + timedelta(hours=20),
    )
    home = home_of(jobs)
    made, planned = (
        slackwater.runway(home=home, host="cpu=8"),
        slackwater.plan(home=home, host="cpu=8"),
    )
    assert made.summary["hosts_needed"] == planned.summary["hosts"] >= 20
    assert made.months["hosts"][-1] == planned.summary["hosts"]


def test_long_range_forecasts_by_day_keep_weekends_and_mark_the_untested(home_of):
    def office(day):
        return np.where((day // 1 + 2) % 7 < 5, 10, 2) * (1 + (day % 1 >= 0.5))

    rows = readings(70, {"a-1": office, "a-2": lambda _: 3})
    gone = readings(20, {"a-gone": lambda _: 50}, end=END - timedelta(days=40))
    home, options = home_of(rows, gone), {"per": "day", "quantiles": [0.5]}
    peaks = slackwater.forecast("1y", home=home, **options)
    assert peaks["workload"].unique().sort().to_list() == ["a-1", "a-2"]
    peaks = peaks.filter(workload="a-1")
    assert len(peaks) == 366 and peaks["time"][0] == END  # a Wednesday
    assert peaks["q50"][-9:-2].to_list() == pytest.approx([20, 20, 20, 4, 4, 20, 20], rel=0.01)
    assert peaks["tested"][0] and not peaks["tested"][70:].any()
    means = slackwater.forecast("8w", home=home, by="tenant", of="mean", **options)
    assert means["q50"][:7].to_list() == pytest.approx([18, 18, 18, 6, 6, 18, 18], rel=0.06)


def test_a_gap_in_the_data_is_no_fall_in_demand(home_of):
    level = {"a-1": lambda _: 4}
    home = home_of(readings(30, level, end=END - timedelta(days=40)), readings(9, level))
    made = slackwater.forecast("6mo", home=home, by="fleet", per="week", quantiles=[0.5])
    assert made["q50"].to_list() == pytest.approx([4] * 27)


def test_earlier_answers_are_scored_as_data_comes(home_of):
    use = {f"a-{n}": lambda _: 1 for n in range(4)}
    # A later event in the table of workloads does not hide that readings have come since.
    waiting = pl.DataFrame({"workload": "job", "submitted": END + timedelta(days=30)})
    home, quick = home_of(readings(14, use), waiting), {"model": "by-hour"}
    hosts = slackwater.plan(home=home, host="cpu=8").summary["hosts"]
    slackwater.runway(home=home, host="cpu=8")
    slackwater.forecast(home=home, **quick)
    slackwater.forecast("8w", home=home, by="fleet", per="week", of="mean")
    # Six hours of the first day take five times as much, which no answer foresaw.
    later = {name: lambda day: np.where(day < -7.75, 5, 1) for name in use}
    slackwater.ingest(readings(8, later, end=END + timedelta(days=8)), home=home, trace="t")
    query = "SELECT kind, subject, scored_s // 3600, periods, above, error FROM track_record"
    assert hosts == 1
    assert sorted(slackwater.sql(query, home=home).rows()) == [
        ("forecast", "fleet", 168, 1, 1, pytest.approx(24 / 192)),
        ("forecast", "tenants", 168, 1, 1, pytest.approx(24 / 192)),
        ("forecast", "workloads", 24, 96, 0.25, pytest.approx(0.5)),
        ("plan", "fleet", 168, 168, pytest.approx(6 / 168), None),
        ("runway", "fleet", 168, 1, 1, pytest.approx(0.8)),
    ]
    slackwater.ingest(readings(7, use, end=END + timedelta(days=15)), home=home, trace="t")
    scored = {row[:2]: row[2:5] for row in slackwater.sql(query, home=home).rows()}
    assert len(scored) == 5 and scored["forecast", "workloads"] == (24, 96, 0.25)
    assert scored["runway", "fleet"] == (336, 2, 0.5)
    data = ReportData("t", None, Runner(home).result(STEPS.get("track_record")).table, None, None)
    finding, grid = PAGES.get("track_record").build(data)
    assert "above the planned hosts' in 3.6% of hours, where 1% was allowed" in finding.text
    assert len(grid.frame) == 5


def test_an_order_covers_its_period_and_cannot_come_before_the_lead_time():
    needed = np.array([1, 3, 1, 1, 1, 2, 2, 3, 3, 5])
    assert list(orders(needed, np.ones(10, int), lead=2, every=3)) == [
        Order(placed=3, needed=5, arrives=5, hosts=2),
        Order(placed=7, needed=9, arrives=9, hosts=2),
    ]


@pytest.mark.parametrize(
    ("text", "price"),
    [
        ("12000", Price(12000, None, None)),
        ("$0.90/h", Price(0.9, "$", HOUR)),
        ("500 eur / month", Price(500, "EUR", MONTH)),
        ("500/mo", Price(500, None, MONTH)),
        ("500 per month", Price(500, None, MONTH)),
        ("€9 per year", Price(9, "EUR", YEAR)),
        ("USD/mo", Price(None, "USD", MONTH)),
    ],
)
def test_prices(text, price):
    assert parse_price(text) == price


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"horizon": "12m"}, "months are `mo`"),
        ({"horizon": "3y"}, "from 1mo to 2y"),
        ({"price": "12,000 EUR"}, "no commas"),
        ({"price": "5 EUR/m"}, "per h, d, w, mo or y"),
        ({"price": "EUR/mo"}, "the hosts have no price="),
        ({"price": "5 EUR", "running_cost": "1 USD/h"}, "one currency"),
        ({"running_cost": "1 USD"}, "an amount and a period"),
        ({"growth": "20"}, "write 20%"),
        ({"project": "cpu=4"}, "needs a date"),
        ({"project": "date=03/04/25,cpu=4"}, "like 2025-09-01"),
        ({"project": "date=1mo,gpu=4"}, "the hosts have no gpu"),
    ],
)
def test_bad_options_name_their_cause(steady, options, cause):
    with pytest.raises(InputError, match=cause):
        steady(**options)
