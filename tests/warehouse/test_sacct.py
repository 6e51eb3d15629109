import json
from datetime import UTC, datetime

import pytest

from slackwater.core.errors import InputError
from slackwater.core.units import GIB, HOUR
from slackwater.placement.evaluation.jobs import jobs_from

NOON = int(datetime(2024, 5, 1, 12, tzinfo=UTC).timestamp())


def dump(header, *lines):
    """Lines in which T9 stands for nine o'clock."""
    text = "\n".join([header, *lines]) + "\n"
    for hour in range(10):
        text = text.replace(f"|T{hour}", f"|2024-05-01T0{hour}:00:00")
    return {"jobs.txt": text}


def by_id(trace):
    return {job["workload"]: job for job in trace.workloads.to_dicts()}


def run_s(job):
    return (job["ended"] - job["started"]).total_seconds()


def test_a_held_job_waits_and_arrives_from_when_it_became_eligible(read):
    header = "JobID|Submit|Eligible|Start|End|Account|QOS"
    trace = read(dump(header, "1|T0|T4|T5|T6|physics|high", "2|T1|Unknown|T3|T4|art|low"))
    assert trace.workloads.select("account", "qos").rows() == [("physics", "high"), ("art", "low")]
    start_s = NOON - 12 * HOUR
    jobs = jobs_from(trace.workloads, start_s, NOON, pooled=True)
    assert jobs.select("workload", "submitted_s", "recorded_wait_s").rows() == [
        ("2", start_s + HOUR, 2 * HOUR),
        ("1", start_s + 4 * HOUR, HOUR),
    ]


@pytest.mark.parametrize(
    ("fields", "values"),
    [
        ("Start|End|Suspended", "T1|T9|06:00:00"),
        ("Start|End|Elapsed", "T1|T9|02:00:00"),
        ("Start|End|Elapsed|Suspended", "T1|T9|00:20:00|06:00:00"),  # Elapsed is out of date
        ("End|ElapsedRaw|Suspended", "T9|7200|06:00:00"),
    ],
)
def test_a_suspended_job_ran_only_for_the_rest_of_the_time(read, fields, values):
    job = by_id(read(dump(f"JobID|Submit|{fields}|TotalCPU", f"1|T0|{values}|06:00:00")))["1"]
    assert (job["started"].hour, run_s(job), job["cpu_mean"]) == (1, 2 * HOUR, 3)


def test_each_run_of_a_requeued_job_is_kept(read):
    lines = "7|T0|T1|T2|REQUEUED", "7|T2|T3|T6|COMPLETED"
    jobs = read(dump("JobID|Submit|Start|End|State", *lines)).workloads.to_dicts()
    assert [(job["outcome"], run_s(job)) for job in jobs] == [
        ("REQUEUED", HOUR),
        ("COMPLETED", 3 * HOUR),
    ]


@pytest.mark.parametrize(
    ("fields", "plain", "barred", "name"),
    [
        ("Constraints|JobName|Partition", "|x|gpu", "a100|h100|sim|gpu", "sim"),
        ("Constraints|JobName|Partition", "|x|gpu", "|a|b|gpu", "a|b"),
        ("JobName|Partition|Comment", "x|gpu|", "sim|gpu|this|that", "sim"),
        ("JobName|Partition|Comment", "x|gpu|", "a|b|gpu|this|that", "a|b"),
        ("JobName|WorkDir|Partition", "x|/|gpu", "a|b|/home/x|y|gpu", "a|b"),
        ("JobName|NCPUS|SubmitLine|Partition", "x|1||gpu", "|a||4|sbatch 'a || b'|gpu", "|a|"),
        ("SubmitLine|JobName|Partition", "|x|gpu", "srun a &&\n b &&\n c|sim|gpu", "sim"),
        ("WCKey|NCPUS|Partition", "|1|gpu", "a|b|4|gpu", None),
    ],
)
def test_bars_in_any_field(read, fields, plain, barred, name):
    lines = f"1|T0|{plain}|T1|T2", f"2|T0|{barred}|T1|T3"
    job = by_id(read(dump(f"JobID|Submit|{fields}|Start|End", *lines)))["2"]
    assert (job["name"], job["category"], run_s(job)) == (name, "gpu", 2 * HOUR)


def test_bars_that_could_shift_another_field_are_not_guessed_at(read):
    with pytest.raises(InputError, match=r"line 2: it is unclear which field.*--json"):
        read(dump("JobID|Submit|Start|End|JobName|User|Comment", "1|T0|T1|T2|a|b|c|d"))


@pytest.mark.parametrize(
    "text",
    [
        "JobID    JobName      State\n------ ---------- ----------\n1    sim  COMPLETED\n",
        "12_3   ann 2024-05-01T00:00:00 2024-05-01T01:00:00  COMPLETED \n",
    ],
)
def test_fixed_width_output_is_refused_with_the_command_to_run(read, text):
    with pytest.raises(InputError, match=r"fixed-width.*sacct -a -D --parsable2"):
        read({"jobs.txt": text})


def as_json(new):
    """Slurm wraps numbers that may be unset, and lists states, since release 23.02 or 23.11."""

    def number(value):
        wrapped = {"set": value is not None, "infinite": False, "number": value or 0}
        return wrapped if new else value

    def job(job_id, state, start, array=0, task_id=None, tasks=""):
        tres = [
            {"type": "cpu", "name": "", "count": 4},
            {"type": "mem", "name": None, "count": 2048},
            {"type": "gres", "name": "gpu:a100", "count": 2},
        ]
        used = {"seconds": 1799, "microseconds": 1_000_000}
        return {
            "job_id": job_id,
            "name": "a|b",
            "user": "ann",
            "account": "physics",
            "qos": "high",
            "array": {"job_id": array, "task_id": number(task_id), "task": tasks},
            "het": {"job_id": 0, "job_offset": number(None)},
            "state": {"current": [state] if new else state},
            "time": {
                "submission": NOON,
                "eligible": NOON + 60,
                "start": start,
                "end": start and start + 1000,
                "elapsed": start and 900,
                "suspended": start and 100,
                "limit": number(30 if start else None),
                "total": {"seconds": 0, "microseconds": 0},
            },
            "steps": [{"step": {"job_id": job_id}, "time": {"total": used}}] if start else [],
            "tres": {"allocated": tres if start else [], "requested": tres},
        }

    jobs = [
        job(5, "COMPLETED", NOON + 100),
        job(8, "FAILED", NOON + 200, array=6, task_id=0),
        job(6, "PENDING", 0, array=6, tasks="0x16"),
    ]
    return json.dumps({"meta": {}, "jobs": jobs}, indent=2 if new else None)


@pytest.mark.parametrize("new", [False, True])
def test_json(read, new):
    jobs = by_id(read({"jobs.json": as_json(new)}, timezone="Asia/Tokyo"))
    assert set(jobs) == {"5", "6_0", "6_1", "6_2", "6_4"}
    done, waiting = jobs["5"], jobs["6_4"]
    assert (done["started"].timestamp(), done["eligible"].timestamp()) == (NOON + 100, NOON + 60)
    assert (run_s(done), done["suspended_s"], done["cpu_mean"]) == (900, 100, 2)
    assert (done["name"], done["account"], done["qos"]) == ("a|b", "physics", "high")
    assert (done["time_limit_s"], waiting["time_limit_s"], waiting["started"]) == (1800, None, None)
    for job in (done, waiting):
        assert (job["cpu_request"], job["memory_request"], job["gpu_request"]) == (4, 2 * GIB, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (as_json(True)[:-200], r"line \d+: it is not one whole JSON document"),
        (as_json(False).replace('"current"', '"now"'), "not laid out as sacct --json"),
    ],
)
def test_damaged_json_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read({"jobs.json": text})
