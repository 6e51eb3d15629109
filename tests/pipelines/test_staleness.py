"""What one more day of each input makes stale."""

from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest

import slackwater
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.step import STEPS, Output
from slackwater.warehouse.synthetic import hosts, jobs, measurements
from slackwater.warehouse.synthetic.readings import synthetic_fleet

EVERYTHING = {"evaluate", "export", "report"}
ARRIVALS = {"arrival_features", "arrival_models", "arrival_scores"}
PLANS = {"history", "plan", "plan_policies", "rollups", "runway", "track_record"}
OF_READINGS = {
    *("profiles", "periods", "labels", "groups", "scenarios", "advice"),
    *("forecasts", "total_forecasts", "completions", "allocations", *PLANS),
}


@pytest.mark.parametrize(
    ("table", "column", "stale", "perhaps"),
    [
        ("readings", "time", EVERYTHING | ARRIVALS | OF_READINGS, set()),
        (
            "jobs",
            "submitted",
            EVERYTHING | ARRIVALS | {"fairness"} | PLANS,
            {"shares", "allocations"},
        ),
    ],
)
def test_one_more_day_makes_stale_only_what_uses_it(home_of, table, column, stale, perhaps):
    def ids():
        runner = Runner(home)
        return {s.name: runner.result_id(s) for s in STEPS.all().values() if not s.on_demand}

    given = {"readings": synthetic_fleet(workloads=6, days=5).readings, "jobs": jobs.generate(0)}
    whole, new = given[table], pl.col(column) > pl.col(column).max() - timedelta(days=1)
    earlier = given | {table: whole.filter(~new)}
    home = home_of(*earlier.values(), hosts.generate(0), measurements.generate(0))
    before = ids()
    whole.filter(new).write_parquet(home.parent / "day.parquet")
    slackwater.ingest(home.parent / "day.parquet", home=home, trace="t")
    assert {name for name, now in ids().items() if now != before[name]} - perhaps == stale


def test_a_step_sees_only_its_excerpt_and_is_stale_when_that_changes(home_of):
    def add(**row):
        pl.DataFrame(row | {"submitted": "2024-01-01"}).write_csv(home.parent / "more.csv")
        slackwater.ingest(home.parent / "more.csv", home=home, trace="t")

    seen = []
    step = STEPS.get("allocations")
    (table,) = step.input_filters
    step = replace(step, deps=(), compute=lambda c: seen.append(c.table(table).rows()) or Output())
    home = home_of(pl.DataFrame({"workload": "a", "submitted": "2023-12-31", "target": 5.0}))
    for row in (
        {"workload": "b", "tenant": "x"},
        {"workload": "c"},
        {"workload": "d", "target": 1},
    ):
        add(**row)
        Runner(home).result(step)
    assert seen == [[("a", None, 5)], [("a", None, 5), ("d", None, 1)]]


def test_growth_makes_stale_only_the_plan_and_what_reads_it(home_of):
    home = home_of(hosts.generate(0))
    plain, grown = Runner(home), Runner(home, settings={"plan": {"growth": "20%"}})
    steps = STEPS.all().values()
    assert {s.name for s in steps if plain.result_id(s) != grown.result_id(s)} == {
        "runway",
        "plan",
        "report",
    }
