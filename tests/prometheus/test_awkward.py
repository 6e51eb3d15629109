"""One awkward cluster, from real stores to a real API server, its controllers and its scheduler."""

import json
import shlex
import subprocess

import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal
from prometheus.awkward import APPS, GPU, NODES, RATIOS, metrics, settings
from prometheus.made_up import MIB, as_lines
from prometheus.stores import prometheus, victoria_metrics
from servers.kubernetes import CONTROLLERS, control_plane
from servers.programs import require, wait_until

import slackwater
from slackwater.core.kubernetes import pod_of
from slackwater.core.units import parse_quantity

ROLLOUTS = yaml.safe_load("""
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rollouts.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Rollout, plural: rollouts}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
""")
NAMESPACES = ("shop", "strict", "full")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    (folder / "export.jsonl").write_text(as_lines(metrics()))
    slackwater.ingest(folder / "export.jsonl", home=folder / "home")
    return folder / "home"


@pytest.fixture(scope="module")
def answer(home):
    return slackwater.rightsize(home=home)


@pytest.fixture(scope="module")
def plan(home):
    return slackwater.plan(home=home, requests="advice", replicas_per_host=0)


def advised(answer, name, resource):
    rows = answer.advice.filter(pl.col("owner").str.ends_with(f"/{name}"), resource=resource)
    return rows.row(0, named=True)


@pytest.mark.parametrize(
    ("name", "resource", "amount", "reason"),
    [
        ("plain/app", "memory", 575 * MIB, "its peak"),
        ("mesh/proxy", "cpu", 0.2, "covers"),
        ("mesh/proxy", "memory", 250 * MIB, "OOM-killed"),
        ("injected/istio-proxy", "cpu", 1, "injected"),
        ("api/app", "cpu", 2.5, "autoscaler"),
        ("unseen/app", "cpu", 2, "insufficient data"),
        ("db/app", "cpu", 0.2, "LimitRange"),
        ("db/app", "memory", 512 * MIB, "LimitRange"),
        ("hungry/app", "cpu", 1, "needs 500m more, and the namespace's quota has 200m left"),
        ("hungry/app", "memory", 350 * MIB, "held back"),
        ("report/app", "cpu", 2, "covers"),
        ("report/app", "memory", 512 * MIB, "too brief"),
        ("report/fetch", "cpu", None, "left alone"),
    ],
)
def test_advice(answer, name, resource, amount, reason):
    row = advised(answer, name, resource)
    assert row["request"] == amount
    assert reason in row["reason"]


def test_what_is_idle_or_unsafe_is_named(answer):
    assert answer.idle_gpus["workload"].to_list() == ["shop/StatefulSet/notebook/app#0"]
    assert "Idle GPUs, 1 in all" in answer.summary
    unsafe = [fault.split()[0] for fault in answer.faults]
    assert unsafe == ["full/StatefulSet/hungry/app", "shop/Deployment/mesh/proxy"]


@pytest.mark.parametrize("store", [prometheus, victoria_metrics])
def test_every_store_gives_the_same_advice_and_plan(store, answer, plan, tmp_path):
    with store(tmp_path, metrics()) as url:
        slackwater.ingest(url, home=tmp_path / "home", settings=settings())
    fetched = slackwater.rightsize(home=tmp_path / "home")
    columns = ["workload", "resource", "current", "request", "limit", "container_type"]
    assert_frame_equal(fetched.advice[columns], answer.advice[columns], rel_tol=0.011)
    assert fetched.idle_gpus["workload"].equals(answer.idle_gpus["workload"])
    again = slackwater.plan(home=tmp_path / "home", requests="advice", replicas_per_host=0)
    assert_frame_equal(again.pools, plan.pools, rel_tol=0.05)


def test_pods_keep_to_their_pools_and_an_autoscaler_follows_the_day(plan):
    placed = plan.placement.join(plan.hosts, "host")
    pools = {name.split("/")[2]: pool for name, pool in placed["workload", "pool"].rows()}
    assert pools == {app.name: NODES[app.nodes[0]][0] for app in APPS if app.name != "logs"}
    # Nodes have 7.9 cores beside their DaemonSet. Pods ask for 14.55 at night, and 7.5 more by day.
    # Spread evenly, they can leave no node with room for the one that asks for 4.
    columns = ("pool", "hosts", "min_nodes", "max_nodes")
    assert plan.pools[columns].rows() == [("data", 1, 1, 1), ("gpu", 1, 1, 1), ("main", 3, 2, 4)]
    assert plan.pools["node_hours"][2] == pytest.approx(168 * (2 + 24 / 78), rel=0.02)
    assert "0.1 cores, 115 MiB and 1 pod of a host of main" in str(plan)


def requests_in(spec):
    containers = [*spec["containers"], *spec.get("initContainers", [])]
    return {
        (container["name"], resource): pytest.approx(parse_quantity(amount))
        for container in containers
        for resource, amount in container["resources"].get("requests", {}).items()
        if resource != GPU
    }


def wanted(answer, app):
    own = answer.advice.filter(pl.col("owner").str.contains(f"/{app.name}/")).drop_nulls("request")
    rows = own["owner", "resource", "request"].rows()
    return requests_in(app.pod_spec()) | {(o.split("/")[-1], of): amount for o, of, amount in rows}


def apply(kube, *manifests):
    kube.kubectl("create", "-f", "-", stdin=yaml.safe_dump_all(manifests))


def test_patched_pods_are_made_again_and_fit_the_planned_nodes(answer, plan, tmp_path):
    files, left = answer.write_patches(tmp_path / "patches")
    assert not left
    assert {file.name.split("_")[1] for file in files} == {app.kind for app in APPS}
    with control_plane(tmp_path / "kube") as kube:
        apply(kube, ROLLOUTS)
        for name in NAMESPACES:
            kube.create("/api/v1/namespaces", {"metadata": {"name": name}})
        ratio = {"limits": [{"type": "Container", "maxLimitRequestRatio": RATIOS}]}
        kube.create(
            "/api/v1/namespaces/strict/limitranges", {"metadata": {"name": "r"}, "spec": ratio}
        )
        for name in plan.hosts["host"]:
            pool, gpus, taint = NODES[name]
            kube.add_node(name, 8, "32Gi", 58, {"pool": pool}, **{GPU: gpus})
            if taint:
                kube.kubectl("taint", "node", name, "{}={}:NoSchedule".format(*taint))
        kube.kubectl("wait", "--for=condition=established", "crd/rollouts.argoproj.io")
        apply(kube, *(app.manifest() for app in APPS))
        for file in files:  # each says how it is applied
            command = shlex.split(file.read_text().splitlines()[1].replace(file.name, str(file)))
            kube.kubectl(*command[2:])
        canary = kube.get("/apis/argoproj.io/v1alpha1/namespaces/shop/rollouts/canary")["spec"]
        kube.create(  # as its controller would
            "/api/v1/namespaces/shop/pods",
            canary["template"] | {"metadata": {"name": "canary", "labels": {"app": "canary"}}},
        )
        kube.kubectl("-n", "shop", "create", "job", "report", "--from=cronjob/report")
        count = sum(len(app.nodes) for app in APPS) - 1  # the plan has a node fewer for `logs`

        def pods():
            found = kube.get("/api/v1/pods")["items"]
            return len(found) == count and found

        with kube.controller_manager(f"{CONTROLLERS},replicationcontroller"):
            made = wait_until(pods, "the pods to be made", 60)
        apps, hosts = {app.name: app for app in APPS}, planned_hosts(plan)
        kube.create("/api/v1/namespaces", {"metadata": {"name": "planned"}})
        for pod in made:  # all at once, as in the busiest hour, each asking for its planned node
            app, spec = apps[pod["metadata"]["labels"]["app"]], pod["spec"]
            assert requests_in(spec) == wanted(answer, app)
            if app.kind != "DaemonSet":
                spec["nodeSelector"]["kubernetes.io/hostname"] = hosts[app.name].pop()
            copy = {"metadata": {"generateName": f"{app.name}-"}, "spec": spec}
            kube.create("/api/v1/namespaces/planned/pods", copy)
        for name in NAMESPACES:
            kube.delete_pods(namespace=name)
        with kube.scheduler():
            wait_until(lambda: all(kube.placement("planned").values()), "every pod's node", 60)


def planned_hosts(plan):
    pods = {pod_of(name): host for name, host in plan.placement["workload", "host"].rows()}
    return {a.name: [pods[p] for p in pods if f"/{a.name}#" in p] for a in APPS}


@pytest.mark.parametrize("with_namespaces", [False, True])
def test_kustomize_takes_the_folder_as_a_component(answer, tmp_path, with_namespaces):
    require("kubectl")
    answer.write_patches(tmp_path / "patches")
    manifests = [app.manifest() for app in APPS]
    for manifest in manifests * (not with_namespaces):
        del manifest["metadata"]["namespace"]
    (tmp_path / "base.yaml").write_text(yaml.safe_dump_all(manifests))
    top = {"resources": ["base.yaml"], "components": ["patches"]}
    (tmp_path / "kustomization.yaml").write_text(json.dumps(top))
    built = subprocess.run(["kubectl", "kustomize", tmp_path], capture_output=True, check=True)
    specs = {each["metadata"]["name"]: each["spec"] for each in yaml.safe_load_all(built.stdout)}
    for app in APPS:
        spec = specs[app.name].get("jobTemplate", {"spec": specs[app.name]})["spec"]
        assert requests_in(spec["template"]["spec"]) == wanted(answer, app)
        assert all(container["image"] for container in spec["template"]["spec"]["containers"])
