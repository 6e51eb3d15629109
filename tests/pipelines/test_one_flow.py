"""Plans and replays read bundles, and share their policies."""

import re
import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from bundles import bundle_of
from plan_cases import fleet_of, noisy, planned, spec

import slackwater
from slackwater.core.errors import InputError
from slackwater.core.units import DAY, GIB, HOUR
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.predictions import Predictions
from slackwater.placement.pack.by_engine import EnginePacker, packer_for
from slackwater.placement.pack.problem import Problem
from slackwater.placement.policies.policy import PLACEMENTS
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.simulation_input import SimulationInput

START = datetime(2025, 3, 3, tzinfo=UTC)
QUICK = {"forecast": {"model": "by-hour", "folds": 1}}


def readings(count=8, **columns):
    """Half of the workloads are busy by day, and half by night."""
    step, row = np.tile(np.arange(8 * 24), count), np.repeat(np.arange(count), 8 * 24)
    frame = pl.DataFrame({"row": row, "step": step}).select(
        workload=pl.format("w{}", "row"),
        time=START + timedelta(hours=1) * pl.col("step"),
        cpu=pl.when((pl.col("step") + 12 * pl.col("row")) % 24 < 8).then(6.0).otherwise(1.0),
        tenant=pl.format("team{}", pl.col("row") % 2),
        cpu_request=8.0,
    )
    return frame.with_columns(**columns)


def test_a_bundle_alone_gives_the_plan_that_its_home_gives(cli, home_of, tmp_path, monkeypatch):
    hosts = pl.DataFrame({"host": list("abcdefgh"), "cpu": 8.0, "memory": 64.0 * GIB})
    home = home_of(readings(memory_request=4.0 * GIB), hosts)
    folder = slackwater.export(tmp_path / "bundle", home=home, settings=QUICK)
    asked = [{}, {"host": "cpu=16,memory=8Gi"}, {"policy": "period-aware"}, {"policy": "forecast"}]
    at_home = [slackwater.plan(home=home, settings=QUICK, **options) for options in asked]
    shutil.rmtree(home)
    monkeypatch.chdir(tmp_path)
    for options, expected in zip(asked, at_home, strict=True):
        plan = slackwater.plan(bundle=folder, **options)
        assert plan.summary == expected.summary and plan.placement.equals(expected.placement)
        assert plan.summary["hosts"] == 4
    done = cli("plan", "--bundle", folder, "--out", "plan.csv")
    assert "Have 4 hosts" in done.out and pl.read_csv("plan.csv")["host"].n_unique() == 4
    assert not Path("slackwater-data").exists()
    assert "no --trace or --report" in cli("plan", "--bundle", folder, "--report").err


def test_a_bundle_without_history_is_refused_for_a_plan(home_of, tmp_path):
    jobs = pl.DataFrame({"workload": ["a", "b"], "submitted": START, "ended": START})
    folder = slackwater.export(tmp_path / "bundle", home=home_of(jobs))
    with pytest.raises(InputError, match="holds no history to plan from"):
        slackwater.plan(bundle=folder)


def test_a_bundle_as_of_a_time_knows_nothing_later():
    cpu = noisy(6)
    changed = cpu.copy()
    changed[:, 6 * 24 :] = 9
    first, second = (bundle_of(fleet_of(c)).as_of(6 * DAY) for c in (cpu, changed))
    for ask in (
        lambda bundle: bundle.scenarios().scenarios,
        lambda bundle: bundle.demand(spec("cpu=8")).scenarios,
        lambda bundle: bundle.hourly_peaks(bundle.scenarios()),
        lambda bundle: bundle.shapes(bundle.scenarios(), np.arange(6)).level,
    ):
        np.testing.assert_array_equal(ask(first), ask(second))


@pytest.mark.parametrize(
    "name", ["peak", "percentile", "n-sigma", "max", "windows", "period-aware"]
)
def test_a_plan_and_a_replay_agree_on_when_a_host_is_full(name):
    fleet = fleet_of(noisy(5), cpu_request=4.0)
    bundle, predictions = bundle_of(fleet), Predictions()
    predictions.demand = bundle.scenarios()
    jobs = {"workload": fleet.names.tolist(), "submitted_s": fleet.end_s, "run_s": DAY}
    window = {"fleet": fleet, "window_s": (fleet.end_s, fleet.end_s + HOUR)}
    together = SimulationInput.of(jobs | {"service": True}, Hosts.of(100), **window)
    (level,) = next(iter(replay(together, name, predictions).predicted_peaks.values()))
    for cores, hosts in ((1.001 * level, 1), (0.999 * level, 2)):
        problem = Problem.of(bundle, spec(f"cpu={cores}", horizon_s=7 * DAY))
        assert len(packer_for(problem, name).fill(np.zeros(5, int))) == hosts


@pytest.mark.parametrize("name", sorted({*PLACEMENTS.names()} - {"oracle", "forecast"}))
def test_every_placement_of_a_replay_can_make_a_plan(name):
    owners = [f"owner{row // 3}" for row in range(12)]
    fleet = fleet_of(noisy(12, hours=96) / 4, cpu_request=2.0, memory_request=5.0, owner=owners)
    plan = planned(fleet, "cpu=8,memory=16", policy=name)
    assert len(plan.packing) >= 4 and plan.backtest.realized.by_host.max() <= 0.05
    assert all(len({owners[row] for row in rows}) == len(rows) <= 3 for rows in plan.packing.rows())


def test_a_plan_takes_no_queue_order_and_no_oracle():
    for name in ("easy", "oracle"):
        with pytest.raises(InputError, match="one placement that knows only the past"):
            planned(fleet_of([1.0]), "cpu=8", policy=name)


def test_a_users_policy_in_the_working_folder_plans_and_replays(home_of, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "policies.md").read_text()
    code = next(b for b in re.findall(r"```python\n(.*?)```", manual, re.S) if "class" in b)
    (tmp_path / "own_rules.py").write_text(code)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.delitem(sys.modules, "own_rules", raising=False)
    home, name = home_of(readings()), "own_rules.TenantsApart"

    plan = slackwater.plan(home=home, host="cpu=16", policy=name)
    teams = plan.placement.group_by("host").agg(pl.col("workload").str.tail(1).cast(int) % 2)
    assert plan.summary["hosts"] == 4 and {*map(tuple, teams["workload"].list.sort())} == {(0, 1)}
    assert slackwater.plan(home=home, host="cpu=16", policy=f"{name}:ratio=2").summary["hosts"] == 2
    rows = slackwater.evaluate(name, home=home, host="cpu=16", hosts=4, seeds=1)
    assert rows["overload"].to_list() == [0]


def test_a_filter_of_ones_own_is_obeyed_on_top_of_a_built_in_policy(monkeypatch):
    class Alone(PLACEMENTS.get("peak")):
        def choose(self, job, hosts):
            return next((host for host in hosts if not self.view.cluster.residents[host]), None)

    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(Alone=Alone))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    packer = packer_for(Problem.of(bundle_of(fleet_of([1.0] * 3)), spec("cpu=8")), "mine.Alone")
    assert isinstance(packer, EnginePacker) and len(packer.fill(np.zeros(9, int))) == 3


@pytest.mark.parametrize(
    ("columns", "hosts"),
    [({"gpu": 0.3}, 2), ({"gpu": 1.2}, 4), ({"gpu": 0.3, "gpu_request": 4.0}, 8)],
    ids=["a part of a device", "more than one", "by request"],
)
def test_gpus_are_planned_in_whole_devices(home_of, columns, hosts):
    plan = slackwater.plan(home=home_of(readings(**columns)), host="cpu=64,gpu=4").summary
    assert (plan["hosts"], plan["binding"]) == (hosts, "gpu")
