"""The schedule, the drop folder, and the check on live coverage."""

import dagster as dg
import numpy as np
import polars as pl
import pytest
from prometheus.made_up import DAY, HOUR, START

import slackwater
from slackwater.pipelines.definitions import defs
from slackwater.pipelines.orchestration import automation
from slackwater.pipelines.orchestration.assets import input_tables
from slackwater.pipelines.orchestration.drift import drift, live_coverage
from slackwater.pipelines.orchestration.metadata import asset_key
from slackwater.pipelines.orchestration.resource import RESOURCE_KEY, workspace
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.steps import forecasts
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace

RESOURCES = {RESOURCE_KEY: workspace}
USAGE = "workload,time,cpu\na,2025-03-03 00:00,1\na,2025-03-03 00:05,2\n"


@pytest.fixture
def dagster(tmp_path, monkeypatch):
    monkeypatch.setenv("SLACKWATER_HOME", str(tmp_path))
    with dg.instance_for_test({"telemetry": {"enabled": False}}) as instance:
        yield instance


def ingest_as_asked(request, instance, **settings):
    """Runs the request's first asset; the others are tested with their steps."""
    config = request.run_config
    config["resources"][RESOURCE_KEY]["config"] |= settings
    dg.materialize(
        [input_tables],
        run_config=config,
        instance=instance,
        partition_key=request.partition_key,
        resources=RESOURCES,
    )


def test_the_schedule_brings_each_servers_trace_up_to_date(server, dagster, tmp_path):
    def tick():
        with dg.build_schedule_context(
            dagster, resources=RESOURCES, repository_def=defs.get_repository_def()
        ) as context:
            return (
                defs.resolve_schedule_def("slackwater_refresh").evaluate_tick(context).run_requests
            )

    (tmp_path / "usage.csv").write_text(USAGE)
    slackwater.ingest(tmp_path / "usage.csv")
    assert not tick()
    first = {"end": START + DAY, "history": "1h", "selector": 'namespace="system"'}
    slackwater.ingest(server, trace="prod", settings={"prometheus": first})
    (request,) = tick()
    ingest_as_asked(request, dagster, prometheus={"end": START + DAY + HOUR})
    info = Trace.open(Home(tmp_path), "prod").info
    assert (info.workloads, info.readings) == (2, 2 * 24)
    slackwater.ingest(tmp_path / "usage.csv", trace="prod", replace=True)
    assert not tick()


def test_the_sensor_ingests_each_finished_drop_once(dagster, tmp_path, monkeypatch):
    def tick():
        with dg.build_sensor_context(
            instance_ref=dagster.get_ref(), resources=RESOURCES, definitions=defs
        ) as context:
            return defs.resolve_sensor_def("slackwater_inbox").evaluate_tick(context)

    assert not tick().run_requests
    for name in ("prod/monday.csv", "prod/tuesday.csv.part", "prod/.hidden", "bad;name/a.csv"):
        (tmp_path / "inbox" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "inbox" / name).write_text(USAGE)
    assert not tick().run_requests  # it may still be being copied
    monkeypatch.setattr(automation, "SETTLE_S", 0)
    (request,), (partitions,) = tick().run_requests, tick().dynamic_partitions_requests
    dagster.add_dynamic_partitions(partitions.partitions_def_name, partitions.partition_keys)
    ingest_as_asked(request, dagster)
    assert Trace.open(Home(tmp_path), "prod").info.readings == 2
    assert tick().run_requests[0].run_key == request.run_key
    (tmp_path / "inbox" / "prod" / "monday.csv").write_text(USAGE + "a,2025-03-03 00:10,3\n")
    assert tick().run_requests[0].run_key != request.run_key


def hours(first, stop, level):
    steps = np.arange(first, stop)
    times = pl.from_epoch(pl.Series(np.tile(START + HOUR * steps, 20)))
    cpu = level * np.random.default_rng(first).uniform(1, 2, len(times))
    names = np.repeat([f"w{n}" for n in range(20)], len(steps))
    return pl.DataFrame({"workload": names, "time": times, "cpu": cpu})


@pytest.mark.parametrize(
    ("level", "fault"), [(0.9, None), (1.5, "q95 covered only"), (0.3, "q50 was too high")]
)
def test_drift_is_flagged_once_readings_contradict_a_forecast(home_of, tmp_path, level, fault):
    def forecast():
        settings = {"forecast": {"model": "by-hour", "folds": 1}}
        return Runner(home, "t", settings).result(forecasts.STEP)

    home = home_of(hours(0, 14 * 24, 1))
    assert live_coverage(forecast()) == {}
    hours(14 * 24, 15 * 24, level).write_parquet(tmp_path / "next.parquet")
    slackwater.ingest(tmp_path / "next.parquet", home=home, trace="t")
    assert live_coverage(forecast())["cpu"][0] == 20 * 24
    assert fault in drift(forecast()) if fault else drift(forecast()) is None


def test_the_drift_check_is_on_the_forecasts_asset():
    checks = defs.resolve_asset_graph().asset_check_keys
    assert dg.AssetCheckKey(asset_key("forecasts"), "live_coverage") in checks
