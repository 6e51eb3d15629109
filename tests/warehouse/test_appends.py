"""A trace depends on what its sources hold, not on the pieces or the order in which they came."""

import random
from itertools import pairwise

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from usage_files import at, csv, usage

import slackwater
from slackwater.core.errors import InputError
from slackwater.core.tables.inputs import READINGS, TRACES, WORKLOADS
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace

# Weeks of readings are stored from Thursday to Wednesday.
THURSDAY = 3 * 24 * 60


def random_samples(rng):
    rows = []
    for tenant, name in rng.sample([(t, n) for t in ("prod", "dev") for n in "abc"], 4):
        cadence, minute = rng.choice([0.5, 1, 1, 5, 15]), THURSDAY - rng.randrange(60)
        for _ in range(rng.randrange(1, 40)):
            memory = rng.choice([None, 2e9, 3e9])
            time = at(minute + rng.randrange(3) / 60)
            rows.append((name, tenant, time, rng.uniform(0, 4), memory, rng.choice([2.0, 4.0])))
            minute += cadence * rng.choice([1] * 12 + [2, 30, 3000])
    columns = ["workload", "tenant", "time", "cpu", "memory", "cpu_request"]
    return pl.DataFrame(rows, columns, orient="row").cast({"memory": pl.Float64})


def random_jobs(rng):
    rows = set()
    for _ in range(25):
        submitted = rng.randrange(4) * 100
        started = submitted + rng.randrange(50)
        rows.add((str(rng.randrange(6)), submitted, started))
    jobs = [(job, at(a), at(b), at(b + rng.randrange(90)), 4.0) for job, a, b in sorted(rows)]
    return pl.DataFrame(
        jobs, ["workload", "submitted", "started", "ended", "cpu_request"], orient="row"
    )


def random_pieces(table, rng):
    """By time, by workload or by chance; some rows come twice."""
    if (order := rng.choice([table.columns[2], "workload", None])) is None:
        table = table.sample(fraction=1, shuffle=True, seed=rng.randrange(99))
    table = table.sort(order) if order else table
    cuts = [0, *sorted(rng.sample(range(1, len(table)), 2)), len(table)]
    pieces = [table[a : b + rng.randrange(3)] for a, b in pairwise(cuts)]
    return rng.sample(pieces, len(pieces))


@pytest.mark.parametrize("seed", range(12))
def test_any_pieces_in_any_order_give_the_trace_of_one_ingest(home_of, tmp_path, seed):
    rng = random.Random(seed)
    table = random_jobs(rng) if seed % 3 == 0 else random_samples(rng)
    whole = Trace.open(Home(home_of(table)))
    for number, piece in enumerate(random_pieces(table, rng)):
        piece.write_parquet(tmp_path / f"{number}.parquet")
        done = slackwater.ingest(tmp_path / f"{number}.parquet", home=tmp_path / "h", trace="t")
        assert done.values_replaced == 0
    pieced = Trace.open(Home(tmp_path / "h"))
    for each in (READINGS, WORKLOADS, TRACES):
        assert_frame_equal(pieced.table(each), whole.table(each), check_exact=True)


def test_a_step_that_two_files_share_keeps_its_peak(append):
    append("1.csv", usage([0, 2]) + usage([1], 9).partition("\n")[2])
    found = append("2.csv", usage(range(3, 10)))
    assert found.readings.select("cpu", "cpu_max", "covered_s").rows() == [
        (2.6, 9, None),
        (1, 1, None),
    ]


def test_one_sample_of_a_step_can_be_corrected(append):
    append("1.csv", usage([0, 2, 3, 4]) + usage([1], 9).partition("\n")[2])
    found = append("2.csv", usage([1], 6))
    assert (found.readings["cpu", "cpu_max"].row(0), found.done.values_replaced) == ((2, 6), 1)


def test_means_and_peaks_may_come_in_files_of_their_own(append):
    append("mean.csv", usage([0], 1))
    found = append("peak.csv", csv("workload,time,cpu_max", [("a", at(0), 3)]))
    assert (found.readings["cpu", "cpu_max"].row(0), found.done.values_replaced) == ((1, 3), 0)


@pytest.mark.parametrize(
    ("table", "header", "row", "column"),
    [
        ("readings", "workload,time,cpu", ("a", at(0)), "cpu"),
        ("workloads", "workload,submitted,ended,cpu_request", ("j", at(0), at(9)), "cpu_request"),
        ("hosts", "host,cpu", ("h",), "cpu"),
        ("measurements", "workload,axis,setting,value", ("a", "platform", "x"), "value"),
    ],
)
def test_a_correction_can_be_undone(append, table, header, row, column):
    good, bad = (csv(header, [(*row, value)]) for value in (2, 7))
    append("good.csv", good)
    for name, content, value in (("bad.csv", bad, 7), ("good.csv", good, 2)) * 2:
        found = append(name, content)
        assert (getattr(found, table)[column].to_list(), found.done.values_replaced) == ([value], 1)
    assert not append("good.csv", good).done.changed
    assert found.sources["source"].to_list() == ["bad.csv", "good.csv"]


def test_a_file_again_with_its_zone_gives_back_what_it_had_overwritten(append):
    append("monday.csv", usage(range(0, 1440, 60), 1), timezone="America/New_York")
    assert append("tuesday.csv", usage(range(1440, 2880, 60), 2)).done.values_replaced == 5
    found = append("tuesday.csv", usage(range(1440, 2880, 60), 2), timezone="America/New_York")
    assert found.readings["cpu"].to_list() == [1] * 24 + [2] * 24
    assert (found.info.start_time, found.done.values_replaced, len(found.sources)) == (
        at(300),
        24,
        2,
    )


def test_jobs_again_with_their_zone_are_not_further_runs(append):
    jobs = csv("workload,submitted", [("7", at(60))])
    append("jobs.csv", jobs)
    found = append("jobs.csv", jobs, timezone="Europe/Berlin")
    assert found.workloads["workload", "submitted"].rows() == [("7", at(0))]


def test_a_file_again_for_other_rows_adds_them(append):
    text = csv("workload,time,kind,value", [("a", at(0), "cpu", 2), ("a", at(0), "ram", 4)])
    append("all.csv", text, columns="kind==cpu,cpu=value")
    found = append("all.csv", text, columns="kind==ram,memory=value:GiB")
    assert found.readings["cpu", "memory"].rows() == [(2, 4 * 2**30)]


def test_of_a_folder_only_the_new_file_is_read(append):
    append("logs/1.csv", usage([0, 5]), "logs")
    append("fix.csv", usage([5], 3))
    found = append("logs/2.csv", usage([10]), "logs")
    assert (found.done.rows_read, found.readings["cpu"].to_list()) == (1, [1, 3, 1])
    assert not append("logs/2.csv", usage([10]), "logs").done.changed
    with pytest.raises(InputError, match=r"1\.csv and 3\.csv both have 'a'"):
        append("logs/3.csv", usage([0], 2), "logs")


def test_a_file_that_only_shares_its_name_does_not_overwrite_a_trace(append):
    append("eu/usage.csv", usage([0], 1), trace=None)
    assert append("more/usage.csv", usage([5], 1), trace=None).done.changed
    with pytest.raises(InputError, match=r"would replace 1 value .* give --trace usage"):
        append("us/usage.csv", usage([0], 2), trace=None)
    assert append("us/usage.csv", usage([0], 2), trace="usage").done.values_replaced == 1


def test_the_command_says_what_it_merged_and_replaced(append, cli, tmp_path):
    home = append("1.csv", usage([0, 5, 10])).home
    (tmp_path / "2.csv").write_text(usage([0, 15, 15]) + usage([5], 2).partition("\n")[2])
    said = cli("ingest", tmp_path / "2.csv", "--home", home, "--trace", "t").out
    assert "Merged 2 rows with others, and replaced 1 value of earlier ingests" in said
