from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import slackwater
from slackwater.bundle.format import unpack
from slackwater.core.errors import NotApplicable
from slackwater.core.tables.shares import FAIR_ORDERS, TENANT_SHARES
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.steps import deepplace, fairness

START = datetime(2025, 3, 3, tzinfo=UTC)
HOSTS = pl.DataFrame({"host": ["a", "b"], "cpu": [6, 6]})


def jobs(count=80):
    times = [START + timedelta(minutes=10 * number) for number in range(count)]
    table = pl.DataFrame({"submitted": times, "cpu_request": [1, 3] * (count // 2)})
    return table.with_columns(
        workload=pl.format("job-{}", pl.int_range(count)),
        ended=pl.col("submitted") + timedelta(minutes=20),
        tenant=pl.format("team-{}", "cpu_request"),
    )


def readings(last_days_scale=1.0):
    hour, workload = np.meshgrid(np.arange(24 * 9), np.arange(9))
    cpu = (0.1 + (hour % 24 // 8 == workload % 3)) * np.where(hour < 24 * 6, 1, last_days_scale)
    table = pl.DataFrame({"workload": workload.ravel().astype(str), "cpu": cpu.ravel()})
    return table.with_columns(time=START + pl.duration(hours=pl.Series(hour.ravel())))


def test_a_trace_is_shared_by_each_tenants_usual_task(home_of):
    shares = slackwater.share(home=home_of(jobs(), HOSTS))
    assert shares.select("tenant", "tasks").rows() == [("team-1", 6), ("team-3", 2)]
    with pytest.raises(NotApplicable, match="hosts table"):
        slackwater.share(home=home_of(jobs()))


def test_fairness_says_what_it_had_to_make_up(home_of):
    result = Runner(home_of(jobs().drop("tenant"), HOSTS)).result(fairness.STEP)
    setup = result.metadata["setup"]
    assert "Tenants are synthetic" in setup and "times as fast" in setup
    assert result.table(FAIR_ORDERS)["policy"].to_list() == ["tsf", "drf", "drfh", "cdrf", "cmmf"]
    assert result.table(TENANT_SHARES)["tenant"].n_unique() == 2


def test_training_from_the_command_to_the_replay(cli, home_of):
    pytest.importorskip("jax")
    homes = [home_of(readings(scale), HOSTS.with_columns(cpu=2)) for scale in (1, 3)]
    for home in homes:
        done = cli("train", "--iterations", 2, "--home", home)
        assert done.code == 0 and "iteration" in done.out and "On unseen days" in done.out
    results = [Runner(home, settings={"train": {"iterations": 2}}) for home in homes]
    files = [runner.result(deepplace.STEP).file(deepplace.WEIGHTS_FILE) for runner in results]
    assert files[0] == files[1], "the replayed days must not reach the weights"
    assert unpack(deepplace.WEIGHTS_FILE, files[0])["until_s"] == START.timestamp() + 6 * 86400

    assert "Resumed at iteration 2" in cli("train", "--iterations", 3, "--home", homes[0]).out
    options = {"home": homes[0], "seeds": 1, "bounds": False}
    assert "shipped" not in slackwater.evaluate("deepplace", **options)["setup"][0]
    assert "shipped" in slackwater.evaluate("deepplace", train="50%", **options)["setup"][0]


def test_training_needs_readings(cli, home_of):
    pytest.importorskip("jax")
    done = cli("train", "--home", home_of(jobs(), HOSTS))
    assert done.code == 2 and "needs CPU readings" in done.err
