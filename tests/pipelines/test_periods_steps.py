import io
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import slackwater
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.step import STEPS
from slackwater.reports.data import ReportData
from slackwater.reports.page import Chart, Grid
from slackwater.reports.pages.periods import PAGE
from slackwater.warehouse.synthetic.readings import synthetic_fleet

LABEL_OF_KIND = {"daily": "periodic", "weekly": "periodic", "pulse": "periodic", "group": "bursty"}


@pytest.fixture(scope="module")
def fleet():
    return synthetic_fleet(seed=1, workloads=50)


@pytest.fixture(scope="module")
def home(fleet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("periods")
    fleet.readings.write_parquet(folder / "fleet.parquet")
    slackwater.ingest(folder / "fleet.parquet", home=folder / "home")
    return folder / "home"


@pytest.fixture(scope="module")
def truth(fleet):
    """That of the workloads with over two weeks of readings."""
    long = fleet.readings.group_by("workload").len().filter(pl.col("len") > 15 * 288)
    return fleet.truth.join(long, on="workload", how="semi")


def page_of(home):
    runner = Runner(home)
    steps = [STEPS.get(name) for name in ("periods", "labels", "groups")]

    def table(table, step=None):
        writer = next(s for s in steps if table in s.writes and step in (None, s.name))
        return runner.result(writer).table(table)

    data = ReportData("t", runner.trace.info, table, dict, runner.trace.fleet)
    return PAGE.summarise(data).finding, list(PAGE.build(data))


def test_the_periods_view_holds_the_true_periods(home, truth):
    slackwater.periods(home=home)
    query = "SELECT workload, max(period_s) AS found FROM periods WHERE resource = 'cpu' GROUP BY 1"
    both = truth.join(slackwater.sql(query, home=home), on="workload", how="left").fill_null(0)
    assert both["found"].to_list() == pytest.approx(both["period_s"].to_list(), rel=0.01)


def test_labels_match_what_was_generated(home, truth):
    both = truth.join(slackwater.periods("labels", home=home), on="workload")
    assert both["label"].to_list() == both["kind"].replace(LABEL_OF_KIND).to_list()
    assert set(both.filter(kind="daily")["workload_class"]) == {"interactive"}
    assert set(both.filter(kind="steady")["workload_class"]) == {"delay-insensitive"}


def test_groups_match_what_was_generated(home, truth):
    both = truth.drop_nulls("group").join(slackwater.periods("groups", home=home), on="workload")
    assert len(both) == truth["group"].count()
    assert both.select("group", "group_id").n_unique() == both["group_id"].n_unique() == 3


def test_the_exported_shapes_are_the_table(home):
    exported = Runner(home).result(STEPS.get("periods")).file("shapes.parquet")
    assert pl.read_parquet(io.BytesIO(exported)).equals(slackwater.periods("shapes", home=home))


def test_command(home, cli, tmp_path):
    assert "strength" in cli("periods", "--home", home).out
    assert cli("periods", "--show", "shapes", "--home", home, "--out", tmp_path / "s.csv").code == 0
    assert len(pl.read_csv(tmp_path / "s.csv")) == 100
    refused = cli("periods", "--show", "cycles", "--home", home)
    assert refused.code == 2 and "choose from periods" in refused.err


def test_page(home):
    finding, blocks = page_of(home)
    assert "of 50" in finding
    assert "Error on held-out cycles" in [b.title for b in blocks if isinstance(b, Chart)]
    assert len(next(b for b in blocks if isinstance(b, Grid)).frame) == 50


@pytest.mark.parametrize(
    ("resource", "step", "values", "label"),
    [
        ("cpu", timedelta(minutes=5), [1.0], "too new"),
        ("cpu", timedelta(hours=1), [0.0] * 100, "idle"),
        ("cpu", timedelta(hours=1), [1.0] * 99 + [200.0], "bursty"),
        ("memory", timedelta(hours=1), [2e9] * 100, "steady"),
        ("memory", timedelta(hours=1), np.linspace(1e9, 2e9, 100), "trending"),
        ("cpu", timedelta(days=1), [5.0, 5, 5, 5, 5, 1, 1] * 5, "periodic"),
    ],
)
def test_small_traces_without_requests(home_of, resource, step, values, label):
    times = [datetime(2025, 1, 6, tzinfo=UTC) + n * step for n in range(len(values))]
    home = home_of(pl.DataFrame({"workload": "a", "time": times, resource: values}))
    assert slackwater.periods("labels", home=home)["label"].to_list() == [label]
    assert page_of(home)[0].startswith("No workload") == (label != "periodic")
