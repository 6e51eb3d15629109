"""A real kube-scheduler, with the shipped configuration and the shipped role."""

import signal
from collections import defaultdict

import pytest
import yaml
from servers.kubernetes import control_plane
from servers.programs import free_port, wait_until
from service.made_up import command

from slackwater.serving.config_files import config_files

NODES = ("a", "b", "c", "d")


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("kubernetes")) as kube:
        kube.kubectl("apply", "-f", "-", stdin=config_files("")["rbac.yaml"])
        token = kube.kubectl("create", "token", "slackwater", "-n", "kube-system").strip()
        kube.reader = kube.kubeconfig_for(token, "reader")
        for name in NODES:
            kube.add_node(name, cpu=4)
        yield kube


@pytest.fixture
def kube(plane):
    yield plane
    plane.kubectl("delete", "deployments,replicasets", "--all")
    plane.delete_pods()


def configuration(port, timeout=None):
    shipped = yaml.safe_load(config_files(f"http://127.0.0.1:{port}")["scheduler.yaml"])
    shipped["extenders"][0] |= {"httpTimeout": timeout} if timeout else {}
    return shipped


def wait_for_extender(http, **expected):
    def is_so():
        status = http.get("/v1/status").json()["extender"]
        return status | {"standing_aside": None} | expected == status

    wait_until(is_so, f"the extender to have {expected}")


def bound(kube, count):
    """The first word of each pod's name, by node."""
    wait_until(lambda: sum(map(bool, kube.placement().values())) == count, f"{count} bound pods")
    found = defaultdict(list)
    for name, node in sorted(kube.placement().items()):
        found[node].append(name.split("-")[0])
    return found


def add(kube, name, **spec):
    known_as = {"slackwater/workload": f"default/Deployment/{name.split('-')[0]}"}
    kube.add_pod(name, {"cpu": "100m"}, metadata={"annotations": known_as}, **spec)


def test_a_burst_of_deployments_is_paired_day_with_night(kube, pods, serve):
    http = serve(pods, kubeconfig=kube.reader)
    wait_for_extender(http, nodes=4)
    with kube.controller_manager():
        for name in ("day", "night"):
            kube.kubectl("create", "deployment", name, "--image=none", "--replicas=4")
        wait_until(lambda: len(kube.placement()) == 8, "the pods")
    with kube.scheduler(configuration(http.base_url.port, "30s")):
        assert bound(kube, 8) == {name: ["day", "night"] for name in NODES}
    wait_for_extender(http, pods=8, pods_with_history=8)
    wait_until(lambda: http.server.extender.bindings.total() == 8, "the bindings")
    assert "slackwater_extender_active 1" in (shown := http.get("/metrics").text)
    assert "slackwater_extender_bindings_total" in shown
    assert http.post("/v1/extender/filter", json={"NodeNames": []}).json()["field"] == "Pod"
    kube.add_node("e", cpu=4)
    wait_for_extender(http, nodes=5, pods=8)
    kube.kubectl("delete", "node", "e")
    kube.delete_pods()
    wait_for_extender(http, nodes=4, pods=0)


def test_a_pods_own_preference_comes_before_the_policys(kube, pods, serve):
    http = serve(pods, kubeconfig=kube.reader)
    wait_for_extender(http, nodes=4)
    on_d = {"key": "kubernetes.io/hostname", "operator": "In", "values": ["d"]}
    wishes = [{"weight": 1, "preference": {"matchExpressions": [on_d]}}]
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": wishes}}
    add(kube, "day-1", affinity=affinity)
    with kube.scheduler(configuration(http.base_url.port, "30s")):
        assert bound(kube, 1) == {"d": ["day"]}


def test_it_knows_the_nodes_after_a_kill_and_is_not_missed_when_down_or_hung(kube, pods, serve):
    port = free_port()
    arguments = ["--bundle", pods, "--kubeconfig", kube.reader, "--port", port]
    with kube.scheduler(configuration(port)):
        with command(pods.parent / "log", *arguments) as (process, http):
            wait_for_extender(http, nodes=4)
            process.send_signal(signal.SIGSTOP)
            add(kube, "night-0")
            bound(kube, 1)
        add(kube, "night-1")
        bound(kube, 2)
    # By requests, d is now the fullest by far. By use, only it has room in the day.
    kube.delete_pods()
    for name in "abc":
        add(kube, f"day-{name}", nodeName=name)
    kube.add_pod("other-d", {"cpu": "800m"}, nodeName="d")
    wait_for_extender(serve(pods, kubeconfig=kube.reader, port=port), nodes=4, pods=4)
    with kube.scheduler(configuration(port, "30s")):
        add(kube, "day-new")
        assert bound(kube, 5)["d"] == ["day", "other"]


def test_without_the_api_server_it_passes_every_node(kube, pods, serve, caplog):
    http = serve(pods, kubeconfig=kube.kubeconfig_for("not-a-valid-token", "invalid"))
    wait_until(lambda: "401" in caplog.text, "the warning")
    assert "not-a-valid-token" not in caplog.text
    assert "no current list" in http.get("/v1/status").json()["extender"]["standing_aside"]
    call = {"Pod": {"metadata": {"name": "a"}}, "NodeNames": list(NODES)}
    assert http.post("/v1/extender/filter", json=call).json()["NodeNames"] == list(NODES)
