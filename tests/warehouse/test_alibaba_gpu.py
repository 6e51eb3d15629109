import pytest

import slackwater
from slackwater.core.errors import InputError
from slackwater.core.tables.inputs import HOSTS, WORKLOADS
from slackwater.core.units import GIB
from slackwater.warehouse.readers import read_source

PODS = """\
name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time
shared,500,1024,1,250,T4|P100,BE,Succeeded,10,70,20
wide,8000,2048,4,1000,,LS,Running,30,900,30
plain,1000,1024,0,0,nan,LS,Pending,40,50,
"""
NODES = "sn,cpu_milli,memory_mib,gpu,model\nn0,32000,4096,0,\nn1,96000,8192,8,T4\n"


def test_pods_and_nodes(tmp_path):
    (tmp_path / "pods.csv").write_text(PODS)
    (tmp_path / "nodes.csv").write_text(NODES)
    pods = read_source(tmp_path, WORKLOADS).sort("submitted")
    assert pods["cpu_request", "memory_request", "gpu_request", "allowed", "name"].rows() == [
        (0.5, GIB, 0.25, "T4|P100", None),
        (8, 2 * GIB, 4, None, None),
        (1, GIB, 0, None, None),
    ]
    assert (pods["ended"] - pods["started"]).dt.total_seconds().to_list() == [50, None, None]
    hosts = read_source(tmp_path, HOSTS).sort("host")["host", "cpu", "memory", "gpu", "labels"]
    assert hosts.rows() == [("n0", 32, 4 * GIB, 0, None), ("n1", 96, 8 * GIB, 8, "T4")]


def test_two_versions_of_the_pod_list_are_not_mixed(tmp_path):
    for name in ("default", "gpuspec33"):
        (tmp_path / f"{name}.csv").write_text(PODS)
    with pytest.raises(InputError, match="ingest only one"):
        read_source(tmp_path, WORKLOADS)


def test_the_published_trace_replays(real_data, tmp_path):
    done = slackwater.ingest(real_data / "samples/alibaba-gpu-2023", home=tmp_path)
    assert (done.rows_used, done.rows_rejected) == (8152 + 1523, 0)
    rows = slackwater.evaluate("requests", home=tmp_path, hosts=200, seeds=1)
    assert rows["unplaced"].item() == 0 < rows["utilization"].item()
