"""Whole runs on a full disk, on a read-only one, two at once, and after damage."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from killing import QUICK, snapshot

import slackwater
from slackwater.core.errors import HomeError
from slackwater.warehouse.home import Home
from slackwater.warehouse.synthetic.readings import synthetic_fleet
from slackwater.warehouse.trace import Trace

COMMAND = Path(sys.executable).with_name("slackwater")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    readings = synthetic_fleet(workloads=4, days=2).readings
    readings.write_parquet(folder / "t.parquet")
    readings.with_columns(cpu=1.0).write_parquet(folder / "more.parquet")
    (folder / "home").mkdir()
    (folder / "home" / "slackwater.toml").write_text(QUICK)
    slackwater.run(folder / "t.parquet", home=folder / "home")
    return folder


@pytest.fixture
def home(finished, tmp_path):
    return shutil.copytree(finished / "home", tmp_path / "home")


def with_own_mounts(script, folder, **variables):
    """Runs a shell script that may mount file systems, which nothing else sees."""
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("this machine allows no private mounts")
    variables |= {"slackwater": COMMAND, "PATH": "/usr/bin:/bin"}
    run = [*private, script]
    return subprocess.run(run, cwd=folder, env=variables, capture_output=True, text=True)


@pytest.mark.parametrize("spare_kib", [0, 1500])
def test_a_full_disk_gives_a_message_and_the_next_run_finishes(finished, home, spare_kib):
    done = with_own_mounts(
        """
        mkdir disk && mount -t tmpfs -o size=64m disk disk && cp -r home disk/ || exit 9
        cat /dev/zero > disk/filler 2> /dev/null; truncate -s -"$spare"K disk/filler
        $slackwater run "$source" --trace t --home disk/home; code=$?
        cp -r disk/home after; exit $code
        """,
        home.parent,
        spare=str(spare_kib),
        source=finished / "more.parquet",
    )
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    assert re.search("^error: .*(space|disk is full)", done.stderr, re.MULTILINE), done.stderr
    after = home.parent / "after"
    assert snapshot(after)["input", "readings"] == snapshot(home)["input", "readings"]
    assert slackwater.run(finished / "more.parquet", trace="t", home=after).report.exists()


def test_a_read_only_home_answers_what_it_knows_and_refuses_the_rest(finished, home):
    done = with_own_mounts(
        """
        mount --bind home home && mount -o remount,bind,ro home || exit 9
        export SLACKWATER_HOME=home
        $slackwater sql "SELECT count(*) + 1000 FROM workloads" && $slackwater run "$source" &&
        $slackwater forecast --horizon 2h
        """,
        home.parent,
        source=finished / "t.parquet",
    )
    assert "1004" in done.stdout.replace(",", "") and "index.html" in done.stdout
    assert done.returncode == 2 and "Read-only file system; nothing was changed" in done.stderr


def test_two_first_runs_at_once_both_finish_with_the_right_tables(finished, tmp_path):
    (tmp_path / "slackwater.toml").write_text(QUICK)
    command = [COMMAND, "run", finished / "t.parquet", "--home", tmp_path]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert snapshot(tmp_path) == snapshot(finished / "home")
    slackwater.Predictor.load(tmp_path / "bundles" / "t")
    with duckdb.connect(tmp_path / "warehouse.duckdb", read_only=True) as session:
        assert session.sql("SELECT count(*) FROM results WHERE step = 'report'").fetchall() == [
            (1,)
        ]


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 1
    path.write_bytes(content)


def test_one_wrong_bit_in_an_input_is_named(home):
    file = home / Trace.open(Home(home)).stored.tables["readings"][0].path
    flip_a_bit(file)
    for ask in (
        lambda: slackwater.sql("SELECT sum(cpu) FROM Readings", home=home),
        lambda: slackwater.forecast("2h", home=home),
    ):
        with pytest.raises(HomeError, match=f"{file.name} is damaged"):
            ask()


def test_a_run_mends_damaged_results_and_bundles(finished, home):
    results = {result.step: result for result in Trace.open(Home(home)).stored.results}
    flip_a_bit(home / results["profiles"].tables["profiles"][0].path)
    (home / results["forecasts"].files["forecasts.parquet"].path).unlink()
    flip_a_bit(home / "bundles" / "t" / "forecasts.parquet")
    (home / "bundles" / "t" / "manifest.json").write_text("{")
    slackwater.run(finished / "t.parquet", home=home)
    assert snapshot(home) == snapshot(finished / "home")
    slackwater.Predictor.load(home / "bundles" / "t")


def test_a_bundle_outlives_a_kill_between_the_two_renames(home, tmp_path):
    out = slackwater.export(tmp_path / "out" / "bundle", home=home)
    dying = """
import os, sys, slackwater
rename = os.replace
os.replace = lambda old, new: os._exit(9) if old.name == "new" else rename(old, new)
slackwater.Predictor.load(sys.argv[1]).save(sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", dying, out]).returncode == 9 and not out.exists()
    assert "forecasts" in slackwater.Predictor.load(out).parts
    slackwater.export(out, home=home)
    assert list(out.parent.iterdir()) == [out]
