"""Readers of public usage traces, on small files written from each format's description."""

import json
from datetime import UTC, datetime

import polars as pl
import pytest

import slackwater
from slackwater.core.errors import InputError

GWA = [
    "CPU cores",
    "CPU usage [%]",
    "Memory capacity provisioned [KB]",
    "Memory usage [KB]",
    *(
        f"{what} throughput [KB/s]"
        for what in ("Disk read", "Disk write", "Network received", "Network transmitted")
    ),
]


def test_bitbrains_counts_seconds_and_sets_switched_off_rows_aside(read):
    rows = [
        (1_400_000_101, 4, 50),
        (1_400_000_102, 4, 150),
        (1_400_000_400, 0, 0),
        (1_400_000_700_000, 2, 10),
    ]
    lines = [["Timestamp [ms]", *GWA], *([*row, 2048, 1024, 1, 2, 3, 4] for row in rows)]
    text = "\n".join(";\t".join(map(str, line)) for line in lines) + "\n"
    found = read({"fastStorage/2013-8/7.csv": text, "rnd/2013-7/7.csv": text})
    assert found.workloads["workload"].to_list() == ["7", "rnd-7"]
    assert found.readings.select("cpu", "cpu_max", "memory", "disk").row(0) == (3, 4, 2**20, 3072)
    assert found.rejected.select("file", "line", "malformed").row(1) == (
        "rnd/2013-7/7.csv",
        4,
        False,
    )
    assert found.info.memory_kind == "active" and len(found.readings) == 4


@pytest.mark.parametrize("odd", ["1;2;3", ";".join("1" * 10), ";".join("x" * 9), "", "1;" * 7])
def test_one_odd_line_changes_no_other_row_of_bitbrains(read, odd):
    lines = [";".join(["Timestamp [ms]", *GWA])]
    lines += [f"{1_400_000_000 + 300 * i};\t4;{i / 7};2048;{i};1;2;3;4" for i in range(300)]
    clean = "\n".join(lines) + "\n"
    quick = read({"1.csv": clean, "2.csv": clean})
    careful = read({"1.csv": clean, "2.csv": "\n".join([*lines[:9], odd, *lines[9:], ""])})
    assert careful.readings.equals(quick.readings) and len(quick.readings) == 600
    assert careful.rejected.select("file", "line").rows() == [("2.csv", 10)] * bool(odd)


def test_materna_has_decimal_commas_and_days_first(read):
    lines = [["Timestamp", *GWA], ["02.01.2016 10:05:00", "2", "12,5", "2048", "1024", *"0000"]]
    text = "\n".join(";".join(f'"{cell}"' for cell in line) for line in lines)
    found = read({"Materna-Trace-2/01.csv": text, "Materna-Trace-2/01.csv.bak": text})
    assert found.readings.select("workload", "time", "cpu").rows() == [
        ("2-01", datetime(2016, 1, 2, 10, 5, tzinfo=UTC), 0.25)
    ]


def test_alibaba_marks_of_no_value_are_gaps_not_readings(read):
    meta = "c_1,m_1,50,app_1,started,400,800,2\nc_1,m_1,600,app_1,started,200,800,2\n"
    usage = "c_1,m_1,0,50,101,,,,,,\nc_1,m_1,300,-1,-1,,,,,,\nc_1,m_1,600,150,50,,,,,,\n"
    found = read({"container_meta.csv": meta, "container_usage.csv": usage})
    assert found.readings.select("cpu", "memory", "cpu_request").rows() == [
        (2, None, 4),
        (3, 0.01, 2),
    ]
    assert "3 readings of -1 or 101" in found.done.notes
    assert found.info.normalised and not found.info.real_dates


def test_alibaba_batch_rows_that_make_no_sense_are_counted(read):
    rows = ["ins_1,M1,j_1,1,Terminated,10,20,m_1,1,1,50,90,1,1"] * 2 + [
        "ins_2,M1,,1,Terminated,10,20,m_1,1,1,50,90,1,1",
        "ins_3,M1,j_1,1,Terminated,10,20,m_1,1,1,90,50,1,1",
    ]
    found = read({"batch_instance.csv": "\n".join(rows)})
    assert found.workloads["cpu_mean"].to_list() == [0.5]
    assert found.rejected["reason"].to_list() == [
        "it is created twice",
        "it has no job",
        "its maximum is below its mean",
    ]
    tasks = read({"batch_task.csv": "M1,3,j_1,1,Running,10,0,50,0.5\n"}).workloads
    assert tasks.select("cpu_request", "memory_request", "ended").row(0) == (1.5, 0.015, None)


VM = "A" * 40
AZURE_READINGS = f"0,{VM},1,50,25\n300,{VM},1,100,50\n"


def test_azure_readings_are_scaled_by_the_vmtable_if_it_is_there(read):
    vmtable = f"{VM},sub,dep,0,900,99,10,20,Interactive,8,32\n"
    found = read({"vm_cpu_readings-file-7-of-125.csv.gz": AZURE_READINGS, "vmtable.csv": vmtable})
    assert found.readings.select("cpu", "cpu_max", "tenant").rows() == [
        (2, 4, "sub"),
        (4, 8, "sub"),
    ]
    assert not (found.info.normalised or found.info.real_dates)
    alone = read(AZURE_READINGS)
    assert alone.info.normalised and alone.readings["cpu"].to_list() == [0.25, 0.5]
    with pytest.raises(InputError, match=r"2017 \(V1\) and 2019"):
        read({"usage.csv": AZURE_READINGS, "vmtable.csv": vmtable.replace(VM, "B" * 40)})


@pytest.mark.parametrize("last_column", ["", ",0.1"])
def test_google_2011_usage_starts_when_the_window_opens(read, last_column):
    line = "600000000,900000000,3418309,7,4155527081,0.25,0.5,0,0,0,0.6,0,0,0.75,0,,,0,0"
    readings = read({"task_usage/part-00003-of-00500.csv.gz": line + last_column}).readings
    assert readings.select("workload", "time", "cpu", "cpu_max", "memory", "memory_max").rows() == [
        ("3418309/7", datetime(2011, 5, 1, 23, tzinfo=UTC), 0.25, 0.75, 0.5, 0.6)
    ]


@pytest.mark.parametrize("as_text", [str, int])
def test_google_2019_counts_what_runs_in_an_alloc_once(read, as_text):
    def line(index, alloc):
        ids = {"start_time": 600_000_000, "collection_id": 2**62 + 1, "instance_index": index}
        ids |= {"machine_id": 5, "alloc_collection_id": alloc}
        usage = {"average_usage": {"cpus": 0.25, "memory": 0.5}, "maximum_usage": {"cpus": 0.75}}
        return json.dumps({name: as_text(value) for name, value in ids.items()} | usage)

    lines = [line(0, 0), line(1, 9), "", "{cut", *(line(n, 9) for n in range(2, 200))]
    found = read({"instance_usage-000000000000.json.gz": "\n".join(lines)})
    assert found.readings.select("workload", "cpu", "cpu_max", "memory").rows() == [
        (f"{2**62 + 1}-0", 0.25, 0.75, 0.5)
    ]
    assert found.rejected.filter("malformed")["line"].to_list() == [4]


@pytest.mark.parametrize(
    ("path", "options", "workloads"),
    [
        ("samples/alibaba-2018", {}, 16),
        ("samples/cloudwatch", {"columns": "cpu=value:percent"}, 2),
        ("samples/crane", {"columns": "cpu=value:cores"}, 8),
    ],
)
def test_real_samples(real_data, tmp_path, path, options, workloads):
    done = slackwater.ingest(real_data / path, home=tmp_path, **options)
    assert done.rows_read == done.rows_used
    assert slackwater.traces(home=tmp_path).select(pl.col("workloads")).item() == workloads
