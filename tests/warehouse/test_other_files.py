import bz2
import gzip
import io
import json
import random
import tarfile
import zipfile
from datetime import UTC, datetime, timedelta

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import slackwater
from slackwater.core.errors import InputError
from slackwater.warehouse.parsing.compression import zstd

TIMES = [datetime(2024, 3, 1, 10) + timedelta(minutes=5 * step) for step in range(3)]
ROWS = [("007", time, cpu) for time, cpu in zip(TIMES, (0.25, 1.0, 1.5), strict=True)]
EXPECTED = [(name, time.replace(tzinfo=UTC), cpu) for name, time, cpu in ROWS]
HEADER = ["workload", "time", "cpu"]
FRAME = pl.DataFrame(ROWS, HEADER, orient="row")
CSV = FRAME.write_csv().encode()


def workbook(sheets, corner=(0, 0), formats=None):
    """`formats` gives number formats by column."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        styles = {at: book.add_format({"num_format": code}) for at, code in (formats or {}).items()}
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for down, row in enumerate(rows, corner[0]):
                for at, cell in enumerate(row):
                    sheet.write(down, corner[1] + at, cell, *[styles[at]] if at in styles else [])
    return content.getvalue()


def zipped(name, content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(name, content)
    return packed.getvalue()


def tarred(name, content):
    packed, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(content)
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def usage(trace):
    return trace.readings.select(HEADER).rows()


SAME = {
    "a.xlsx": workbook({"usage": [HEADER, *ROWS]}),
    "b.xlsx": workbook({"notes": [["Read me"]], "usage": [["Title"], [], HEADER, *ROWS]}, (2, 1)),
    "c.xlsx": workbook({"early": [HEADER, ROWS[0]], "empty": [], "late": [HEADER, *ROWS[1:]]}),
    "d.zip": zipped("in/usage.xlsx", workbook({"usage": [HEADER, *ROWS]})),
    "a.csv.zst": zstd.compress(CSV[:30]) + zstd.compress(CSV[30:]),
    "a.tar.zst": zstd.compress(tarred("usage.csv", CSV)),
    "a.jsonl": FRAME.write_ndjson(),
    "a.json.zst": zstd.compress(FRAME.write_ndjson().replace("\n", "\r\n\r\n").encode()),
}


@pytest.mark.parametrize("name", SAME)
def test_each_kind_of_file_gives_the_same_readings(read, name):
    assert usage(read({name: SAME[name]})) == EXPECTED


@pytest.mark.parametrize(("code", "cores"), [("0%", 2), ("0.000%", 2), ('0.0"%"', 0.02)])
def test_a_workbooks_percentages_are_read_as_shown(read, code, cores):
    rows = [["workload", "time", "util", "cpu_request"], ["a", TIMES[0], 0.5, 4]]
    files = {"a.xlsx": workbook({"usage": rows}, (1, 2), {2: code})}
    assert read(files, columns="cpu=util:percent").readings["cpu"].item() == pytest.approx(cores)


def test_a_bad_cell_is_named_by_its_sheet_and_row(read):
    sheets = {"good": [HEADER, *ROWS], "bad": [HEADER, ["b", TIMES[0], "lots"]]}
    with pytest.raises(InputError, match=r"a\.xlsx/bad\.csv, line 5: cpu is 'lots'"):
        read({"a.xlsx": workbook(sheets, (3, 0))})


def test_json_fields_may_be_nested_or_come_late(read, monkeypatch):
    monkeypatch.setattr("slackwater.warehouse.parsing.lines.BLOCK_BYTES", 200)
    records = [
        {"metric": "use", "labels": {"pod": "a"}, "ts": 1_700_000_100 + 300 * n, "cpu": 1}
        for n in range(20)
    ]
    records[-2] |= {"memory": float("nan")}
    records[-1] |= {"cpu": "250m", "memory": 2**30}
    text = "\n".join(map(json.dumps, records))
    readings = read({"a.ndjson": text}, columns="workload=labels.pod").readings
    assert readings.select("workload", "cpu", "memory").rows()[-2:] == [
        ("a", 1, None),
        ("a", 0.25, 2**30),
    ]


def test_json_lines_of_different_things_are_not_merged(read):
    two = FRAME.join(pl.DataFrame({"container": ["app", "proxy"]}), how="cross")
    with pytest.raises(InputError, match="differ in container"):
        read({"a.jsonl": two.write_ndjson()})


def test_options_that_take_one_file_take_these_too(tmp_path):
    hosts = [["host", "cpu", "licences"], ["h", 100, 6]]
    (tmp_path / "hosts.xlsx").write_bytes(workbook({"notes": [["Read me"]], "hosts": hosts}))
    (tmp_path / "tenants.jsonl").write_text('{"tenant": "a", "cpu": 1, "licences": 2}\n')
    shares = slackwater.share(tmp_path / "tenants.jsonl", tmp_path / "hosts.xlsx")
    assert shares["tasks"].to_list() == [pytest.approx(3)]


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.lazy(),
        FRAME.to_pandas(),
        FRAME.to_pandas().set_axis([7, 8, 9]).astype({"workload": "category"}),
        FRAME.to_pandas().set_index(["workload", "time"]),
        FRAME.to_pandas().set_index("time").rename_axis(None).tz_localize("UTC"),
    ],
)
def test_frames(frame, tmp_path):
    assert slackwater.ingest(frame, home=tmp_path).trace == "frame"
    assert (
        slackwater.sql("SELECT workload, time, cpu FROM readings", home=tmp_path).rows() == EXPECTED
    )


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ([1, 2], "it is a list, not a path or a polars or pandas frame"),
        (pd.DataFrame({"workload": ["a", 1.5]}), "frame: it cannot be read as a table"),
        (FRAME.drop("time"), "frame: the columns are workload, cpu; .* needs time"),
    ],
)
def test_what_is_no_such_frame_is_refused(source, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        slackwater.ingest(source, home=tmp_path)


NOISE = random.Random(0).randbytes(5000)
CLOUDWATCH = {"MetricDataResults": [{"Id": "m", "Timestamps": ["2024-03-01"], "Values": [1]}]}
FOREIGN = {
    "a.json": (json.dumps(CLOUDWATCH, indent=2), "CloudWatch's JSON"),
    "b.json": (json.dumps(CLOUDWATCH), "CloudWatch's JSON"),
    "c.json": (FRAME.write_json(), "it is JSON, but .* one object on each line"),
    "d.jsonl": ('{"pod": "a", "use": 1}\n' * 2, "the columns are pod, use; .* --columns"),
    "e.jsonl": (FRAME.write_ndjson()[:-9], "line 3: it is not a whole JSON object"),
    "pbs": ("03/01/2024 10:00:00;E;1.head;user=a ctime=1 start=2 end=3\n", "PBS or Torque log"),
    "sge": ("# Version: 8\nall.q:n1:g:u:job:1:sge:0:10:20:30" + ":0" * 34, "Grid Engine log"),
    "lsb.acct": ('"JOB_FINISH" "10.1" 1700000000 1 500 "u" "a,b"\n', "LSF log"),
    "page.csv": ("<!DOCTYPE html>\n<p>Sign in, please</p>", "an HTML page"),
    "notes.txt": ("Dear all, hello.\nSee below.\nThanks\n", "it is text, but no table"),
    "noise.csv": (NOISE, "binary data of no known kind"),
    "noise.xlsx": (NOISE, "binary data of no known kind"),
    "noise.csv.zst": (NOISE, "truncated or damaged"),
    "noise.csv.bz2": (NOISE, "truncated or damaged"),
    "noise.tar.zst": (NOISE, "truncated or damaged"),
    "cut.csv.zst": (zstd.compress(CSV)[:-8], "truncated or damaged"),
    "cut.xlsx": (SAME["a.xlsx"][:-300], "truncated or damaged"),
    "bare.xlsx": (zipped("xl/workbook.xml", "<workbook/>"), "truncated or damaged"),
    "empty.xlsx": (workbook({"empty": []}), "the workbook is empty"),
    "old.xls": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "save it as plain .xlsx"),
    "a.pdf": (b"%PDF-1.7\n1 0 obj\n", "it is a pdf file"),
    "a.7z": (b"7z\xbc\xaf\x27\x1c\x00\x04" + NOISE, "a 7z archive; unpack it"),
    "twice.zip": (zipped("a.zip", zipped("a.csv", CSV)), "not inside another archive"),
    "gzipped.csv": (gzip.compress(CSV), r"end its name with \.gz"),
    "bzipped": (bz2.compress(CSV), r"end its name with \.bz2"),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_any_other_file_is_refused_as_what_it_is(read, name):
    content, cause = FOREIGN[name]
    with pytest.raises(InputError, match=cause):
        read({name: content})
