from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from job_logs import SACCT, SWF

import slackwater
from slackwater.core.errors import InputError
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import HOSTS, WORKLOADS
from slackwater.core.units import DAY, GIB, HOUR, MIB
from slackwater.warehouse.readers import read_source


@pytest.fixture
def read(tmp_path):
    def read(files, table=WORKLOADS, **settings):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        rows = read_source(tmp_path, table, IngestSettings(**settings)).to_dicts()
        return {row[table.key[0]]: row for row in rows}

    return read


def run_s(job):
    return (job["ended"] - job["started"]).total_seconds()


def pick(job, *names):
    return tuple(job[name] for name in names)


def test_swf(read):
    jobs = read({"log.txt": SWF})
    first = jobs["1"]
    assert first["started"] == datetime.fromtimestamp(1e9 + 10, UTC) and run_s(first) == 100
    assert pick(first, "cpu_request", "memory_request", "cpu_mean") == (4, 4 * MIB, 2)
    assert pick(first, "tenant", "name", "category", "time_limit_s") == ("7", "3", "2", 600)
    assert pick(jobs["2"], "started", "outcome", "name") == (None, "cancelled", None)
    assert (run_s(jobs["3"]), jobs["3"]["cpu_request"]) == (90, 2)
    assert read({}, HOSTS)["Tiny"]["cpu"] == 32


def test_a_damaged_swf_line_is_named(read):
    with pytest.raises(InputError, match="line 9: it has 3 fields"):
        read({"log.swf": SWF + "4 10 0"})


def test_swf_with_extra_fields(read):
    longer = "".join(
        f"{line}\n" if line.startswith(";") else f"{line} 0.5 gpu ; checked\n"
        for line in SWF.splitlines()
    )
    assert read({"log.txt": longer}) == read({"log.txt": SWF})
    with pytest.raises(InputError, match="line 9: it has 19 fields, not 18"):
        read({"log.txt": SWF + "4 " * 19})


def test_sacct(read):
    jobs = read({"jobs.txt": SACCT})
    assert set(jobs) == {
        "1",
        "2_1",
        "2_2",
        "2_4",
        "2_6",
        "2_9",
        "3",
        "4",
        "5",
        "5@2024-05-01T00:00:00",
    }
    first = jobs["1"]
    assert pick(first, "name", "nodes", "memory_request", "cpu_mean") == ('a|b "c', 2, 8 * GIB, 4)
    assert (run_s(first), first["time_limit_s"]) == (HOUR, DAY + 2 * HOUR + 184)
    assert pick(jobs["2_1"], "ended", "time_limit_s", "memory_request") == (None, None, 2000 * MIB)
    assert pick(jobs["2_4"], "started", "deployment", "time_limit_s") == (None, "2", 1800)
    assert jobs["2_4"]["memory_request"] == 8 * GIB
    assert pick(jobs["3"], "started", "outcome", "memory_request") == (None, "CANCELLED", None)
    assert pick(jobs["4"], "started", "memory_request") == (None, 6000 * MIB)
    assert pick(jobs["5"], "cpu_request", "gpu_request", "memory_request") == (16, 3, 1.5 * GIB)


def test_sacct_without_a_header_or_with_closing_bars(read):
    header, _, body = SACCT.partition("\n")
    expected = read({"jobs.txt": SACCT})
    assert read({"jobs.txt": SACCT.replace("\n", "|\r\n")}) == expected
    assert read({"jobs.txt": body}, columns=header.replace("|", "%30,")) == expected
    with pytest.raises(InputError, match="without a header"):
        read({})
    with pytest.raises(InputError, match="fields, not 4"):
        read({}, columns="JobID,Submit,Start,End")


def test_sacct_times_are_local_and_survive_a_change_of_clocks(read):
    text = "JobID|Submit|Start|End|Elapsed\n1|{0}01:30:00|{0}01:50:00|{0}01:10:00|00:20:00\n"
    job = read({"jobs.txt": text.format("2024-11-03T")}, timezone="America/New_York")["1"]
    assert (job["started"].hour, run_s(job)) == (5, 1200)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("JobID|JobName|State\n1|a|FAILED\n", "needs JobID, Submit.*--format"),
        (SACCT.replace("1-02:03:04", "soon"), "line 2: timelimit is 'soon'"),
        (SACCT.replace("|3|bob", "|n/a|bob"), "line 6: jobid is 'n/a'"),
        (SACCT.replace("4Gn", "lots"), "line 2: reqmem is 'lots'"),
    ],
)
def test_bad_sacct_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read({"jobs.txt": text})


def test_azure_v1_and_v2(read):
    vms = read(
        {
            "vmtable.csv": "a,s,d,0,2591400,99,10,50,Interactive,2,1.75\n"
            "b,s,d,600,900,99,10,50,Unknown,>24,>64\n"
        }
    )
    assert pick(vms["a"], "censored_start", "ended", "category") == (True, None, None)
    assert pick(vms["a"], "cpu_mean", "cpu_p95", "workload_class") == (0.2, 1, "interactive")
    assert pick(vms["b"], "cpu_request", "memory_request", "workload_class") == (30, 70 * GIB, None)
    assert run_s(vms["b"]) == 300


def google_files():
    def lines(template, events):
        return "".join(template.format(int(time * 1e6), *rest) + "\n" for time, *rest in events)

    jobs = [(0, 1, 0), (0, 1, 1), (700, 2, 0), (710, 2, 1), (800, 1, 4), (900, 2, 5), (950, 2, 8)]
    tasks = [(700, 0, 0), (700, 1, 0), (710, 0, 1), (720, 0, 2), (720, 0, 0), (730, 0, 1)]
    later = [(800, 2, 0), (900, 0, 4), (905, 1, 2), (905, 1, 0)]
    machines = [(0, 1, 0, 0.5), (0, 2, 0, 1), (700, 2, 1, 1), (800, 1, 2, 0.25)]
    return {
        "jobs.csv": lines("{},,{},{},u,2,n,logical", jobs),
        "tasks-0.csv": lines("{},,2,{},,{},u,2,9,0.125,0.25,0,0", tasks),
        "tasks-1.csv": lines("{},,2,{},,{},u,2,9,0.5,0.5,0,0", later)
        + f"{2**63 - 1},,2,1,,5,u,2,9,,,,\n",
        "machines.csv": lines("{},{},{},platform,{},0.5", machines),
    }


def test_google_by_job(read):
    jobs = read(google_files())
    assert jobs["1"]["censored_start"] and not jobs["2"]["censored_start"]
    assert jobs["2"]["submitted"] == datetime(2011, 5, 1, 23, tzinfo=UTC) + timedelta(seconds=100)
    assert pick(jobs["2"], "name", "outcome", "nodes", "cpu_request") == (
        "logical",
        "killed",
        2,
        0.25,
    )
    assert run_s(jobs["2"]) == 190
    assert {host: row["cpu"] for host, row in read({}, HOSTS).items()} == {"1": 0.25}


def test_google_by_task(read):
    tasks = read(google_files(), format="google-2011-tasks")
    assert set(tasks) == {"2/0", "2/1", "2/2"}
    assert pick(tasks["2/0"], "deployment", "name", "cpu_request") == ("2", "logical", 0.125)
    assert run_s(tasks["2/0"]) == 190
    assert tasks["2/1"]["ended"] is None


def test_real_logs(real_data, tmp_path):
    samples = real_data / "samples"
    kth = read_source(samples / "swf" / "KTH-SP2-1996-2.1-cln.swf.gz", WORKLOADS)
    known = pl.read_parquet(real_data / "jobs" / "kth.parquet")
    assert (kth["ended"] - kth["started"]).sum() == (known["ended"] - known["started"]).sum()
    columns = (
        "jobid,jobidraw,cluster,partition,qos,account,group,gid,user,uid,submit,eligible,start,end,"
        "elapsed,exitcode,state,nnodes,ncpus,reqcpus,reqmem,reqtres,alloctres,timelimit,nodelist,jobname"
    )
    slurm = read_source(samples / "slurm", WORKLOADS, IngestSettings(columns=columns))
    assert len(slurm) == 4285 and slurm["memory_request"].max() < 10_000 * GIB
    for source, rows in (("azure-v1/vmtable", 10), ("google-2011/job_events", 39_435)):
        done = slackwater.ingest(samples / source, home=tmp_path)
        assert (done.rows_used, done.rows_rejected) == (rows, 0)
