"""What the reader makes of pods' specs, autoscalers and nodes, and what plans make of that."""

import numpy as np
import pytest
from prometheus.made_up import (
    CPU,
    DAY,
    HOUR,
    MEMORY,
    MIB,
    as_lines,
    container,
    deployed,
    owned,
    scrapes,
    series,
)
from prometheus.stores import prometheus

import slackwater
from slackwater.warehouse.prometheus.containers import _request_of

HOURS = scrapes(0, 3 * HOUR, 300)
USAGE = (CPU, MEMORY)


@pytest.fixture
def saved(read):
    return lambda *found: read({"m.jsonl": as_lines(found)})


def unseen(found):
    return [each for each in found if each[0]["__name__"] not in USAGE]


def node(name, times, cores=8, taint=None, **labels):
    own = {"node": name, "namespace": ""}
    for resource, amount in (("cpu", cores), ("memory", 2**36)):
        yield series("kube_node_status_allocatable", times, amount, resource=resource, **own)
    yield series(
        "kube_node_labels", times, 1, **own, **{f"label_{k}": v for k, v in labels.items()}
    )
    if taint:
        yield series("kube_node_spec_taint", times, 1, key=taint, effect="NoSchedule", **own)


def pod(name, on, times=HOURS, cores=1, **usage):
    yield from deployed(name, "7f9", "a", times, cores=0.1, requests=(cores, MIB), **usage)
    if on:
        yield series("kube_pod_info", times, 1, pod=f"{name}-7f9-a", node=on)


def test_a_pod_without_usage_counts_unless_it_has_ended(saved):
    def phase(pod, name):
        return series("kube_pod_status_phase", HOURS, 1, pod=pod, phase=name)

    found = [*pod("seen", None), *unseen([*pod("blind", None), *pod("evicted", None)])]
    for job in ("done", "busy"):
        found += unseen(container(job, HOURS, requests=(1,)))
        found.append(owned("kube_pod_owner", HOURS, "Job", job, pod=job))
    trace = saved(*found, phase("evicted-7f9-a", "Failed"), phase("busy", "Running"))
    counts = {name.split("/")[2]: n for name, n in trace.readings["workload"].value_counts().rows()}
    assert counts == {"seen": 36, "blind": 36, "busy": 36}


def test_a_pod_that_goes_blind_keeps_its_demand_in_a_plan(tmp_path):
    times, found = scrapes(0, 6 * DAY, 300), []
    for name in "abcd":
        whole = list(deployed(name, "7f9", "a", times, cores=3, requests=(3.5, MIB)))
        found += [
            (k, t[:300], v[:300]) if name != "a" and k["__name__"] in USAGE else (k, t, v)
            for k, t, v in whole
        ]
    (tmp_path / "m.jsonl").write_text(as_lines(found))
    slackwater.ingest(tmp_path / "m.jsonl", home=tmp_path / "h")
    plan = slackwater.plan(home=tmp_path / "h", host="cpu=8,memory=8Gi")
    assert plan.hosts["cpu_mean"].to_list() == pytest.approx([6, 6], rel=0.01)
    reasons = slackwater.rightsize(home=tmp_path / "h").advice.filter(resource="cpu")["reason"]
    assert reasons.str.contains("insufficient").to_list() == [False, True, True, True]


@pytest.mark.parametrize(
    ("metric", "labels", "scaled"),
    [
        ("kube_hpa_spec_max_replicas", {"hpa": "api"}, {"api": "cpu|memory"}),
        ("kube_hpa_status_current_replicas", {"hpa": "api-v2-hpa"}, {"api-v2": "cpu|memory"}),
        (
            "kube_hpa_spec_min_replicas",
            {"hpa": "front"},
            dict.fromkeys(["api", "api-v2"], "cpu|memory"),
        ),
        ("kube_hpa_spec_target_metric", {"hpa": "api", "metric_name": "lag"}, {"api": "other"}),
    ],
)
def test_an_autoscaler_is_known_from_any_of_its_metrics(saved, metric, labels, scaled):
    rows = saved(
        *pod("api", None), *pod("api-v2", None), series(metric, HOURS, 1, **labels)
    ).readings
    found = rows.drop_nulls("autoscaled")["owner", "autoscaled"].unique().rows()
    assert {owner.split("/")[2]: on for owner, on in found} == scaled


def relabelled():
    """As cAdvisor was until 1.16, and kube-state-metrics is without `honor_labels`."""
    for namespace in ("shop", "blog"):
        for labels, *samples in container(
            "web", scrapes(0, 3 * HOUR), requests=(2,), namespace=namespace
        ):
            own = {name: labels.pop(name) for name in ("namespace", "pod", "container")}
            if labels["__name__"] in USAGE:
                labels |= {"namespace": namespace, "pod_name": "web", "container_name": "app"}
            else:
                labels |= {f"exported_{name}": value for name, value in own.items()}
                labels |= {"namespace": "monitoring", "pod": "ksm", "container": "ksm"}
            yield labels, *samples


def test_old_and_exported_labels_from_a_file_and_from_a_server(saved, tmp_path):
    columns, right = ("workload", "cpu_request"), [("shop/Pod/web/app#0", 2)]
    assert saved(*relabelled()).readings.filter(tenant="shop")[columns].unique().rows() == right
    with prometheus(tmp_path, relabelled()) as url:
        chosen = {"end": int(HOURS[-1]), "history": "2h", "selector": 'namespace="shop",pod="web"'}
        slackwater.ingest(url, home=tmp_path / "fetched", settings={"prometheus": chosen})
    rows = slackwater.sql("from readings", home=tmp_path / "fetched")
    assert rows[columns].unique().rows() == right
    assert rows["cpu"].median() == pytest.approx(0.5)


def test_round_requests_come_back_from_the_shares_of_either_cgroup_version():
    millicores = np.array([50, 100, 150, 200, 250, 500, 750, 1000, 1500, 2000, 4000, 16_000])
    shares = millicores * 1024 // 1000
    weights = 1 + (shares - 2) * 9999 // 262_142
    for seen in (shares, 2 + (weights - 1) * 262_142 // 9999):
        assert _request_of(seen.astype(float)) * 1000 == pytest.approx(millicores)


def planned(tmp_path, found, **options):
    (tmp_path / "m.jsonl").write_text(as_lines(found))
    slackwater.ingest(tmp_path / "m.jsonl", home=tmp_path / "h")
    return slackwater.plan(home=tmp_path / "h", requests="current", arrivals=False, **options)


def test_selectors_and_taints_count_within_a_pool_and_for_pending_pods(tmp_path):
    def selects(name, disk):
        return series(
            "kube_pod_nodeselectors", HOURS, 1, pod=f"{name}-7f9-a", nodeselector_disk=disk
        )

    found = [*node("plain", HOURS, pool="p"), *node("fast", HOURS, pool="p", disk="ssd")]
    found += node("kept", HOURS, 64, "licence", pool="p")
    found += [*pod("web", "plain", cores=7), *pod("db", "fast", cores=2), selects("db", "ssd")]
    found += [
        *unseen(pod("tape", None)),
        selects("tape", "tape"),
        *unseen(pod("big", None, cores=20)),
    ]
    found.append(series("kube_pod_tolerations", HOURS, 1, pod="big-7f9-a", operator="Exists"))
    rows = planned(tmp_path, found).placement["workload", "host", "reason"].rows()
    assert {name.split("/")[2]: host or why for name, host, why in rows} == {
        "web": "plain",
        "db": "fast",
        "big": "kept",
        "tape": "no host has the label disk=tape",
    }


@pytest.mark.parametrize("host", [(), ("cpu=8,memory=64Gi,pool=a", "cpu=8,memory=64Gi,pool=b")])
def test_a_pool_that_packs_badly_does_not_make_the_others_larger(tmp_path, host):
    found, times = [], HOURS[:4]
    for n in range(80):
        found += [*node(f"a{n}", times, pool="a"), *node(f"b{n}", times, pool="b")]
        found += [*pod(f"wide{n}", f"a{n}", times, 4.5), *pod(f"half{n}", f"b{n}", times, 4)]
    pools = planned(tmp_path, found, host=host).pools
    assert pools["pool", "hosts_today", "hosts"].rows() == [("a", 80, 80), ("b", 80, 40)]


def test_a_daemon_set_on_a_few_nodes_takes_nothing_from_the_others(tmp_path):
    found = [s for n in range(5) for s in node(f"n{n}", HOURS, 32 if n == 4 else 8)]
    found += [s for n in range(8) for s in pod(f"web{n}", f"n{n % 4}", cores=2)]
    for name, on in (("cache", "n4"), ("probe", "n0")):
        found += container(name, HOURS, requests=(6,), node=on)
        found.append(owned("kube_pod_owner", HOURS, "DaemonSet", name, pod=name))
    plan = planned(tmp_path, found, host="cpu=8,memory=64Gi")
    assert plan.summary["hosts"] == 3  # 16 cores of web and 6 of probe
    assert "keep 1 node" in str(plan)


def test_an_empty_pool_is_no_room_for_a_full_one_to_grow_into(tmp_path):
    found = [*node("a", HOURS, pool="a"), *node("b", HOURS, pool="b")]
    found += [*pod("full", "a", cores=8), *pod("small", "b", cores=1)]
    assert planned(tmp_path, found, growth="20%").growth["hosts"].to_list() == [2, 3, 3, 3, 3]
