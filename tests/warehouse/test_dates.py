from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from slackwater.core.errors import InputError

BERLIN = ZoneInfo("Europe/Berlin")


def on(*days):
    return "workload,time,cpu\n" + "".join(f"a,{day} 10:00,1\n" for day in days)


def days_of(trace):
    return trace.readings["time"].dt.date().to_list()


@pytest.mark.parametrize(
    ("days", "first"),
    [
        (("23-07-08", "23-07-09"), date(2023, 7, 8)),
        (("11/12/30", "11/12/31"), date(2011, 12, 30)),
        (("23.07.24", "24.07.24"), date(2024, 7, 23)),
        (("07/23/24", "07/24/24"), date(2024, 7, 23)),
        (("07.23.2024", "07.24.2024"), date(2024, 7, 23)),
        (("12.07.2024", "13.07.2024"), date(2024, 7, 12)),
        (("08-Jul-23", "09-Jul-23"), date(2023, 7, 8)),
        (("23-Jul-08", "23-Jul-09"), date(2023, 7, 8)),
        (("31/12/99", "01/01/00"), date(1999, 12, 31)),
    ],
)
def test_the_file_shows_the_order_of_its_dates(read, days, first):
    assert days_of(read(on(*days))) == [first, first + timedelta(days=1)]


@pytest.mark.parametrize(
    ("days", "orders", "given", "first"),
    [
        (("04.05.2024", "04.06.2024"), "day-first or month-first", "month", date(2024, 4, 5)),
        (("4. 5. 2024", "5. 5. 2024"), "day-first or month-first", "day", date(2024, 5, 4)),
        (("04/05/24", "05/05/24"), "day-first or month-first", "day", date(2024, 5, 4)),
        (("24-03-01",), "day-first or year-first", "year", date(2024, 3, 1)),
        (("31.12.23", "01.01.24"), "day-first or year-first", "day", date(2023, 12, 31)),
    ],
)
def test_doubtful_dates_are_refused_until_the_order_is_given(read, days, orders, given, first):
    with pytest.raises(InputError, match=f"line 2: .*; give --dates {orders}$"):
        read(on(*days))
    assert days_of(read(on(*days), dates=f"{given}-first"))[0] == first


def test_a_date_far_down_the_file_settles_the_order(read, monkeypatch):
    monkeypatch.setattr("slackwater.warehouse.parsing.delimited.BLOCK_BYTES", 500)
    rows = (f"w{n},{day}.07.2024 10:00,1\n" for day in (11, 12, 13) for n in range(40))
    days = days_of(read("workload,time,cpu\n" + "".join(rows)))
    assert set(days) == {date(2024, 7, day) for day in (11, 12, 13)}


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("by_workload", [False, True])
@pytest.mark.parametrize(("step_s", "drift_s"), [(300, 0), (300, 1), (3600, 0)])
def test_the_repeated_hour_in_any_order(
    read, monkeypatch, newest_first, by_workload, step_s, drift_s
):
    monkeypatch.setattr("slackwater.warehouse.parsing.delimited.BLOCK_BYTES", 700)
    start, steps = datetime(2024, 10, 26, 22, tzinfo=UTC), range(6 * 3600 // step_s)
    rows = [(name, step) for step in steps[:: -1 if newest_first else 1] for name in "abc"]
    lines = ["workload,time,cpu"]
    for name, step in sorted(rows, key=lambda row: by_workload and row[0]):
        moment = start + timedelta(seconds=step * (step_s + drift_s))
        lines.append(f"{name},{moment.astimezone(BERLIN):%F %T},{step * 7 % 73}")
    readings = read("\n".join(lines), timezone="Europe/Berlin").readings.sort("workload", "time")
    assert readings["cpu"].to_list() == [step * 7 % 73 for step in steps] * 3


def test_jobs_in_the_repeated_hour_keep_their_events_in_order(read):
    text = "workload,ended,submitted\na,{0}02:10,{0}02:40\nb,{0}02:50,{0}02:40\n"
    jobs = read(text.format("2024-10-27 "), timezone="Europe/Berlin").workloads
    assert (jobs["ended"] - jobs["submitted"]).dt.total_minutes().to_list() == [30, 10]


@pytest.mark.parametrize("digits", ["%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"])
def test_times_of_digits_alone_are_not_counts_since_1970(read, digits):
    times = [datetime(2024, 3, 1, hour, tzinfo=UTC) for hour in (9, 10, 11)]
    text = "workload,time,cpu\n" + "".join(f"a,{time:{digits}},1\n" for time in times)
    lines = "".join(f'{{"workload": "a", "time": {time:{digits}}, "cpu": 1}}\n' for time in times)
    assert read(text).readings["time"].to_list() == times
    assert read({"a.jsonl": lines}).readings["time"].to_list() == times


@pytest.mark.parametrize(
    "text",
    [
        "Fri Mar  1 10:05:00 UTC 2024",
        "Fri Mar 01 2024 11:05:00 GMT+0100 (Central European Time)",
        "2024-03-01 11:05:00 +0100 CET",
        "01/Mar/2024:03:05:00 -0700",
        "Mar 1, 2024 @ 10:05:00.000",
        "2024-03-01_10:05",
        "20240301 10:05",
    ],
)
def test_times_as_common_programs_print_them(read, text):
    readings = read(f'workload,time,cpu\na,"{text}",1\n').readings
    assert readings["time"].item() == datetime(2024, 3, 1, 10, 5, tzinfo=UTC)
