"""Kill the command at random moments, and check the home after each.

`uv run python tests/killing.py 200` is the long version of test_kills.py.
"""

import importlib
import json
import multiprocessing
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path

import polars as pl

import slackwater
from slackwater.core.tables import inputs
from slackwater.warehouse.catalog import connect
from slackwater.warehouse.home import Home
from slackwater.warehouse.synthetic.readings import synthetic_fleet
from slackwater.warehouse.trace import Trace

QUICK = '[forecast]\ncandidates = ["by-hour"]\ntotal_candidates = []\n'


def run_command(arguments):
    sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    importlib.import_module("slackwater.cli.main").main(arguments)


class Victim:
    """Commands start from a process that has done its imports, so that kills land in real work."""

    def __init__(self, preload):
        self.context = multiprocessing.get_context("forkserver")
        self.context.set_forkserver_preload(["killing", "slackwater.cli.main", *preload])

    def run(self, arguments, kill_after=None):
        process = self.context.Process(target=run_command, args=([*map(str, arguments)],))
        process.start()
        began = time.perf_counter()
        process.join(kill_after)
        process.kill()
        process.join()
        assert process.exitcode in ((0,) if kill_after is None else (0, -9)), process.exitcode
        return time.perf_counter() - began, process.exitcode == -9


def snapshot(home):
    """The content of every stored table, less the columns and tables that hold a clock's time."""
    trace = Trace.open(Home(home))
    stored = [("input", trace.stored.tables | {"samples": trace.stored.samples})]
    stored += [(result.step, result.tables) for result in trace.stored.results]
    found = {}
    for step, tables in stored:
        for name, files in tables.items():
            rows = sum(len(pl.read_parquet(trace.home.locate(file))) for file in files)
            assert rows == sum(file.rows for file in files)
            found.setdefault((step, name), []).append(rows)
    found["cpu"] = round(trace.table(inputs.READINGS)["cpu"].sum(), 3)
    return found


def check_whole(home, old, new, bundle):
    now = snapshot(home)
    state = old if now["cpu"] == old["cpu"] else new
    assert now["cpu"] == state["cpu"]
    for key, rows in now.items():
        # Inputs change together. Each step's result is the old one or the new one.
        assert rows in ([state[key]] if key[0] == "input" else [old.get(key), new.get(key)]), key
    with connect(Home(home)) as session:
        assert (
            session.sql("SELECT count(*) FROM readings").fetchall()[0][0]
            == now["input", "readings"][0]
        )
    for report in home.glob("reports/*/index.html"):
        assert report.read_text("utf-8").rstrip().endswith("</html>")
    for folder in (bundle, Home(home).bundle_path("t")):
        slackwater.Predictor.load(folder)


def kill_many(folder, counts, seed=0):
    """`counts` says how often to kill each command. Returns how many kills came before its end."""
    readings = synthetic_fleet(workloads=6, days=5).readings
    recent = pl.col("time") > pl.col("time").max() - timedelta(days=1)
    readings.filter(~recent).write_parquet(folder / "old.parquet")
    readings.filter(recent).write_parquet(folder / "new.parquet")
    base, home, bundle = folder / "base", folder / "home", folder / "home" / "bundle"
    slackwater.ingest(folder / "old.parquet", home=base, trace="t")
    (base / "slackwater.toml").write_text(QUICK)
    slackwater.export(base / "bundle", home=base)
    commands = {
        "ingest": ["ingest", folder / "new.parquet", "--trace", "t"],
        "run": ["run", folder / "new.parquet", "--trace", "t"],
        "export": ["export", "--out", bundle, "--threshold", "0.9"],
    }
    victim = Victim(["slackwater.pipelines.definitions"] if {*counts} != {"ingest"} else [])
    rng, landed, old = random.Random(seed), Counter(), snapshot(base)
    for name, count in counts.items():
        arguments = [*commands[name], "--home", home]
        for number in range(count + 2):
            shutil.rmtree(home, ignore_errors=True)
            shutil.copytree(base, home)
            if number < 2:  # the first run warms caches, and the second is timed
                seconds, new = victim.run(arguments)[0], snapshot(home)
                continue
            landed[name] += victim.run(arguments, rng.uniform(0, seconds))[1]
            check_whole(home, old, new, bundle)
            victim.run(arguments)
            assert snapshot(home) == new
            assert not [path for path in (home / "drafts").iterdir() if path.is_dir()]
            assert not list(home.rglob(".*.swap-*/"))
    return landed


if __name__ == "__main__":
    total = int(sys.argv[1])
    shares = {"ingest": total // 2, "run": total // 4, "export": total // 4}
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(importlib.import_module("killing").kill_many(Path(scratch), shares)))
