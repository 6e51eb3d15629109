"""A query computes the results that it reads, or is refused."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import slackwater
from slackwater.core.errors import SlackwaterError

IDLE = "SELECT workload FROM labels WHERE label = 'idle' ORDER BY ALL"
HOSTS = "SELECT hosts - spare_hosts FROM plan_summaries WHERE latest"


def usage(**cores):
    start = datetime(2024, 1, 1, tzinfo=UTC)
    times = pl.datetime_range(start, start + timedelta(days=15), "1h", eager=True)
    return pl.concat(
        pl.DataFrame({"workload": name, "time": times, "cpu": float(cpu), "cpu_request": 4.0})
        for name, cpu in cores.items()
    )


@pytest.fixture
def home(home_of):
    return home_of(usage(asleep=0, a=3, b=3))


def steps(home, trace="t"):
    return set(
        slackwater.sql("SELECT step FROM results WHERE trace = ?", [trace], home=home)["step"]
    )


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        (IDLE, "asleep"),
        ("SELECT count(*) FROM Labels WHERE label = 'idle' AND latest", 1),
        ("SELECT count(*) > 0 FROM labels", True),
        (
            "SELECT max(workload) FROM workloads SEMI JOIN labels USING (workload)",
            "b",
        ),
        ("SELECT EXISTS (FROM labels WHERE workload = 'asleep')", True),
    ],
)
def test_a_missing_result_is_computed(home, query, answer):
    assert slackwater.sql(query, home=home).item() == answer
    assert steps(home) == {"profiles", "periods", "labels"}


def test_naming_a_view_without_reading_it_computes_nothing(home):
    assert slackwater.sql("SELECT count(*) AS plans FROM workloads", home=home).item() == 3
    assert "label" in slackwater.sql("DESCRIBE labels", home=home)["column_name"]
    assert not steps(home)


def test_a_stale_result_is_computed_again(home):
    slackwater.sql(IDLE, home=home)
    slackwater.ingest(usage(dozing=0), home=home, trace="t")
    assert slackwater.sql(IDLE, home=home)["workload"].to_list() == ["asleep", "dozing"]


def test_only_the_traces_that_a_query_reads_are_computed(home):
    slackwater.ingest(usage(dozing=0), home=home, trace="other")
    one = "SELECT DISTINCT workload FROM labels JOIN traces USING (trace) WHERE trace = ?"
    assert slackwater.sql(one, ["other"], home=home).item() == "dozing"
    assert not steps(home)
    assert slackwater.sql(IDLE, home=home)["workload"].to_list() == ["asleep", "dozing"]


def test_a_plan_keeps_its_options_and_is_the_one_last_asked_for(home):
    for cores, hosts in ((4, 2), (16, 1), (4, 2)):
        slackwater.plan(home=home, host=f"cpu={cores}")
        assert slackwater.sql(HOSTS, home=home).item() == hosts
    assert len(slackwater.sql("FROM plan_summaries", home=home)) == 2
    slackwater.ingest(usage(c=3), home=home, trace="t")
    assert slackwater.sql(HOSTS, home=home).item() == 3
    assert len(slackwater.sql("FROM plan_summaries", home=home)) == 3


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("FROM completions", "completions does not apply to the trace t: .* measurements"),
        ("FROM learning_curve", "slackwater train"),
        ("SELECT count(*) FROM scores WHERE task = 'forecast'", "slackwater report --trace t"),
    ],
)
def test_what_is_not_computed_is_refused(home, query, cause):
    with pytest.raises(SlackwaterError, match=cause):
        slackwater.sql(query, home=home)


def test_a_result_that_does_not_apply_hinders_no_other_answer(home):
    joined = "SELECT count(*) FROM workloads LEFT JOIN completions USING (workload)"
    assert slackwater.sql(joined, home=home).item() == 3
    slackwater.ingest(pl.DataFrame({"host": ["h"], "cpu": [4]}), home=home, trace="bare")
    assert slackwater.sql("FROM labels WHERE label = 'none such'", home=home).is_empty()


def test_the_shell_stops_at_a_missing_result(home):
    shell = [sys.executable, "-c", "from slackwater.cli.main import main; main()", "sql"]
    queries = f"SELECT count(*) + 700 FROM workloads;\n{IDLE};"
    done = subprocess.run([*shell, "--home", home], input=queries, capture_output=True, text=True)
    assert "703" in done.stdout and "labels for the trace t has not been computed" in done.stderr
