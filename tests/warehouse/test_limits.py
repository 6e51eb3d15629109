"""Input past a limit is refused by a process that may not take much memory."""

import bz2
import gzip
import subprocess
import sys
import zipfile

import polars as pl
import pytest
import xlsxwriter

import slackwater
from slackwater.core.errors import InputError
from slackwater.core.units import GIB, MIB
from slackwater.warehouse.parsing.compression import zstd

HEADER, ROW = b"workload,time,cpu\n", b"a,2024-01-01T00:00:00Z,1\n"
# Thread stacks count towards the cap, so their number is fixed.
CAPPED = f"""
import os, resource
os.environ.update(POLARS_MAX_THREADS="2", OMP_NUM_THREADS="1")
resource.setrlimit(resource.RLIMIT_DATA, ({3 * GIB // 2},) * 2)
from slackwater.cli.main import main
main()
"""


def endless_stream(path):
    compress = {".gz": gzip.compress, ".bz2": bz2.compress, ".zst": zstd.compress}[path.suffix]
    row = b"a" * 1000 + ROW
    path.write_bytes(compress(HEADER) + compress(row * 1024) * 20_000)  # 20 GB


def overgrown_archive(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("usage.csv", HEADER + ROW)
        zipped.filelist[0].file_size = 100 * GIB


def overgrown_workbook(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("xl/workbook.xml", b" " * (200 * MIB))


def stray_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "workload")
        sheet.write("XFD1048576", 1)


def endless_line(path):
    with path.open("wb") as file:
        starts = {".swf": b"; Version: 2\n", ".jsonl": b'{"workload": "a"}\n'}
        file.write(starts.get(path.suffix, HEADER + ROW))
        file.truncate(GIB)  # sparse


def no_table(path):
    path.write_bytes(HEADER + ROW + b"x\n" * (8 * MIB))


def stray_time(path):
    path.write_bytes(HEADER + ROW * 200 + b"a,2124-01-01T00:00:00Z,1\n")


def endless_arrays(path):
    rows = (f"{job}_[1-100000]|2024-05-01T00:00:00|Unknown|Unknown\n" for job in range(2000))
    path.write_text("JobID|Submit|Start|End\n" + "".join(rows))


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("a.csv.gz", endless_stream, "200 times its size"),
        ("a.csv.bz2", endless_stream, "200 times its size"),
        ("a.csv.zst", endless_stream, "200 times its size"),
        ("a.xlsx", overgrown_workbook, "200 times its size"),
        ("a.xlsx", stray_cell, "spans over 30,000,000 cells"),
        ("a.jsonl", endless_line, "over 8 MiB long"),
        ("a.zip", overgrown_archive, "unpacks to over 1 GiB"),
        ("a.csv", endless_line, "longer than 8 MiB"),
        ("a.swf", endless_line, "over 8 MiB long"),
        ("a.csv", no_table, "line 3: it has 1 fields, not 3"),
        ("a.csv", stray_time, "line 202: the time 2124-01-01"),
        ("a.txt", endless_arrays, "10,000,000 tasks"),
    ],
)
def test_refused_under_a_memory_cap(tmp_path, name, write, cause):
    write(tmp_path / name)
    command = [sys.executable, "-c", CAPPED, "ingest", tmp_path / name, "--home", tmp_path / "home"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and cause in done.stderr
    assert not (tmp_path / "home").exists()


def test_a_fleet_too_large_for_memory_is_refused_before_it_is_laid_out(home_of):
    seconds = [[0, 1, 2, 90 * 86_400 * (number % 2) + 3] for number in range(20_000)]
    readings = pl.DataFrame({"workload": map(str, range(20_000)), "time": seconds, "cpu": 1.0})
    readings = readings.explode("time").with_columns(pl.col("time") + 1_700_000_000)
    with pytest.raises(InputError, match=r"workloads over 7,776,804 steps need .* longer --step"):
        slackwater.periods("groups", home=home_of(readings, step="1s"))
