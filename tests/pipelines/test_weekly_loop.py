"""Advice from week to week: one folder of patches, what came of them, and checks for CI."""

import json

import numpy as np
import polars as pl
import pytest
import yaml

import slackwater
from slackwater.core.units import GIB, HOUR, MIB, WEEK

START = 1_741_564_800  # 10 March 2025


def week(number, name, kind="Deployment", **columns):
    times = pl.from_epoch(pl.Series(START + number * WEEK + HOUR * np.arange(168)))
    owner = f"shop/{kind}/{name}/app"
    usual = {"cpu": 0.5, "memory": 500.0 * MIB, "cpu_request": 2.0, "memory_request": 2.0 * GIB}
    named = {"workload": f"{owner}#0", "owner": owner, "time": times, "throttled": 0.0}
    return pl.DataFrame(named | usual | {"oom": False} | columns)


def ingest(home, *frames):
    slackwater.ingest(pl.concat(frames), home=home, trace="t", memory_kind="held")


def requests(file):
    (app,) = yaml.safe_load(file.read_text())["spec"]["template"]["spec"]["containers"]
    return app["resources"]["requests"]


def test_two_weeks(tmp_path, cli):
    home, folder = tmp_path / "home", tmp_path / "patches"
    command = ("rightsize", "--home", home, "--patches", folder, "--check")
    ingest(
        home,
        *(week(0, name) for name in ("good", "hurt", "waits", "gone")),
        week(0, "argo", "Rollout"),
    )
    assert cli(*command).code == cli(*command).code == 0
    (folder / "notes.txt").write_text("mine")
    argo = (folder / "shop_Rollout_argo.yaml").read_text()

    cut = {"cpu_request": 0.5, "memory_request": 575.0 * MIB}
    kills = np.isin(np.arange(168), [50, 90])
    hurt = week(1, "hurt", **cut, oom=kills, throttled=0.3)
    ingest(home, week(1, "good", **cut), hurt, week(1, "waits"), week(1, "argo", "Rollout", **cut))
    answer = slackwater.rightsize(home=home)
    assert answer.changes["workload", "resource"].rows() == [("shop/Deployment/hurt/app", "memory")]
    good = answer.applied.filter(workload="shop/Deployment/good/app", resource="cpu")
    assert good["applied"].dt.epoch("s").item() == START + WEEK
    assert good["saving", "saved_hours", "harmed"].row(0) == (1.5, pytest.approx(1.5 * 168), False)
    for said in (
        "saves 4.5 cores of CPU (756 core-hours",
        "OOM-killed 2 times",
        "throttled in 30%",
        "from before: 2 changes",
    ):
        assert said in answer.summary

    done = cli(*command, "--out", tmp_path / "a.json", "--summary")
    assert (done.code, "hurt/app (memory): it was OOM-killed" in done.out) == (1, True)
    written = json.loads((tmp_path / "a.json").read_text())
    assert written["summary"]["text"] == answer.summary
    assert (len(written["rows"]), len(written["summary"]["faults"])) == (8, 2)
    # What is in force stays, or kustomize would put the old amounts back.
    assert requests(folder / "shop_Deployment_good.yaml") == {"cpu": "500m", "memory": "575Mi"}
    assert requests(folder / "shop_Deployment_hurt.yaml") == {"cpu": "500m", "memory": "719Mi"}
    assert (folder / "shop_Rollout_argo.yaml").read_text() == argo
    assert not (folder / "shop_Deployment_gone.yaml").exists()
    assert (folder / "notes.txt").exists()

    (folder / "shop_Deployment_good.yaml").write_text("edited: true")
    assert "not marked as a patch of ours" in cli(*command).err
    slackwater.remove_trace("t", home=home)
    assert not list(home.glob("advice/*"))


def test_a_plan_is_checked_against_its_risk(tmp_path, cli):
    ingest(tmp_path, *(week(0, name, cpu=3.0) for name in "abcd"))
    command = ("plan", "--home", tmp_path, "--host", "cpu=8,memory=64Gi", "--check")
    assert cli(*command, "--out", tmp_path / "p.json", "--summary").code == 0
    written = json.loads((tmp_path / "p.json").read_text())
    assert (written["summary"]["hosts"], len(written["rows"])) == (2, 4)
    done = cli(*command, "--hosts", 1, "--risk", "5%")
    assert (done.code, "100% overload, against a risk of 5%" in done.out) == (1, True)
    assert cli(*command[:3], "--host", "cpu=64,memory=1Gi", "--hosts", 1, "--check").code == 1
    assert "add --out FILE.json" in cli(*command, "--summary").err


def test_later_readings_change_no_backtested_plan_on_advised_requests(tmp_path):
    rng, plans = np.random.default_rng(0), []
    levels = np.geomspace(200, 6000, 12)[:, None]
    memory = (levels + np.repeat(rng.exponential(150, (12, 21)), 24, axis=1)) * MIB
    cpu = rng.gamma(2, levels / 4000, memory.shape)
    for factor in (1, 3):
        later = np.where(np.arange(504) < 336, 1, factor ** np.linspace(0, 1, 504))
        weeks = [
            week(n, f"w{row}", cpu=(cpu[row] * later)[part], memory=(memory[row] * later)[part])
            for n, part in enumerate(np.split(np.arange(504), 3))
            for row in range(12)
        ]
        ingest(tmp_path / str(factor), *weeks)
        made = slackwater.plan(
            home=tmp_path / str(factor), host="cpu=16,memory=20Gi", requests="advice"
        )
        plans.append(made)
    before, after = (
        made.backtests.sort("origin", "policy")["origin", "policy", "hosts"] for made in plans
    )
    assert before["origin"].dt.epoch("s").max() == START + 2 * WEEK
    assert before.equals(after)
    assert plans[1].summary["hosts"] > plans[0].summary["hosts"]
