"""A workload that starts or stops within a step counts only for the time that it was there."""

import json
import random
from itertools import accumulate

import pytest
from usage_files import START, at, csv, usage

STEADY = usage(range(0, 600, 5), workload="steady")


def covered(found, workload="a"):
    return found.readings.filter(workload=workload)["covered_s"].to_list()


@pytest.mark.parametrize(
    ("minutes", "expected"),
    [
        (range(10, 40, 5), [1800]),
        (range(45, 135, 5), [900, None, 900]),
        ([*range(0, 30, 5), *range(60, 90, 5)], [1800, 1800]),
        ([20], [300]),
        ([10, 15, 25, 30], [1500]),
        ([m for m in range(0, 180, 5) if m not in (55, 60, 100, 105)], [None] * 3),
        ([m + (m % 3) / 10 for m in range(2, 120, 5)], [None] * 2),
        (range(50, 400, 60), [None] * 6),
        (range(50, 400, 120), [None] * 3),
    ],
    ids=["inside", "across", "twice", "once", "lost", "lost mid-run", "jitter", "hourly", "slower"],
)
def test_only_a_start_or_a_stop_makes_a_step_partial(read, minutes, expected):
    found = read({"steady.csv": STEADY, "a.csv": usage(minutes)}, step="1h")
    assert (covered(found), set(covered(found, "steady"))) == (expected, {None})


def test_samples_at_random_times_are_not_many_short_runs(read):
    rng = random.Random(0)
    minutes = accumulate(rng.expovariate(1 / 1.5) + 1 / 60 for _ in range(2000))
    assert set(covered(read(usage(minutes)))[1:-1]) == {None}


def test_the_mean_is_over_time_and_not_over_samples(read):
    text = (
        usage([0, 4], 1) + usage([1], 6).partition("\n")[2] + usage(range(5, 10)).partition("\n")[2]
    )
    assert read(text).readings["cpu"].to_list() == [4, 1]


def test_a_run_that_goes_on_in_the_next_week_did_not_stop(append):
    thursday = 3 * 24 * 60
    assert covered(append("1.csv", usage(range(thursday - 5, thursday - 2)))) == [180]
    assert covered(append("2.csv", usage(range(thursday, thursday + 2)))) == [None, 120]


def test_googles_rows_weigh_by_their_duration(read):
    rows = [(600, 890, 0.01), (890, 900, 0.5), (900, 960, 0.2)]
    lines = [
        f"{a}000000,{b}000000,3,7,4,{cpu},0.5,0,0,0,0.6,0,0,0.75,0,,,0,0" for a, b, cpu in rows
    ]
    readings = read("\n".join(lines)).readings
    assert readings["cpu"].to_list() == pytest.approx([7.9 / 300, 0.2])
    assert readings["covered_s"].to_list() == [None, 60]


def counter(pod, seconds, cores):
    labels = {"namespace": "n", "pod": pod, "container": "c"}
    times = [START.timestamp() + second for second in seconds]
    return json.dumps(
        {
            "metric": {"__name__": "container_cpu_usage_seconds_total"} | labels,
            "values": [cores * (time - times[0]) for time in times],
            "timestamps": [int(1000 * time) for time in times],
        }
    )


def test_a_pod_that_lives_for_a_minute_counts_for_a_minute(read):
    lines = [counter("brief", range(400, 461, 15), 2), counter("long", range(7, 900, 15), 1)]
    readings = read({"export.jsonl": "\n".join(lines)}).readings.sort("workload", "time")
    assert readings["time", "cpu", "covered_s"].rows() == [
        (at(5), 2, 60),
        *((at(minute), 1, None) for minute in (0, 5, 10)),
    ]


def test_two_exports_share_the_step_between_them(append):
    append("1.jsonl", counter("web", range(0, 421, 15), 1))
    found = append("2.jsonl", counter("web", range(420, 901, 15), 6))
    assert found.readings["cpu"].to_list() == pytest.approx([1, 4, 6])
    assert found.readings["cpu_max", "covered_s"].rows() == [(1, None), (6, None), (6, None)]


def test_exported_readings_keep_what_they_cover(read):
    text = csv("workload,time,covered_s,cpu", [("a", at(0), 60, 2), ("a", at(5), None, 2)])
    assert covered(read(text)) == [60, None]
