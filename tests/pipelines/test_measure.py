import json
import math
import os
import sys
import time

import polars as pl
import pytest

import slackwater

PYTHON = [sys.executable, "-I", "-S", "-c"]
CPU_BOUND = [*PYTHON, "sum(i * i for i in range(1_000_000))"]
MEMORY_BOUND = [*PYTHON, "a = bytearray(32 << 20)\nfor _ in range(3): a[:] = bytes(a)"]
needs_affinity = pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")


@pytest.fixture
def spec(tmp_path):
    def write(workloads, **settings):
        lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
        lines += ["[workloads]", *(f"{k} = {json.dumps(v)}" for k, v in workloads.items())]
        (tmp_path / "spec.toml").write_text("\n".join(lines))
        return tmp_path / "spec.toml"

    return write


def pairs_in(table):
    rows = table.filter(axis="interference").select("workload", "setting").rows()
    return {frozenset(pair) for pair in rows}


@needs_affinity
def test_real_programs_are_measured_alone_and_in_pairs(cli, spec, tmp_path):
    programs = {"cpu": CPU_BOUND, "memory": MEMORY_BOUND}
    path = spec(programs, repeats=2, cpus=[min(os.sched_getaffinity(0))], cores=[1], platform="box")
    assert cli("measure", path, "--out", tmp_path / "runs.csv").code == 0
    table = pl.read_csv(tmp_path / "runs.csv", infer_schema_length=None)
    assert dict(table["axis"].value_counts().rows()) == {
        "platform": 4,
        "scale_up": 4,
        "interference": 12,
    }
    assert table["value"].is_finite().all() and len(pairs_in(table)) == 3
    assert slackwater.complete(tmp_path / "runs.csv")["measured"].all()


def test_slowdown_is_the_time_beside_another_over_the_time_alone(spec):
    victim = ["sh", "-c", "sleep 0.1; if [ -e busy ]; then sleep 1.5; fi"]
    bully = ["sh", "-c", "touch busy; sleep 0.5; rm -f busy"]
    known = pl.DataFrame({"workload": ["victim", "bully"], "axis": "interference", "value": 1.0})
    known = known.with_columns(setting="workload")
    table = slackwater.measure(spec({"victim": victim, "bully": bully}, repeats=1), known=known)
    slowdown = dict(table.filter(axis="interference").select("workload", "value").rows())
    assert slowdown["victim"] > 2 * slowdown["bully"]


def test_later_workloads_are_run_only_beside_their_probes(spec):
    table = slackwater.measure(spec(dict.fromkeys("abcdefg", "true"), repeats=1))
    assert len(pairs_in(table)) == 10 + 3 * 2


def test_a_pair_that_fails_cannot_run(spec):
    exclusive = ["sh", "-c", "mkdir lock || exit 1; sleep 0.5; rmdir lock"]
    table = slackwater.measure(spec({"a": exclusive}, repeats=1))
    assert table.filter(axis="interference")["value"].to_list() == [math.inf]


def test_the_time_limit_ends_a_command_and_its_children(spec, tmp_path):
    slow = ["sh", "-c", "(sleep 1; touch survived) & wait"]
    table = slackwater.measure(spec({"slow": slow}, time_limit=0.1))
    assert table.select("axis", "value").rows() == [("platform", math.inf)]
    time.sleep(1.1)
    assert not (tmp_path / "survived").exists()


@pytest.mark.parametrize(
    ("workloads", "settings", "message"),
    [
        ({"a": "sh -c 'echo oops >&2; exit 3'"}, {}, "a fails alone; it exited with 3: oops"),
        ({"a": "./absent"}, {}, "./absent cannot be started"),
        ({"a": "true > file"}, {}, "no shell runs the command"),
        ({"a": "true"}, {"repeat": 2}, "repeat: no such setting"),
        ({}, {}, "workloads"),
    ],
)
def test_a_bad_spec_is_refused(cli, spec, workloads, settings, message):
    done = cli("measure", spec(workloads, **settings))
    assert done.code == 2 and message in done.err


def test_adaptive_pairs_start_with_a_ring_and_keep_to_their_budget(spec):
    programs = dict.fromkeys("abcdefgh", "true")
    pairs = pairs_in(slackwater.measure(spec(programs, repeats=1, pairs="adaptive", max_pairs=11)))
    assert len(pairs) == 11 and {frozenset("ab"), frozenset("ha")} <= pairs
    content = spec(programs, repeats=1, pairs="adaptive", tolerance="99%")
    assert 8 < len(pairs_in(slackwater.measure(content))) < 36


def test_advised_cells_are_measured_and_completed(cli, spec, tmp_path):
    (runs := tmp_path / "runs").mkdir()
    path, advice = spec(dict.fromkeys("abcdefg", "true"), repeats=1), tmp_path / "next.csv"
    cli("measure", path, "--out", runs / "1.csv")
    done = cli("probes", runs, "--cells", "--count", 3, "--tolerance", "0%", "--out", advice)
    assert "More runs would pay; measure 3 cells" in done.out
    assert (
        cli("measure", path, "--known", runs, "--cells", advice, "--out", runs / "2.csv").code == 0
    )
    assert pairs_in(pl.read_csv(runs / "2.csv")) == pairs_in(pl.read_csv(advice))
    assert (
        slackwater.complete(runs)
        .join(pl.read_csv(advice), on=["workload", "setting"])["measured"]
        .to_list()
        == [True] * 3
    )
    assert "would replace" in cli("measure", path, "--known", runs, "--out", runs / "2.csv").err
    assert "no command for" in cli("measure", spec({"z": "true"}), "--cells", advice).err
