import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import duckdb
import polars as pl
import pytest

import slackwater
from slackwater.core.errors import HomeError, InputError
from slackwater.core.tables import all_tables
from slackwater.core.tables.inputs import READINGS
from slackwater.serving.journal import Event, Journal, journal_path
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace

USAGE = "workload,time,cpu\n{},2024-01-01,1\n"


@pytest.fixture
def home(read):
    return read(USAGE.format("a")).home


def add(home, workload, trace="t", **options):
    source = home.parent / f"{workload}.csv"
    source.write_text(USAGE.format(workload))
    slackwater.ingest(source, home=home, trace=trace, **options)


def workloads(home):
    return sorted(slackwater.sql("SELECT workload FROM readings", home=home)["workload"])


def test_every_table_is_a_commented_view_in_plain_duckdb(home):
    with duckdb.connect(home / "warehouse.duckdb", read_only=True) as session:
        views = session.sql("SELECT view_name FROM duckdb_views WHERE comment IS NOT NULL")
        assert {name for (name,) in views.fetchall()} == set(all_tables())
        assert session.sql("SELECT trace, cpu, memory FROM readings").fetchall() == [("t", 1, None)]


@pytest.mark.parametrize("flags", [["-readonly"], []])
def test_an_open_shell_blocks_nothing(home, flags):
    command = [
        sys.executable,
        "-m",
        "duckdb_cli",
        "-list",
        "-noheader",
        *flags,
        home / "warehouse.duckdb",
    ]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as shell:

        def count():
            print("SELECT count(*) FROM readings;", file=shell.stdin, flush=True)
            return shell.stdout.readline().strip()

        assert count() == "1"
        assert workloads(home) == ["a"]
        add(home, "b")
        assert workloads(home) == ["a", "b"]
        assert count() == "1"  # its files outlive their replacement


def test_a_moved_home_works_wherever_it_is(home):
    moved = shutil.move(home, home.parent / "it's [odd]*")
    assert workloads(moved) == ["a"]
    add(moved, "b", trace="2019")
    assert slackwater.sql("SELECT trace FROM traces", home=moved)["trace"].sort().to_list() == [
        "2019",
        "t",
    ]


def test_queries_cannot_change_the_warehouse(home):
    with pytest.raises(InputError, match="read-only"):
        slackwater.sql("DROP VIEW readings", home=home)


def test_ingests_at_once_all_land(home):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: add(home, name), "bcde"))
    assert workloads(home) == list("abcde")


def test_replaced_files_go_only_after_the_grace_period(home):
    (old,) = (home / "data" / "readings").iterdir()
    os.utime(old, (0, 0))
    add(home, "b")
    assert old.exists()
    os.utime(old, (0, 0))
    add(home, "c")
    assert not old.exists() and workloads(home) == list("abc")


def test_a_newer_home_is_refused(home):
    (home / "manifest.json").write_text(json.dumps({"format": 3, "traces": "changed"}))
    with pytest.raises(HomeError, match="format version 3"):
        add(home, "b")


def test_a_lost_manifest_does_not_pass_for_an_empty_home(home):
    (home / "manifest.json").unlink()
    with pytest.raises(HomeError, match="no manifest"):
        add(home, "b")


def test_a_damaged_file_is_named_and_replace_mends_it(home):
    (file,) = (home / "data" / "readings").iterdir()
    file.write_bytes(file.read_bytes()[:50])
    with pytest.raises(HomeError, match=f"{file.name} is damaged"):
        Trace.open(Home(home)).table(READINGS)
    add(home, "a", replace=True)
    assert workloads(home) == ["a"]


def test_a_damaged_catalog_is_rebuilt(home):
    (home / "warehouse.duckdb").write_bytes(b"not a database")
    assert workloads(home) == ["a"]


def test_a_failed_write_is_explained_and_loses_nothing(home):
    limit = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (1500, 1500))"
    code = f"{limit}; from slackwater.cli.main import main; main()"
    (home.parent / "b.csv").write_text(USAGE.format("b"))
    arguments = ["ingest", home.parent / "b.csv", "--home", home, "--trace", "t"]
    done = subprocess.run(
        [sys.executable, "-B", "-c", code, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 2 and "File too large" in done.stderr
    assert workloads(home) == ["a"]


def test_traces_are_listed_described_and_removed(home, cli):
    add(home, "b", trace="other")
    assert slackwater.traces(home=home).select("trace", "readings").rows() == [
        ("t", 1),
        ("other", 1),
    ]
    assert "b.csv" in cli("traces", "other", "--home", home).out
    assert "one of t, other" in cli("report", "--home", home).err
    assert cli("traces", "t", "--remove", "--home", home).code == 0
    assert workloads(home) == ["b"]


def test_formulas_stay_text_in_csv(read, cli, tmp_path):
    home, out = read(USAGE.format("=1+1")).home, tmp_path / "out.csv"
    cli(
        "sql",
        "SELECT workload, -cpu AS n, [1, 2] AS list FROM readings",
        "--home",
        home,
        "--out",
        out,
    )
    assert pl.read_csv(out).row(0) == ("'=1+1", -1, "[1,2]")


def test_queries_may_give_intervals_and_repeat_a_name(home):
    query = "SELECT cpu, cpu, end_time - start_time AS length FROM readings, traces WHERE cpu = ?"
    assert slackwater.sql(query, [1], home=home).to_dicts() == [
        {"cpu": 1, "cpu_2": 1, "length": 300}
    ]


def test_removing_a_trace_deletes_its_data_at_once(home):
    add(home, "kept", trace="other")
    before = set((home / "data").rglob("*.parquet"))
    add(home, "first", trace="doomed")
    add(home, "second", trace="doomed")  # the files that this replaces hold its data too
    (home / "bundles").mkdir()
    with closing(Journal(journal_path(home / "bundles/doomed"))) as journal:
        journal.append("doomed", Event("job", "submitted", 1.0, 1.0, {}))
    slackwater.remove_trace("doomed", home=home)
    assert set((home / "data").rglob("*.parquet")) == before
    assert not any(b"doomed" in path.read_bytes() for path in home.rglob("*.*") if path.is_file())
    assert workloads(home) == ["a", "kept"]


@pytest.mark.parametrize("name", ["h[x]", "h*", "h?x", "it's {a,b} 100%41#"])
def test_a_homes_path_is_never_a_pattern(tmp_path, name):
    add(tmp_path / "hx", "neighbour")
    add(tmp_path / name, "own")
    assert workloads(tmp_path / name) == ["own"]


def test_a_home_that_duckdb_cannot_open_is_refused_before_it_is_made(tmp_path):
    with pytest.raises(InputError, match="backslash"):
        add(tmp_path / "a\\b", "own")
    assert not (tmp_path / "a\\b").exists()
