"""Files as people save them give the clean file's result, or a message that names the cause."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slackwater.core.errors import InputError
from slackwater.warehouse.parsing.rows import Rows
from slackwater.warehouse.parsing.times import Times

TIMES = [datetime(2024, 3, 13, 23, 55, tzinfo=UTC) + timedelta(minutes=5 * i) for i in range(3)]
EXPECTED = [
    ("007", time, cpu, 2.0**29) for time, cpu in zip(TIMES, (0.25, 1.5, 1234.5), strict=True)
]


def table(
    header="workload,time,cpu,memory",
    time="%Y-%m-%dT%H:%M:%SZ",
    separator=",",
    end="\n",
    cpu=("0.25", "1.5", "1234.5"),
    memory="536870912",
):
    spell = time if callable(time) else lambda moment: moment.strftime(time)
    rows = [("007", spell(t), value, memory) for t, value in zip(TIMES, cpu, strict=True)]
    return end.join([header.replace(",", separator), *map(separator.join, rows)]) + end


SPELLINGS = {
    "clean": table(),
    "semicolons and decimal commas": table(separator=";", cpu=("0,25", "1,5", "1.234,5")),
    "tabs": table(separator="\t"),
    "spaces after commas": table(separator=", "),
    "grouped thousands": table(cpu=("0.25", "1.5", '"1,234.5"'), memory='"536,870,912"'),
    "mark and Windows line ends": "\ufeff" + table(end="\r\n"),
    "old Mac line ends": table(end="\r"),
    "no last line end": table().rstrip(),
    "letter case": table("Workload,TIME,CPU,Memory"),
    "title and empty rows": "Usage, March\n\n" + table(end="\n\n") + ",,,\n  \n",
    "two files joined": table() + table(),
    "quantities": table(cpu=("250m", "1500m", "1234.5"), memory="512Mi"),
    "units in headings": table("workload,timestamp,CPU (cores),Memory [MiB]", memory="512"),
    "day first": table(time="%d/%m/%Y %H:%M"),
    "month first, twelve hours": table(time="%m/%d/%y %I:%M:%S %p"),
    "German": table(time="%d.%m.%Y %H:%M"),
    "month names": table(time='"%B %d, %Y %H:%M"'),
    "mail": table(time='"%a, %d %b %Y %H:%M:%S GMT"'),
    "compact": table(time="%Y%m%d%H%M%S"),
    "offset": table(time=lambda t: f"{t + timedelta(hours=5.5):%Y-%m-%d %H:%M:%S}.000+05:30"),
    "epoch seconds": table(time=lambda t: str(int(t.timestamp()))),
    "epoch milliseconds": table(time=lambda t: str(int(t.timestamp() * 1000))),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_readings(read, name):
    readings = read(SPELLINGS[name]).readings
    assert readings.select("workload", "time", "cpu", "memory").rows() == EXPECTED


@given(
    st.lists(st.datetimes(datetime(1975, 1, 1), datetime(2200, 1, 1)), min_size=1, max_size=5),
    st.sampled_from("T "),
    st.sampled_from(["seconds", "milliseconds", "microseconds"]),
    st.sampled_from(["", "Z", "+00:00", "-03:30", "+0545", "+02"]),
    st.sampled_from(["UTC", "Asia/Tokyo"]),
)
def test_iso_times_read_the_same_beside_other_spellings(moments, gap, precision, zone, local):
    def parsed(texts):
        rows = Rows("f", pl.DataFrame({"time": texts}).with_row_index("line"))
        Times(local).parse(rows, {"time": None})
        return rows.frame["time"].dt.epoch("us").to_list()

    texts = [moment.isoformat(gap, precision) + zone for moment in moments]
    assert parsed(texts) == pytest.approx(parsed([*texts, "1 May 2024"])[:-1], abs=2, rel=0)


REFUSALS = {
    "": "usage.csv: the file is empty",
    "workload,time,cpu\n": "no rows",
    "a,b,c\n1,2,3\n": "usage.csv: the columns in line 1 are a, b, c; a readings table also needs",
    "time,pod,cpu\n2024-01-01,a,1\n": "also needs workload",
    "host,time,cpu\na,2024-01-01,1\n": "also needs workload",
    table(cpu=("low", "high", "low")): "usage.csv, line 2: cpu is 'low', not a number",
    table(cpu=("1", "-2", "3")): "line 3: cpu is negative",
    table(cpu=("10%", "20%", "30%")): "cpu is '10%'",
    table("workload,time,CPU (%),memory"): "cpu cannot be read in '%'",
    table("workload,time,cpu,CPU"): "more than one column is cpu",
    table("workload,time,cpu,memory_requst"): "if it is memory_request",
    table(time="01/02/2024 %H:%M"): "line 2: time is '01/02/2024 23:55'.*--dates",
    table(cpu=('"1,234"', "2", "3")): "line 2: cpu is '1,234'.*--decimal",
    table(time=lambda t: str(t.minute)): "counts seconds or spreadsheet days",
    table()[:-22]: "line 4: the file ends in the middle of a row",
    table(memory="1") + '007,2024-03-14,1,"2\n007,2024-03-15,1,2\n': "line 5: a quote opens",
    table() + "007,1970-01-01,1,1\n": "line 5: the time 1970-01-01 00:00 is .* days from",
    table().encode("utf-16"): "save it as CSV UTF-8",
    table().replace("007", "caf\xe9").encode("latin-1"): "save it as CSV UTF-8",
    b"PAR1" + bytes(50): "truncated or damaged",
}


@pytest.mark.parametrize("content", REFUSALS, ids=range(len(REFUSALS)))
def test_bad_or_doubtful_files_are_refused_with_the_cause(read, content):
    with pytest.raises(InputError, match=REFUSALS[content]):
        read(content)


def test_options_settle_what_is_doubtful(read):
    text = 'pod,when,use\na,01/02/2024 10:00,"1,234"\n'
    columns = "workload=pod,time=when,cpu=use:millicores"
    found = read(text, columns=columns, dates="month-first", decimal="point", timezone="Asia/Tokyo")
    assert found.readings.select("time", "cpu").row(0) == (
        datetime(2024, 1, 2, 1, tzinfo=UTC),
        1.234,
    )


def test_the_hour_that_repeats_when_clocks_go_back_is_two_hours(read):
    clock = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    rows = [f"{w},2024-10-27 {time},{i}" for i, time in enumerate(clock) for w in "ab"]
    readings = read("\n".join(["workload,time,cpu", *rows]), timezone="Europe/Berlin").readings
    assert readings["cpu"].to_list() == [0, 1, 2, 3, 4, 5] * 2
    assert set(readings.filter(workload="a")["time"].diff().drop_nulls()) == {timedelta(minutes=30)}


def test_rejected_rows_keep_their_lines_across_blocks(read, monkeypatch):
    monkeypatch.setattr("slackwater.warehouse.parsing.delimited.BLOCK_BYTES", 2000)
    lines = ["Title", "workload,time,cpu", *(f"a,{1_700_000_000 + 300 * i},1" for i in range(600))]
    lines[10], lines[200], lines[400], lines[500] = "", "a,1", "a,1700000000,x", "a,1,2,3"
    found = read("\n".join(lines))
    assert found.rejected.select("line", "reason").rows() == [
        (201, "it has 2 fields, not 3"),
        (401, "cpu is 'x', not a number"),
        (501, "it has 4 fields, not 3"),
    ]
    assert (found.done.rows_read, found.done.rows_used, len(found.readings)) == (599, 596, 596)


def test_percent_is_of_the_request_or_makes_the_trace_normalised(read):
    sized = read("workload,time,cpu,cpu_request\na,2024-01-01,50%,4\n", columns="cpu=cpu:percent")
    assert (sized.readings["cpu"][0], sized.info.normalised) == (2, False)
    series = "timestamp,value\n2024-01-01,50\n"
    files = read(
        {"web.csv": series, "db.csv": series, "README.txt": "hi"}, columns="cpu=value:percent"
    )
    assert files.readings.select("workload", "cpu").rows() == [("db", 0.5), ("web", 0.5)]
    assert files.info.normalised and "README.txt" in files.done.notes


def test_a_wide_table_has_a_column_for_each_workload(read):
    text = '"Time","web","db"\n2024-01-01 00:00:00,512 MiB,\n2024-01-01 00:05:00,1.5 GiB,2 GiB\n'
    found = read(text, columns="memory=*:bytes")
    assert found.readings.select("workload", pl.col("memory") / 2**30).rows() == [
        ("db", 2),
        ("web", 0.5),
        ("web", 1.5),
    ]
    assert found.done.rows_read == found.done.rows_used == 3


def test_one_folder_can_hold_every_table(read):
    found = read(
        {
            "usage.csv.gz": table(),
            "jobs.csv": "workload,submitted,ended,nodes\nj,2024-03-13,,2\n",
            "hosts.csv": "Host;CPU;Memory\nh;64;512Gi\n",
            "runs.csv": "workload,axis,setting,value\nj,Scale-Out,m*2,inf\n",
        }
    )
    assert found.workloads.select("workload", "derived").rows() == [("j", False), ("007", True)]
    assert found.hosts.row(0)[:3] == ("h", 64, 2**39)
    assert found.measurements.row(0)[1:4] == ("scale_out", "m*2", float("inf"))


def test_a_damaged_table_in_a_folder_is_not_passed_over(read):
    with pytest.raises(InputError, match=r"more\.csv"):
        read({"usage.csv": table(), "more.csv": "workload,cpu\na,1\n"})
