"""Job tables as people have them, and ids that repeat."""

import pytest
from usage_files import at, csv

import slackwater
from slackwater.core.errors import InputError

HEADER = "workload,submitted,started,ended,cpu_request"


def jobs(*rows):
    def times(minutes):
        return (None if minute is None else at(minute) for minute in minutes)

    return csv(HEADER, [(job, *times(minutes), cpu) for job, *minutes, cpu in rows])


def test_an_arrays_tasks_are_runs_of_their_own(read):
    tasks = [(77, 0, 1, 9, 4), (77, 0, 1, 8, 4), (77, 0, 2, None, 4), (77, 0, None, None, 4)]
    found = read(jobs(*tasks, tasks[0], (78, 1, 1, 5, 4)))
    assert (found.workloads["workload"].n_unique(), found.done.rows_merged) == (5, 1)


def test_a_reused_id_is_another_run_and_a_later_dump_completes_one(append):
    first = jobs((1, 0, 1, 60, 4), (2, 0, 1, None, 4), (3, 0, None, None, 4))
    later = jobs((1, 500, None, None, 64), (2, 0, 1, 70, 4), (3, 0, 80, 90, 4))
    append("first.csv", first)
    for name, dump in (("later.csv", later), ("stale copy.csv", first)):
        found = append(name, dump)
        assert found.workloads["workload", "ended", "cpu_request"].rows() == [
            ("1@2024-01-08T00:00:00", at(60), 4),
            ("2", at(70), 4),
            ("3", at(90), 4),
            ("1", None, 64),
        ]
        assert found.done.values_replaced == 0


def test_a_later_dump_completes_an_arrays_tasks(append):
    append("1.csv", jobs((7, 0, 1, 5, 4), (7, 0, 2, None, 4), (7, 0, None, None, 4)))
    found = append("2.csv", jobs((7, 0, 1, 5, 4), (7, 0, 2, 6, 4), (7, 0, 6, 9, 4)))
    assert sorted(found.workloads["ended"]) == [at(5), at(6), at(9)]


def test_two_dumps_of_sacct_in_a_folder(append):
    def dump(*lines):
        return "\n".join(["JobID|Submit|Start|End|State", *lines]).replace("@", "2024-01-08T")

    old = ("5|@01:00:00|@01:00:00|@02:00:00|FAILED", "6|@01:00:00|@01:00:00|Unknown|RUNNING")
    new = ("5|@07:00:00|Unknown|Unknown|PENDING", "6|@01:00:00|@01:00:00|@03:00:00|COMPLETED")
    append("dumps/1.txt", dump(*old), "dumps")
    found = append("dumps/2.txt", dump(*new), "dumps")
    assert found.workloads["outcome"].to_list() == ["FAILED", "COMPLETED", None]
    assert (found.done.rows_read, found.done.rows_merged) == (2, 1)


def test_files_of_one_source_must_agree_on_a_run(read):
    with pytest.raises(InputError, match=r"a\.csv and b\.csv both have '1', with cpu_request 4"):
        read({"a.csv": jobs((1, 0, 1, 5, 4)), "b.csv": jobs((1, 0, 1, 5, 8))})


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("duration", 5400),
        ("Runtime [h]", 1.5),
        ("duration_min", 90),
        ("elapsed", "01:30:00"),
        ("elapsed", "1h30m"),
        ("duration", "PT90M"),
    ],
)
def test_a_duration_stands_for_the_end(read, heading, cell):
    found = read(csv(f"workload,submitted,{heading}", [("j", at(0), cell)]))
    assert found.workloads["started", "ended"].rows() == [(at(0), at(90))]
    found = read(csv(f"workload,submitted,start_time,{heading}", [("j", at(0), at(10), cell)]))
    assert found.workloads["started", "ended"].rows() == [(at(10), at(100))]
    found = read(csv(f"workload,submitted,ended,{heading}", [("j", at(0), at(100), cell)]))
    assert found.workloads["started", "ended"].rows() == [(at(10), at(100))]


def test_a_column_that_may_be_the_end_is_not_passed_over(read):
    with pytest.raises(InputError, match="ended=completion or duration=completion:s"):
        read(csv("workload,submitted,completion", [("j", at(0), at(5))]))


def test_jobs_without_an_id_are_numbered_across_files(append):
    append("2.csv", csv("submitted,duration", [(at(9), 60), (at(5), 60)]))
    found = append("1.csv", csv("submitted,duration", [(at(0), 60), (at(0), 60), (at(5), 60)]))
    assert found.workloads["workload", "submitted"].rows() == [
        (f"#{number}", at(minute)) for number, minute in enumerate([0, 0, 5, 9], 1)
    ]


def test_jobs_that_predate_the_trace_are_censored(read):
    found = read(
        jobs(("old", None, None, 50, 4), ("on", None, None, None, 4), ("new", 10, 20, 30, 4))
    )
    assert found.workloads["workload", "submitted", "started", "censored_start"].rows() == [
        ("new", at(10), at(20), False),
        ("old", at(10), at(10), True),
        ("on", at(10), at(10), True),
    ]


def test_the_replay_says_what_it_assumed_of_jobs_without_a_start(read):
    rows = [(n, at(10 * n), at(10 * n + 30), 4) for n in range(20)]
    home = read(csv("workload,submitted,ended,cpu_request", rows)).home
    (setup,) = slackwater.evaluate("fifo", home=home, host="cpu=16", hosts=1)["setup"].unique()
    assert "any wait that it had counts as run time" in setup


def test_one_column_may_serve_twice(read):
    found = read(csv("start,end", [(at(0), at(5))]), columns="submitted=start,started=start")
    assert found.workloads["submitted", "started", "ended"].rows() == [(at(0), at(0), at(5))]
