"""A reading belongs to one thing."""

import pytest
from usage_files import at, csv, usage

from slackwater.core.errors import InputError


def containers(app=3, proxy=1, later=0.0):
    amounts = (("app", 0, app), ("proxy", later, proxy))
    rows = [("web", at(m + wait), name, cpu) for m in range(30) for name, wait, cpu in amounts]
    return csv("Pod,time,Container,cpu", rows)


@pytest.mark.parametrize("text", [containers(), containers(1, 1), containers(later=0.5)])
def test_things_under_one_name_are_refused_with_the_column_that_tells_them_apart(read, text):
    with pytest.raises(InputError, match=r"differ in Container.*workload=Pod\+Container"):
        read(text, columns="workload=Pod")


@pytest.mark.parametrize("later", [0, 0.5])
@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("workload=Pod+Container", {("web/app", 3), ("web/proxy", 1)}),
        ("workload=Pod,sum=Container", {("web", 4)}),
        ("workload=Pod,mean=Container", {("web", 2)}),
        ("workload=Pod,Container==proxy", {("web", 1)}),
    ],
)
def test_columns_can_join_sum_average_and_pick(read, columns, expected, later):
    found = read(containers(later=later), columns=columns)
    assert set(found.readings["workload", "cpu"].rows()) == expected


def test_a_sum_has_the_peak_of_its_moments_and_counts_a_repeat_once(read):
    use = [(0, "x", 5), (0, "y", 1), (1, "x", 1), (1, "y", 3), (1, "y", 3)]
    text = csv("workload,time,c,cpu,cpu_request", [("a", at(m), c, cpu, 4) for m, c, cpu in use])
    found = read(text, columns="sum=c")
    assert found.readings["cpu", "cpu_max", "cpu_request", "covered_s"].rows() == [(5, 6, 8, 120)]
    assert found.done.rows_merged == 1


def test_parts_are_summed_across_ingests(append):
    for part, cpu in (("app", 3), ("proxy", 1)):
        text = csv("workload,time,c,cpu", [("a", at(0), part, cpu)])
        found = append(f"{part}.csv", text, columns="sum=c")
    assert found.readings["cpu"].to_list() == [4]


def test_a_column_to_pick_by_must_be_there(read):
    with pytest.raises(InputError, match="--columns names 'Metric', but the columns are"):
        read(usage([0]), columns="Metric==cpu")


def test_rows_that_disagree_are_refused_with_both_places(read):
    with pytest.raises(InputError, match=r"new\.csv and old\.csv both have 'a' .* cpu 1 and 9"):
        read({"old.csv": usage([0, 5], 9), "new.csv": usage([0, 5])})
    with pytest.raises(InputError, match="line 4: it and line 2 both have 'a'"):
        read(usage([0, 5]) + usage([0], 2).partition("\n")[2])
    with pytest.raises(InputError, match="both have 'h', with cpu 8 and 16"):
        read("host,cpu\nh,8\nh,16\n")


def test_true_repeats_merge_and_are_counted(read):
    numbered = csv("row,workload,time,cpu", [(n, "b", at(m), 1) for n, m in enumerate([0, 0, 5])])
    found = read({"1.csv": usage([0, 5]), "2.csv": usage([5, 10]), "3.csv": numbered})
    assert (len(found.readings), found.done.rows_used, found.done.rows_merged) == (5, 7, 2)


def test_a_name_in_two_tenants_is_two_workloads(append):
    header = "workload,tenant,time,cpu"
    found = append("1.csv", csv(header, [("web", "prod", at(0), 6), ("db", "prod", at(0), 2)]))
    assert sorted(found.workloads["workload"]) == ["db", "web"]
    append("2.csv", csv(header, [("web", "dev", at(0), 0.1)]))
    found = append("3.csv", csv(header, [("web", "prod", at(5), 5)]))
    assert sorted(found.readings["workload", "cpu"].rows()) == [
        ("db", 2),
        ("dev/web", 0.1),
        ("prod/web", 5),
        ("prod/web", 6),
    ]


def test_a_derived_workload_has_the_request_that_it_came_with(append):
    header = "workload,time,cpu,cpu_request"
    append("late.csv", csv(header, [("a", at(20_000), 1, 8), ("a", at(20_005), 1, 16)]))
    found = append("early.csv", csv(header, [("a", at(0), 1, None), ("a", at(5), 1, 2)]))
    assert found.workloads["cpu_request"].to_list() == [2]


@pytest.mark.parametrize("columns", ["time,-,workload,cpu:millicores", "workload=3,time=1,cpu=4:m"])
def test_columns_can_give_the_header(read, columns):
    text = csv("", [(at(minute), "x", "a", 250) for minute in (0, 5)])
    assert read(text, columns=columns).readings["workload", "cpu"].rows() == [("a", 0.25)] * 2
    assert len(read(text.replace(",", "|"), columns=columns).readings) == 2
    with pytest.raises(InputError, match="no header; name its columns"):
        read(text)


@pytest.mark.parametrize("name", ["Total", "TOTAL:", "Grand total (2 hosts)", "all"])
def test_a_row_of_totals_is_set_aside(read, name):
    rows = [("a", 8), ("b", 24), (name, 32)]
    readings = csv("workload,time,cpu", [(workload, at(0), cpu / 8) for workload, cpu in rows])
    found = read({"hosts.csv": csv("host,cpu", rows), "usage.csv": readings})
    assert found.hosts["host"].to_list() == sorted(found.readings["workload"]) == ["a", "b"]
    assert found.rejected["reason"].to_list() == ["it is the total of other rows"] * 2


def test_a_total_below_the_readings_is_set_aside(read):
    assert read(usage([0, 5]) + "Total,,2\n").done.rows_rejected == 1


def test_a_total_alone_is_a_workload(read):
    assert read(usage([0], workload="total")).readings["workload"].to_list() == ["total"]


def test_a_total_without_a_name_is_known_by_its_amounts(read):
    assert read("host,cpu\na,8\nb,8\n,16\n").hosts["host"].to_list() == ["a", "b"]


def test_a_time_of_day_in_its_own_column_is_joined_to_the_date(read):
    text = "workload,date,clock,cpu\na,2024-01-08,00:05,1\na,2024-01-08,00:10,2\n"
    with pytest.raises(InputError, match=r"add time=date\+clock to --columns"):
        read(text)
    assert read(text, columns="time=date+clock").readings["time"].to_list() == [at(5), at(10)]
