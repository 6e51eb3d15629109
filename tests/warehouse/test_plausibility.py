"""An amount that cannot be in cores or bytes is refused with its likely unit."""

import pytest
from usage_files import at, csv

from slackwater.core.errors import InputError

GIB = 2**30
HOSTS = "host,cpu,memory\nh,16,64Gi\n"


def fleet(count=5, minutes=5, **amounts):
    """An amount may be a function of the reading's number."""
    rows = [
        (f"w{w}", at(n * minutes), *(a(n) if callable(a) else a for a in amounts.values()))
        for w in range(count)
        for n in range(12)
    ]
    return csv(",".join(["workload,time", *amounts]), rows)


def jobs(**amounts):
    rows = [(n, at(n), *(a[n % len(a)] for a in amounts.values())) for n in range(8)]
    return csv(",".join(["workload,submitted", *amounts]), rows)


REFUSED = [
    (fleet(memory=12_288, memory_request=16 * GIB), "memory=memory:MiB"),
    (fleet(memory=12 * 2**20, memory_request=16 * GIB), "memory=memory:KiB"),
    (fleet(memory=12 * GIB, memory_request=16 * 2**20), "memory_request=memory_request:KiB"),
    (fleet(memory=1.5), "memory=memory:GiB"),
    (fleet(1, cpu=250, cpu_request=0.5), "cpu=cpu:millicores"),
    (fleet(1, cpu=40, memory=GIB / 4), "cpu=cpu:millicores"),
    (fleet(cpu=lambda n: 200.5 + n % 2), "cpu=cpu:millicores"),
    (fleet(40, cpu=40), "cpu=cpu:millicores"),
    (fleet(cpu=0.2, cpu_request=500), "cpu_request=cpu_request:millicores"),
    ({"usage.csv": fleet(1, cpu=70), "hosts.csv": HOSTS}, "cpu=cpu:millicores"),
    (fleet(1, cpu=lambda n: 9000 + 150 * n), "cpu=cpu:counter"),
    (fleet(1, cpu=lambda n: 15 * n, cpu_request=1), "cpu=cpu:counter"),
    (jobs(memory_request=[4, 16]), "memory_request=memory_request:GiB"),
    (jobs(cpu_request=[250, 500]), "cpu_request=cpu_request:millicores"),
    ("host,cpu,memory\nh,64,512\n", "memory=memory:MiB"),
    ("host,cpu,memory\nh,7910,32Gi\n", "cpu=cpu:millicores"),
]


@pytest.mark.parametrize(("files", "option"), REFUSED, ids=range(len(REFUSED)))
def test_an_implausible_unit_is_refused_and_the_advised_option_settles_it(read, files, option):
    with pytest.raises(InputError, match=f"so give --columns {option}\\."):
        read(files)
    assert read(files, columns=option).done.rows_rejected == 0


ACCEPTED = [
    fleet(cpu=60.5, cpu_request=64, memory=GIB / 8 * 60),
    fleet(cpu=0.3, cpu_request=0.01),
    fleet(cpu=lambda n: 1 + n / 4),
    fleet(minutes=1440, cpu=lambda n: 300 + 2 * n),
    fleet(minutes=60, cpu=lambda n: 5000 + n % 3),
    fleet(memory=GIB / 50, memory_request=4 * GIB),
    jobs(cpu_request=[8192, 786_432]),
    "host,cpu\npool,786432\n",
]


@pytest.mark.parametrize("text", ACCEPTED, ids=range(len(ACCEPTED)))
def test_large_and_small_amounts_that_may_be_real_pass(read, text):
    assert read(text).done.rows_rejected == 0


def test_a_stated_unit_is_believed(read):
    assert set(read(fleet(memory=7), columns="memory=memory:bytes").readings["memory"]) == {7}


def test_the_file_in_another_unit_is_named(read):
    with pytest.raises(InputError, match=r"b\.csv: memory is at most 900 bytes"):
        read({"a.csv": fleet(memory=GIB), "b.csv": fleet(memory=900).replace("\nw", "\nv")})


def test_a_counter_is_read_across_a_restart_and_across_files(append):
    counts = [("a", at(5 * n), count) for n, count in enumerate([900, 1200, 1800, 150])]
    for n in (2, 0, 3, 1):
        found = append(f"{n}.csv", csv("workload,time,cpu", [counts[n]]), columns="cpu=cpu:counter")
    assert found.readings["time", "cpu"].rows() == [(at(0), 1), (at(5), 2), (at(10), 0.5)]


def test_processors_numbers_are_not_their_use(read):
    text = csv("host,time,CPU,%user", [("box", at(m), n, 25) for m in (0, 5) for n in range(4)])
    with pytest.raises(InputError, match="numbers the processors"):
        read(text, columns="workload=host")
    found = read(text, columns="workload=host,cpu=%user:percent-of-core,sum=CPU")
    assert found.readings["cpu"].to_list() == [1, 1]


def test_a_huge_value_is_a_rejected_row(read):
    found = read(fleet(20, cpu=1) + f"w0,{at(0)},1e39\n")
    assert found.rejected["line", "reason"].rows() == [(242, "cpu is too large to be in cores")]


def test_a_small_counter_is_known_by_its_heading_and_a_fast_one_by_its_rate(read):
    with pytest.raises(InputError, match="give --columns cpu=seconds_total:counter"):
        read(fleet(1, seconds_total=lambda n: 3 * n), columns="cpu=seconds_total")
    fast = fleet(1, cpu=lambda n: 3e8 * n)
    with pytest.raises(InputError, match="give --columns cpu=cpu:counter-us"):
        read(fast, columns="cpu=cpu:counter")
    assert read(fast, columns="cpu=cpu:counter-us").readings["cpu"].to_list() == pytest.approx(
        [1] * 11
    )
