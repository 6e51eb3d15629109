"""A real Dask scheduler and worker processes, on loopback."""

import os
import signal
from contextlib import suppress

import dagster as dg
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from polars.testing import assert_frame_equal

import slackwater
from slackwater.core.tables.inputs import READINGS
from slackwater.core.tables.profiles import PROFILES
from slackwater.pipelines.definitions import defs
from slackwater.pipelines.orchestration.assets import step_asset
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.steps.profiles import STEP
from slackwater.warehouse.synthetic.readings import synthetic_fleet


@pytest.fixture(scope="module")
def cluster():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as running:
        yield running


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A folder that is read in several groups, and stored in several shards."""
    monkeypatch.setattr("slackwater.warehouse.ingest.readings._SHARD_WORKLOADS", 4)
    monkeypatch.setattr("slackwater.warehouse.ingest.intake._GROUP_BYTES", 50_000)
    source = tmp_path / "fleet"
    source.mkdir()
    for (name,), rows in synthetic_fleet(workloads=12, days=5).readings.group_by("workload"):
        rows.write_parquet(source / f"{name}.parquet")
    return source


def test_a_cluster_gives_the_same_tables(cluster, source, tmp_path, cli):
    address = cluster.scheduler_address
    slackwater.ingest(source, home=tmp_path / "here")
    assert cli("ingest", source, "--home", tmp_path / "there", "--dask", address).code == 0
    ingested = cluster.scheduler.n_tasks
    here, there = Runner(tmp_path / "here"), Runner(tmp_path / "there")
    with slackwater.cluster(address):
        profiles = there.result(STEP).table(PROFILES)
    assert cluster.scheduler.n_tasks > ingested > 4
    assert_frame_equal(there.trace.table(READINGS), here.trace.table(READINGS))
    assert_frame_equal(profiles, here.result(STEP).table(PROFILES))


@pytest.mark.parametrize("task", ["_read_group", "write_shard", "_query_shard"])
def test_a_worker_killed_midway_changes_no_table(cluster, source, tmp_path, task):
    class Killer(WorkerPlugin):
        """Kills the first worker that starts its second task of a kind."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing" and key.startswith(task)
            if self.started == 2:
                with suppress(FileExistsError):
                    mark.touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)

    def tables(home):
        slackwater.ingest(source, home=home)
        return Runner(home).trace.table(READINGS), Runner(home).result(STEP).table(PROFILES)

    mark = tmp_path / "killed"
    with Client(cluster) as client:
        client.wait_for_workers(2)
        client.register_plugin(Killer(), name="killer")
        with slackwater.cluster(cluster.scheduler_address):
            there = tables(tmp_path / "there")
        client.unregister_worker_plugin("killer")
    assert mark.exists()
    for remote, local in zip(there, tables(tmp_path / "here"), strict=True):
        assert_frame_equal(remote, local)


def test_dagsters_resource_sends_work_to_the_cluster(cluster, source, tmp_path):
    trace = slackwater.ingest(source, home=tmp_path).trace
    instance, before = dg.DagsterInstance.ephemeral(), cluster.scheduler.n_tasks
    instance.add_dynamic_partitions("slackwater_traces", [trace])
    resource = {"config": {"home": str(tmp_path), "dask": cluster.scheduler_address}}
    config = {"resources": {"slackwater": resource}}
    done = dg.materialize([step_asset(STEP)], config, instance, defs.resources, partition_key=trace)
    assert done.success and cluster.scheduler.n_tasks > before + 1


def test_periods_forecasts_and_sweeps_are_the_same_on_a_cluster(cluster, home_of):
    def answers(home):
        return [
            slackwater.periods(home=home),
            slackwater.forecast(home=home, resource="cpu"),
            slackwater.evaluate(["n-sigma", "joint"], home=home, host="cpu=16", hosts=2, seeds=2),
        ]

    readings = synthetic_fleet(workloads=10, days=8).readings
    here, there = answers(home_of(readings)), home_of(readings)
    before = cluster.scheduler.n_tasks
    with slackwater.cluster(cluster.scheduler_address):
        for local, remote in zip(here, answers(there), strict=True):
            assert_frame_equal(remote, local)
    assert cluster.scheduler.n_tasks > before + 3
