import polars as pl
import pytest

import slackwater

TENANTS = "tenant,cpu,memory,weight,allowed\nu1,1,2Gi,1,a|b\nu2,3,1Gi,,b\nu3,1,4Gi,1,\n"
HOSTS = "host,cpu,memory,labels\nm1,9,12Gi,a\nm2,3,4Gi,b\nm3,9,12Gi,\n"


@pytest.fixture
def share(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(tenants=TENANTS, hosts=HOSTS, *options):
        (tmp_path / "tenants.csv").write_text(tenants)
        (tmp_path / "hosts.csv").write_text(hosts)
        return cli("share", "tenants.csv", "hosts.csv", *options)

    return run


def tasks(tenants, hosts, policy=None):
    return slackwater.share(pl.DataFrame(tenants), pl.DataFrame(hosts), policy)["tasks"].to_list()


def test_the_command_writes_shares_and_touches_no_home(share, tmp_path):
    assert share(TENANTS, HOSTS, "--out", "out.csv").code == 0
    shares = pl.read_csv(tmp_path / "out.csv")
    assert shares.select("tenant", "tasks").rows() == [("u1", 6), ("u2", 1), ("u3", 3)]
    assert shares["share"].to_list() == pytest.approx([3 / 7, 1 / 7, 3 / 7])
    assert {path.name for path in tmp_path.iterdir()} == {"tenants.csv", "hosts.csv", "out.csv"}


def test_any_column_of_both_tables_is_a_resource():
    tenants = {"tenant": ["a", "b"], "cpu": 1, "licences": [1, None], "remark": "text"}
    assert tasks(tenants, {"host": ["h"], "cpu": 10, "Licences": 1}) == pytest.approx(
        [10 / 11, 100 / 11]
    )


def test_host_names_are_labels_and_grouping_loses_nothing():
    hosts = {"host": [f"h{n}" for n in range(1000)], "cpu": 1, "labels": ["x|y", "y | x"] * 500}
    tenants = {
        "tenant": list("abc"),
        "cpu": 1,
        "allowed": ["h1|h2", "x", None],
        "weight": [1, 3, 1],
    }
    assert tasks(tenants, hosts) == pytest.approx([2, 748.5, 249.5])


def test_limits_zero_weights_and_missing_gpus():
    tenants = {"tenant": list("abcd"), "cpu": 1, "gpu": [0, 0, 0, 1], "weight": [1, 1, 0, 1]}
    wanted = {"max_tasks": [2, None, None, None]}
    assert tasks(tenants | wanted, {"host": ["h"], "cpu": 10}) == [2, 8, 0, 0]


def test_cmmf_takes_a_resource():
    tenants = {"tenant": ["a", "b"], "cpu": [1, 2], "memory": [2, 1]}
    assert tasks(tenants, {"host": ["h"], "cpu": 20, "memory": 20}, "cmmf:resource=memory") == [
        4,
        8,
    ]


def test_a_task_larger_than_any_host_is_flagged(share):
    assert "no allowed host holds one whole task" in share("tenant,cpu\nbig,10\n").out


@pytest.mark.parametrize(
    ("tenants", "options", "message"),
    [
        ("tenant,cpu\na,1\nb,-1\n", [], "tenants.csv, line 3: cpu is negative"),
        ("tenant,cpu\na,1\na,2\n", [], "'a' has more than one row"),
        ("user,cpu\na,1\n", [], "also needs tenant"),
        ("tenant,cpu\n", [], "no rows"),
        ("tenant,cpu\na,0\n", [], "need nothing"),
        ("tenant,cpu,allowed\na,1,ssd\n", [], "no host has a name or label"),
        ("tenant,cpu,disk\na,1,5\n", [], "'disk' looks like a resource"),
        ("tenant,cpu,memory\na,0,1\n", ["--policy", "cmmf"], "needs none of the resource"),
        (TENANTS, ["--policy", "fifo"], "choose from tsf"),
        (TENANTS, ["--policy", "cmmf:resource=disk"], "one of cpu, memory, gpu"),
    ],
)
def test_bad_input(share, tenants, options, message):
    done = share(tenants, HOSTS, *options)
    assert done.code == 2 and message in done.err


def test_mem_is_memory_and_totals_are_no_tenants_or_hosts(share, tmp_path):
    tenants = "tenant,cpu,mem\na,1,4Gi\nb,3,1Gi\nTotal,4,5Gi\n"
    hosts = "host,cpu,RAM\nm,9,18Gi\nTotal,9,18Gi\n"
    assert share(tenants, hosts, "--out", "out.csv").code == 0
    assert pl.read_csv(tmp_path / "out.csv")["tasks"].to_list() == pytest.approx([3, 2])
    refused = share(tenants.replace("mem", "scratch"), hosts)
    assert refused.code == 2 and "'scratch' looks like a resource" in refused.err
