from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import slackwater
from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.tables.inputs import READINGS, TRACES
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace

START = datetime(2024, 1, 1, tzinfo=UTC)
HOURS = 14 * 24


def trainers():
    """`day` keeps 3 of its 4 GPUs busy from 8:00 to 20:00, and otherwise 1. `flat` uses half."""
    times = [START + timedelta(hours=hour) for hour in range(HOURS)]
    daily = np.where((np.arange(HOURS) - 8) % 24 < 12, 3.0, 1.0)
    day = pl.DataFrame({"workload": "day", "time": times, "gpu": daily, "gpu_request": 4.0})
    return pl.concat([day, day.with_columns(workload=pl.lit("flat"), gpu=0.5, gpu_request=1.0)])


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


def test_a_trace_of_gpu_readings_alone_gets_every_answer_on_readings(home):
    slackwater.ingest(trainers(), home=home, trace="t")
    page = slackwater.report(home=home).read_text()
    assert "2.50 GPUs on average and 3.50 at its peak, while it reserves 5.00" in page
    profiles = slackwater.sql(
        "SELECT resource, mean, peak, request, slack FROM profiles", home=home
    )
    assert profiles.rows() == [("gpu", 2, 3, 4, 0.25), ("gpu", 0.5, 0.5, 1, 0.5)]
    periods = slackwater.sql("SELECT workload, resource, period_s FROM periods", home=home)
    assert periods.rows() == [("day", "gpu", 86400)]
    ahead = slackwater.forecast(home=home, resource="gpu").filter(workload="day")
    assert ahead["q50"].to_list() == pytest.approx([1] * 8 + [3] * 12 + [1] * 4, abs=0.1)
    with pytest.raises(NotApplicable, match="CPU or memory"):
        slackwater.rightsize(home=home)


def test_rightsizing_leaves_gpus_alone(home):
    slackwater.ingest(trainers().with_columns(cpu=1.0, cpu_request=8.0), home=home, trace="t")
    assert set(slackwater.rightsize(home=home).advice["resource"]) == {"cpu"}


def test_a_step_keeps_the_mean_and_peak_of_percentages(read):
    rows = "".join(f"a,2024-01-01 00:0{m},{use},2\n" for m, use in enumerate([0, 50, 200, 50, 0]))
    trace = Trace.open(Home(read("workload,time,GPU [%],gpu_request\n" + rows).home))
    assert trace.table(READINGS)["gpu", "gpu_max", "gpu_request"].rows() == [(0.6, 2, 2)]
    assert trace.info.resources == ("gpu",)
    assert trace.fleet(["gpu"]).request("gpu").tolist() == [2]


def test_an_unknown_resource_is_refused_with_the_choices(home):
    slackwater.ingest(trainers(), home=home, trace="t")
    with pytest.raises(InputError, match="cpu, memory, gpu, not 'tpu'"):
        slackwater.forecast(home=home, resource="tpu")


def test_gpu_readings_that_were_stored_as_means_alone_are_used(home):
    slackwater.ingest(trainers(), home=home, trace="t")
    store = Home(home)
    with store.draft() as draft, store.commit(draft) as manifest:
        tables = manifest.traces["t"].tables
        for table, newer in ((READINGS, "gpu_max"), (TRACES, "has_gpu")):
            kept = [name for name in table.schema if name != newer]
            tables[table.name] = [
                draft.write_table(table.name, store.read([file], kept), file.shard, file.chunk)
                for file in tables[table.name]
            ]
    assert slackwater.sql("SELECT peak FROM profiles", home=home)["peak"].to_list() == [3, 0.5]
    assert Trace.open(store).fleet(["gpu_max"])["gpu_max"].max(axis=1).tolist() == [3, 0.5]
