import io
import tarfile
import zipfile
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import slackwater
from slackwater.core.errors import InputError
from slackwater.core.tables.inputs import READINGS, WORKLOADS
from slackwater.warehouse.home import Home
from slackwater.warehouse.ingest.cadence import Grid
from slackwater.warehouse.ingest.grid import to_grid
from slackwater.warehouse.ingest.samples import Ordered
from slackwater.warehouse.readers import READERS
from slackwater.warehouse.synthetic.readings import synthetic_fleet
from slackwater.warehouse.trace import Trace

START = datetime(2024, 1, 1, tzinfo=UTC)


def series(name, minutes, **values):
    times = [START + timedelta(minutes=minute) for minute in minutes]
    return pl.DataFrame({"workload": name, "time": times, **values})


def add(home, frame, **options):
    path = home.parent / "more.parquet"
    frame.write_parquet(path)
    return slackwater.ingest(path, home=home, trace="t", **options)


def stored(home, table=READINGS):
    return Trace.open(Home(home)).table(table).sort(table.key)


def contents(home):
    return {p: p.read_bytes() for p in home.rglob("*") if p.is_file() and p.suffix != ".lock"}


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 10), st.integers(0, 9)), min_size=1)
)
def test_gridding_agrees_with_a_plain_group_by(rows):
    raw = pl.DataFrame(rows, ["workload", "n", "cpu"], orient="row").select(
        "workload", pl.col("cpu") * 1.0, time=START + pl.duration(seconds=pl.col("n") * 200)
    )
    raw = raw.unique(["workload", "time"], keep="first", maintain_order=True)
    steps = raw.group_by("workload", pl.col("time").dt.truncate("5m"))
    expected = steps.agg(pl.mean("cpu"), cpu_max=pl.max("cpu")).sort("workload", "time")
    assert_frame_equal(to_grid(Ordered.sort(raw), Grid(300, 240)), expected)


def test_the_grid_is_never_finer_than_the_source_and_gaps_stay(home_of):
    home = home_of(series("a", [0, 60, 120, 300], cpu=1.0))
    fleet = Trace.open(Home(home)).fleet()
    assert (fleet.step_s, (fleet["cpu"][0] == 1).tolist()) == (3600, [1, 1, 1, 0, 0, 1])


def test_the_step_follows_most_of_the_traces_samples(home_of):
    home = home_of(series("a", range(0, 60, 5), cpu=1.0))
    assert "was 5 min, and is now 1 h" in add(home, series("b", range(0, 6000, 60), cpu=1.0)).notes
    add(home, series("a", range(60, 6000, 5), cpu=1.0))
    assert dict(stored(home)["workload"].value_counts().rows()) == {"a": 1200, "b": 100}


def test_the_same_source_again_changes_nothing(home_of):
    home = home_of(series("a", [0, 5], cpu=1.0))
    before = contents(home)
    assert not slackwater.ingest(home.parent / "source", home=home, trace="t").changed
    assert contents(home) == before


def test_newer_values_win_and_replace_starts_again(home_of):
    home = home_of(series("a", [0, 5], cpu=1.0, memory=7e9))
    add(home, series("a", [5, 10], cpu=2.0))
    assert stored(home).select("cpu", "memory").rows() == [(1, 7e9), (2, 7e9), (2, None)]
    add(home, series("b", [0], cpu=3.0), replace=True)
    assert stored(home).select("workload", "cpu").rows() == [("b", 3)]


def test_a_new_day_rewrites_one_chunk_and_gives_the_same_tables(home_of):
    readings = synthetic_fleet(workloads=6, days=16).readings
    last_day = pl.col("time") > pl.col("time").max() - timedelta(days=1)
    whole, home = home_of(readings), home_of(readings.filter(~last_day))
    before = set(Trace.open(Home(home)).files(READINGS))
    add(home, readings.filter(last_day))
    assert len(set(Trace.open(Home(home)).files(READINGS)) - before) == 1 < len(before)
    for table in (READINGS, WORKLOADS):
        assert_frame_equal(stored(home, table), stored(whole, table))


def test_spilling_and_resharding_lose_nothing(home_of, monkeypatch):
    readings = synthetic_fleet(workloads=24, days=1).readings
    whole, home = home_of(readings), home_of(readings.head(400))
    monkeypatch.setattr("slackwater.warehouse.ingest.staging._MEMORY_BYTES", 0)
    monkeypatch.setattr("slackwater.warehouse.ingest.readings._SHARD_WORKLOADS", 3)
    add(home, readings.slice(400))
    assert Trace.open(Home(home)).stored.shards == 8
    assert_frame_equal(stored(home), stored(whole))


def test_workloads_that_touch_an_end_are_censored(home_of):
    spans = {"all": range(0, 600, 5), "inner": range(100, 200, 5), "late": range(300, 600, 5)}
    home = home_of(pl.concat(series(name, minutes, cpu=1.0) for name, minutes in spans.items()))
    assert stored(home, WORKLOADS).select("censored_start", "censored_end", "ended").rows() == [
        (True, True, None),
        (False, False, START + timedelta(minutes=200)),
        (False, True, None),
    ]


def test_bad_input_leaves_the_home_as_it_was(home_of, tmp_path, cli):
    home = home_of(series("a", [0, 5], cpu=1.0))
    before, bad = contents(home), tmp_path / "bad.csv"
    bad.write_text("workload,time,cpu\na,2024-01-01,much\n")
    for source in (bad, tmp_path / "absent.csv"):
        failed = cli("ingest", source, "--home", home, "--trace", "t", "--replace")
        assert (failed.code, failed.err.count("\n")) == (2, 1) and source.name in failed.err
        assert cli("run", source, "--home", tmp_path / "new").code == 2
    assert contents(home) == before and not (tmp_path / "new").exists()


@pytest.mark.parametrize("name", ["../up", "a/b", "", "..", "x'); DROP TABLE t; --", "a" * 65])
def test_a_trace_name_cannot_be_a_path_or_code(tmp_path, name):
    with pytest.raises(InputError, match="cannot name a trace"):
        slackwater.ingest(tmp_path, home=tmp_path / "home", trace=name)


def archive(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
            for name, content in members.items():
                zipped.writestr(name, content)
        return path
    with tarfile.open(path, "w:gz") as tar:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return path


USAGE = b"workload,time,cpu\na,2024-01-01,1\n"


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
@pytest.mark.parametrize("largest_unpacked", [0, 1000])
def test_archives_are_read_and_write_nothing_outside(tmp_path, monkeypatch, name, largest_unpacked):
    monkeypatch.setattr("slackwater.warehouse.parsing.files.LARGEST_UNPACKED", largest_unpacked)
    source = archive(tmp_path / name, {"../../../escape.csv": USAGE, f"{tmp_path}/root.csv": USAGE})
    assert slackwater.ingest(source, home=tmp_path / "home").rows_used == 2
    assert not list(tmp_path.rglob("*.csv"))


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_truncated_and_overgrown_archives_are_refused(tmp_path, monkeypatch, name):
    source = archive(tmp_path / name, {"usage.csv": USAGE + bytes(3_000_000)})
    monkeypatch.setattr("slackwater.warehouse.parsing.files.GIB", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        slackwater.ingest(source, home=tmp_path / "home")
    monkeypatch.undo()
    source.write_bytes(source.read_bytes()[:-500])
    with pytest.raises(InputError, match="truncated or damaged"):
        slackwater.ingest(source, home=tmp_path / "home")


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr("slackwater.warehouse.parsing.delimited.BLOCK_BYTES", 1000)
    with pytest.raises(InputError, match="longer than"):
        read(USAGE + b"x" * 5000 + b"\n" + USAGE)


@pytest.mark.parametrize("format", READERS.names())
@pytest.mark.parametrize("content", [b"", b"\xff\xfe\x00\x01" * 50, b"no table here\n", b"{}\n"])
def test_every_reader_refuses_what_is_not_its_format(read, format, content):
    with pytest.raises(InputError, match=r"usage\.csv"):
        read(content, format=format)
