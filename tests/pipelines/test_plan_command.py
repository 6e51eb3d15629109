import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import slackwater
from slackwater.core.errors import InputError
from slackwater.core.hosts import HostType, parse_host
from slackwater.core.units import GIB
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.steps import plan, plan_policies
from slackwater.reports.data import ReportData
from slackwater.reports.page import Chart, Note
from slackwater.reports.pages.capacity import PAGE

START = datetime(2025, 3, 3, tzinfo=UTC)


def readings(count=8, steps=8 * 24, step=timedelta(hours=1), **columns):
    """Half of the workloads are busy by day, and half by night."""
    step_of, row = np.tile(np.arange(steps), count), np.repeat(np.arange(count), steps)
    frame = pl.DataFrame({"row": row, "step": step_of}).select(
        workload=pl.format("w{}", "row"),
        time=START + step * pl.col("step"),
        cpu=pl.when((pl.col("step") + 12 * pl.col("row")) % 24 < 8).then(6.0).otherwise(1.0),
    )
    return frame.with_columns(**columns)


def page_of(home, **settings):
    runner = Runner(home, None, {"plan": settings})

    def table(table, step=None):
        writer = plan_policies.STEP if step or table not in plan.STEP.writes else plan.STEP
        return runner.result(writer).table(table)

    data = ReportData("t", runner.trace.info, table, dict, runner.trace.fleet)
    return PAGE.summarise(data), list(PAGE.build(data))


def test_the_command_states_the_answer_and_keeps_plans_side_by_side(cli, home_of, tmp_path):
    home, out = home_of(readings(cpu_request=8.0)), tmp_path / "plan.json"
    done = cli("plan", "--home", home, "--host", "cpu=8", "--growth", "10%", "--out", out)
    assert "By request this fleet takes 8 hosts. 4 hosts are enough" in done.out
    assert "any one host failed takes 5" in done.out and "not backtested" in done.out
    assert len({row["host"] for row in json.loads(out.read_text())}) == 4
    assert "overload was" in cli("plan", "--home", home, "--host", "cpu=8", "--hosts", 3).out
    counts = slackwater.sql("select hosts from plan_summaries order by hosts", home=home)
    assert counts["hosts"].to_list() == [3, 4]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--risk", "0%"], "risk of 0%"),
        (["--risk", "150%"], "150% is no risk to plan for"),
        (["--risk", "1%", "--hosts", "3"], "not both"),
        (["--horizon", "52w"], "far beyond"),
        (["--host", "cpu=8"], "memory=any"),
        (["--host", "cores=8"], "cannot read 'cores=8'"),
        (["--host", "cpu=8,memory=2Gi", "--hosts", "2"], "cannot hold the memory"),
        (["--host", "cpu=8,name=a", "--host", "cpu=4,name=a"], "the same name"),
        (["--policy", "magic"], "unknown policy"),
        (["--moves", "3"], "the readings have no host"),
        (["--max-slowdown", "1.2"], "needs interference measurements"),
    ],
)
def test_bad_requests_exit_2_with_the_cause(cli, home_of, arguments, cause):
    done = cli("plan", "--home", home_of(readings(4, memory=1.0 * GIB)), *arguments)
    assert done.code == 2 and cause in " ".join(done.err.split())


def test_host_text():
    assert parse_host("cpu=500m, memory=any,labels=a|b") == HostType(0.5, np.inf, labels={"a", "b"})
    for bad in ("", "memory=4Gi", "cpu=0", "cpu=-1", "cpu=1,cpu=2", "cpu=1,workloads=1.5"):
        with pytest.raises(InputError):
            parse_host(bad)


def test_a_risk_option_overrides_a_count_in_the_settings_file(home_of):
    home = home_of(readings())
    (home / "slackwater.toml").write_text('[plan]\nhosts = 7\nhost = "cpu=8"')
    assert slackwater.plan(home=home).summary["hosts"] == 7
    assert slackwater.plan(home=home, risk="1%").summary["hosts"] == 4


def test_the_hosts_table_gives_names_labels_prices_and_todays_placement(home_of):
    names = [f"node{n}" for n in range(8)]
    hosts = pl.DataFrame({"host": names, "cpu": 8.0, "price": 10.0, "labels": ["a"] * 7 + ["b"]})
    jobs = pl.DataFrame({"workload": ["w0"], "submitted": [START], "allowed": ["b"]})
    home = home_of(readings(host=pl.col("workload").str.replace("w", "node")), hosts, jobs)
    made = slackwater.plan(home=home)
    assert made.placement.filter(workload="w0")["host"].item() == "node7"
    assert (made.summary["cost"], made.summary["hosts_today"]) == (40, 8)
    limited = slackwater.plan(home=home, moves=2)
    assert limited.placement.filter(pl.col("host") != pl.col("previous_host")).height <= 2
    assert 4 < limited.summary["hosts"] < 8


def test_a_hosts_table_that_is_too_small_is_told_how_many_to_add(home_of):
    hosts = pl.DataFrame({"host": ["a", "b", "c"], "cpu": 8.0})
    made = slackwater.plan(home=home_of(readings(), hosts))
    assert (made.summary["hosts"], made.summary["hosts_to_add"]) == (4, 1)
    assert "adds 1 host of the same" in str(made) and {"a", "b", "c"} < set(made.hosts["host"])


def test_pairs_that_slow_each_other_are_kept_apart(home_of):
    names = ["w0", "w1", "w2", "w3"]
    cells = [
        (a, "interference", b, 3.0 if {a, b} == {"w0", "w1"} else 1.0) for a in names for b in names
    ]
    measured = pl.DataFrame(cells, ["workload", "axis", "setting", "value"], orient="row")
    home = home_of(readings(4), measured)
    assert slackwater.plan(home=home).summary["hosts"] == 1
    hosts = dict(slackwater.plan(home=home, max_slowdown=1.5).placement[:, :2].iter_rows())
    assert hosts["w0"] != hosts["w1"] and len(set(hosts.values())) == 2


def test_advised_requests_take_fewer_hosts_than_todays(home_of):
    home = home_of(readings(cpu_request=16.0))
    current, advised = (
        slackwater.plan(home=home, host="cpu=32", requests=which).summary
        for which in ("current", "advice")
    )
    assert (current["hosts"], advised["hosts"], advised["hosts_by_request"]) == (4, 2, 4)
    assert advised["backtest_hosts"] == 2


def test_the_page_opens_with_the_answer_and_the_assumed_host(home_of):
    summary, blocks = page_of(home_of(readings(24, cpu_request=16.0)), growth="10%")
    assert summary.finding.startswith("2 hosts are enough for the next 7 days, against 6 if")
    assert any(isinstance(b, Note) and "assumed to have 64 cores" in b.text for b in summary.blocks)
    curves = next(b for b in blocks if isinstance(b, Chart) and b.title == "Hosts against risk")
    assert len(curves.traces) == 10 and "oracle" in curves.traces[-1]["name"]


AWKWARD = {
    "one reading": readings(1, 1),
    "idle": readings(3, cpu=0.0),
    "daily": readings(3, 30, timedelta(days=1)),
    "memory only": readings(3, memory=300.0 * GIB).drop("cpu"),
    "all replaced": readings(3).with_columns(
        pl.format("{}-{}", "workload", pl.col("time").dt.day())
    ),
    "long gap": readings(3).filter(~pl.col("time").dt.day().is_between(5, 9)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_traces_get_an_answer(home_of, name):
    summary, _ = page_of(home_of(AWKWARD[name]))
    assert (
        "3 hosts are enough" if name == "memory only" else "1 host is enough"
    ) in summary.finding
