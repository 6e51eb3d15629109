"""A real Dask scheduler and worker processes, on loopback."""

import os
import signal
from functools import partial

import pytest
from distributed import LocalCluster
from polars.testing import assert_frame_equal

import slackwater
from slackwater.core.parallel import spread
from slackwater.core.tables.inputs import READINGS
from slackwater.core.tables.profiles import PROFILES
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


def test_a_cluster_gives_the_same_tables(cluster, tmp_path, cli, monkeypatch):
    monkeypatch.setattr("slackwater.warehouse.ingest.readings._SHARD_WORKLOADS", 4)
    monkeypatch.setattr("slackwater.warehouse.ingest.intake._GROUP_BYTES", 50_000)
    source, address = tmp_path / "fleet", cluster.scheduler_address
    source.mkdir()
    for (name,), rows in synthetic_fleet(workloads=12, days=5).readings.group_by("workload"):
        rows.write_parquet(source / f"{name}.parquet")
    slackwater.ingest(source, home=tmp_path / "here")
    assert cli("ingest", source, "--home", tmp_path / "there", "--dask", address).code == 0
    ingested = cluster.scheduler.n_tasks
    here, there = Runner(tmp_path / "here"), Runner(tmp_path / "there")
    with slackwater.cluster(address):
        profiles = there.result(STEP).table(PROFILES)
    assert cluster.scheduler.n_tasks > ingested > 4
    assert_frame_equal(there.trace.table(READINGS), here.trace.table(READINGS))
    assert_frame_equal(profiles, here.result(STEP).table(PROFILES))


def test_work_survives_a_worker_killed_midway(cluster, tmp_path):
    def square(mark, number):
        if number == 5 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2

    with slackwater.cluster(cluster.scheduler_address):
        squares = list(spread(partial(square, tmp_path / "killed"), range(10), "Squares"))
    assert squares == [number**2 for number in range(10)] and (tmp_path / "killed").exists()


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
