import json

import pytest
from servers.slurm import slurm_cluster

from slackwater.core.errors import InputError
from slackwater.core.units import MIB
from slackwater.warehouse.sources.slurm_nodes import expand_hostlist

SCONTROL = """NodeName=c1 Arch=x86_64 CoresPerSocket=16
   CPUAlloc=0 CPUEfctv=30 CPUTot=32 CPULoad=0.01
   Gres=(null)
   RealMemory=64000 AllocMem=0 FreeMem=60000 Sockets=2 Boards=1
   MemSpecLimit=4000
   State=IDLE+DRAIN ThreadsPerCore=1
   Partitions=main,debug
   Reason=was CPUEfctv=1 [root@2025-01-01T00:00:00]

NodeName=g1 CoresPerSocket=32
   CPUAlloc=0 CPUTot=64 CPULoad=N/A
   Gres=gpu:a100:2(S:0),gpu:1g.5gb:7(S:0,1),shard:16,gpumem:no_consume:40G
   RealMemory=1 AllocMem=0
   State=IDLE+CLOUD+POWERED_DOWN
   Partitions=gpu

NodeName=login CPUTot=8 RealMemory=9000 State=IDLE
"""


def sizes(found):
    hosts = found.hosts.sort("host")
    return hosts.select("host", "cpu", hosts["memory"] / MIB, "gpu", "labels").rows()


def test_scontrol_gives_what_jobs_can_use(read):
    found = read({"nodes.txt": SCONTROL})
    assert sizes(found) == [("c1", 30, 60000, 0, "debug|main"), ("g1", 64, None, 9, "gpu")]
    assert found.rejected["line", "reason"].rows() == [(17, "it is in no partition")]
    assert "down or drained when listed: 1 node" in found.done.notes


@pytest.mark.parametrize("separator", ["|", " ", ";", "\t", "     "])
def test_sinfo_joins_the_partitions_of_each_node(read, separator):
    lines = [
        "PARTITION CPUS MEMORY GRES NODELIST",
        "all* 8 900 gpu:2 n[09-10]",
        "x 8 900 gpu:2 n10",
    ]
    found = read({"sinfo": "\r\n".join(lines).replace(" ", separator)})
    assert sizes(found) == [("n09", 8, 900, 2, "all"), ("n10", 8, 900, 2, "all|x")]


def test_the_json_of_later_releases(read):
    node = {"name": "a", "cpus": 8, "effective_cpus": 6, "real_memory": 500, "gres": "gpu:h100:4"}
    node |= {"specialized_memory": 100, "partitions": ["p", "q"], "state": ["IDLE"]}
    found = read({"nodes.json": json.dumps({"nodes": [node]}, indent=2)})
    assert sizes(found) == [("a", 6, 400, 4, "p|q")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "PARTITION AVAIL NODES STATE NODELIST\nall up 2 idle n[1-2]\n",
            "not give the nodes' CPUs",
        ),
        ("PARTITION CPUS NODELIST\nall 8+ n[1-2]\n", "unequal nodes on one line"),
        ("PARTITION CPUS NODELIST\na 8 n1\nb 16 n1\n", "'n1' is listed with different sizes"),
        ("NODELIST CPUS GRES\nn1 8 gpu:a100:4,gpu:v100:\n", "GRES is cut short"),
        ("NODELIST CPUS\nn[1-999999999] 8\n", "list of nodes cannot be read"),
        ("NODELIST CPUS MEMORY\nn1 8 256.000\n", "'256.000', not a whole number"),
        ("NODELIST CPUS\nn1 many\n", "cpus is 'many'"),
    ],
)
def test_listings_that_do_not_tell_the_sizes_are_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read({"sinfo.txt": text})


def test_hostlists():
    assert expand_hostlist("a[08-10,3],b,r[1-2]n[1-2]") == [
        "a08",
        "a09",
        "a10",
        "a3",
        "b",
        "r1n1",
        "r1n2",
        "r2n1",
        "r2n2",
    ]
    assert expand_hostlist("a[1-") == expand_hostlist("a[1-9999]b[1-9999]") == []


def test_every_listing_of_a_real_slurm_gives_the_same_hosts(read, tmp_path):
    settings = {"MaxNodeCount": 9, "GresTypes": "gpu", "PrivateData": "cloud", "TreeWidth": 65533}
    nodes = "NodeName=g[01-02] NodeAddr=127.0.0.1,127.0.0.1 CPUs=32 RealMemory=9000 State=CLOUD"
    listings = ["scontrol show nodes", "scontrol -o show nodes", "sinfo -o %all"]
    listings += [
        "sinfo -N -o %N|%P|%c|%m|%G|%T",
        "sinfo -O NodeList,Partition,CPUs,Memory,Gres:50 -e",
    ]
    with slurm_cluster(tmp_path / "slurm", settings=settings) as slurm:
        slurm.run("scontrol", "create", *nodes.split(), "Gres=gpu:a100:4,gpu:v100:2")
        slurm.run("scontrol", "create", "PartitionName=gpu", "Nodes=g[01-02]")
        texts = [slurm.run(*command.split()).stdout for command in listings]
    gpus = [(name, 32, 9000, 6, "gpu|main") for name in ("g01", "g02")]
    for text in texts:
        assert sizes(read({"nodes": text})) == [*gpus, ("localhost", 4, 64000, 0, "main")]
