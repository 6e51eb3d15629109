"""The extender's decisions, on pods and nodes that are handed to it directly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slackwater.bundle.format import MANIFEST, manifest_of, write_bundle
from slackwater.core.errors import InputError
from slackwater.core.fleet import Fleet
from slackwater.core.settings.serve import ServeSettings
from slackwater.pipelines.fitting import FittedBundle
from slackwater.placement.policies.policy import PLACEMENTS
from slackwater.serving.extender import extender as module
from slackwater.serving.extender.extender import Extender
from slackwater.serving.extender.knowledge import _by_pod
from slackwater.serving.extender.objects import Pod
from slackwater.serving.loaded import LoadedBundle
from slackwater.serving.scheduler_calls import SchedulerCall


@pytest.fixture(scope="module")
def bundle(exported_pods):
    return LoadedBundle.load(exported_pods / "bundle")


def node(name, cpu=4):
    return {"metadata": {"name": name}, "status": {"allocatable": {"cpu": str(cpu), "pods": "110"}}}


def container(cpu, **others):
    return {"resources": {"requests": {"cpu": cpu}}} | others


def pod(name, on=None, cpu="1", **spec):
    """`day-1` is a pod of the Deployment `day`."""
    owner = {"kind": "ReplicaSet", "name": f"{name.split('-')[0]}-7f9", "controller": True}
    about = {"name": name, "uid": name, "ownerReferences": [owner]}
    about["labels"] = {"pod-template-hash": "7f9"}
    return {"metadata": about, "spec": {"containers": [container(cpu)], "nodeName": on} | spec}


def cluster(bundle, *pods, nodes="abc", **settings):
    extender = Extender(bundle, FittedBundle, ServeSettings(**settings))
    extender.replace_nodes(map(node, nodes))
    extender.replace_pods(iter(pods))
    extender.refresh(bundle)
    return extender


def choose(extender, name, offered="abc", **spec):
    return extender.choose(Pod.of(pod(name, **spec)), list(offered))


def test_pods_that_peak_together_are_kept_apart(bundle):
    extender = cluster(bundle, pod("day-1", "a"), pod("night-1", "b"), pod("day-2", "c"))
    assert choose(extender, "day-3") == ("b", ["a", "c"], [])
    assert extender.ledger.pods_with_history == 4
    # No node is left for another. It is not refused, and goes where the night is free.
    assert choose(extender, "day-4") in [(name, (), []) for name in "ac"]


def test_a_bundle_from_before_plans_had_a_history_places_by_its_scenarios(bundle, tmp_path):
    files = {name: content for name, content in bundle.files.items() if name != "history.npz"}
    write_bundle(tmp_path / "old", files | {MANIFEST: manifest_of(files, bundle.predictor.about)})
    old = LoadedBundle.load(tmp_path / "old")
    extender = cluster(old, pod("day-1", "a"), pod("night-1", "b"), pod("day-2", "c"))
    assert choose(extender, "day-3") == ("b", ["a", "c"], [])


def test_a_pod_without_history_counts_at_its_request(bundle):
    extender = cluster(bundle, pod("day-1", "a"), pod("new-1", "b", "2500m"), nodes="ab")
    assert choose(extender, "new-2", "ab", cpu="1200m") == ("b", ["a"], [])


def test_a_chosen_node_counts_until_the_pod_is_bound_or_given_up(bundle, monkeypatch):
    extender = cluster(bundle)
    assert [choose(extender, f"day-{n}").node for n in (1, 2, 2)] == ["a", "b", "b"]
    extender.change_pod(pod("day-1", "c"), True)
    assert choose(extender, "day-3").node == "a" and extender.bindings == {"elsewhere": 1}
    monkeypatch.setattr(module, "BINDING_S", 0)
    extender.refresh(bundle)
    assert extender.ledger.pods == 1
    extender.change_pod(pod("day-1", "c"), False)
    assert extender.ledger.pods == extender.ledger.pods_with_history == 0


def test_a_measured_pair_is_parted_either_way_round_unless_it_must_share(bundle):
    for first, second in (("cache", "miner"), ("miner", "cache")):
        extender = cluster(bundle, pod(f"{first}-1", "a", "10m"), pod("codec-1", "b", "2"))
        assert choose(extender, f"{second}-1", "ab") == ("b", [], ["a"])
        assert choose(extender, f"{second}-1", "a").node == "a"
        assert choose(extender, "proxy-1", "ab").node == "a"
    lenient = cluster(bundle, pod("cache-1", "a", "10m"), pod("codec-1", "b", "2"), max_slowdown=2)
    assert choose(lenient, "miner-1", "ab").node == "a"


def test_it_stands_aside_when_stale_and_passes_nodes_that_it_does_not_know(bundle, monkeypatch):
    extender = cluster(bundle, pod("day-1", "a"))
    call = {"Pod": pod("day-2"), "Nodes": {"items": [node(name) for name in "abz"]}}
    assert SchedulerCall(call, extender).filter()["Nodes"]["items"] == [node("b"), node("z")]
    assert [each["Score"] for each in SchedulerCall(call, extender).prioritize()] == [0, 10, 0]
    monkeypatch.setattr(module.time, "time", lambda: bundle.end_s + 15 * 86_400)
    assert "15 days old" in extender.standing_aside()
    assert SchedulerCall(call, extender).filter()["FailedNodes"] == {}
    assert {each["Score"] for each in SchedulerCall(call, extender).prioritize()} == {0}


@pytest.mark.parametrize("policy", [n for n in PLACEMENTS.names() if n != "oracle"])
def test_every_policy_runs(bundle, policy):
    extender = cluster(bundle, pod("day-1", "a"), pod("cache-1", "b"), policy=policy)
    for name in ("day-2", "night-1", "new-1", "miner-1", "day-3", "day-4", "day-5"):
        choice = choose(extender, name, "bc")
        assert choice.node in "bc" and choice.node not in [*choice.too_full, *choice.too_slow]
    extender.replace_pods(iter([]))
    assert extender.ledger.pods == 0


def test_a_policy_that_cannot_run_is_refused_at_the_start(bundle):
    for policy in ("oracle", "fifo", "nothing"):
        with pytest.raises(InputError):
            cluster(bundle, policy=policy)


def test_a_restart_knows_the_same_load_as_any_history_of_changes(bundle):
    names = st.sampled_from([f"{kind}-{n}" for kind in ("day", "night", "new") for n in range(5)])
    live, restarted = cluster(bundle), cluster(bundle)

    @given(st.lists(st.tuples(names, st.sampled_from("abc"), st.booleans()), max_size=25))
    def check(changes):
        there = {}
        live.replace_pods(iter([]))
        for name, on, is_there in changes:
            live.change_pod(pod(name, on), is_there)
            there[name] = is_there and pod(name, on)
        restarted.replace_pods(filter(None, there.values()))
        peaks = [each.ledger._policy.predicted_peak(np.arange(3)) for each in (live, restarted)]
        assert peaks[0] == pytest.approx(peaks[1], abs=1e-3)

    check()


def test_requests_are_counted_as_the_scheduler_counts_them():
    sidecar = container("500m", restartPolicy="Always")
    for spec, cores in [
        ({"containers": [container("250m"), container(2), {}]}, 2.25),
        ({"initContainers": [container("3"), sidecar]}, 3),
        ({"initContainers": [sidecar, container("3")], "overhead": {"cpu": "100m"}}, 3.6),
        ({"initContainers": [sidecar]}, 1.5),
        (container("6"), 6),
        ({"containers": [{}]}, 0.1),
    ]:
        assert Pod.of(pod("a", **spec)).demand[0] == pytest.approx(cores)


@pytest.mark.parametrize(
    ("kind", "owner", "name", "known_as"),
    [
        ("StatefulSet", "db", "db-2", "shop/StatefulSet/db#2"),
        ("Job", "sum-29000000", "sum-29000000-abcde", "shop/CronJob/sum"),
        ("Job", "once", "once-abcde", "shop/Job/once"),
        ("DaemonSet", "logs", "logs-abcde", "shop/DaemonSet/logs"),
        ("Node", "n1", "etcd-n1", "shop/Pod/etcd-n1"),
    ],
)
def test_pods_are_named_as_in_a_trace(kind, owner, name, known_as):
    owners = [{"kind": kind, "name": owner, "controller": True}]
    about = {"name": name, "namespace": "shop", "ownerReferences": owners}
    assert Pod.of({"metadata": about}).names[0] == known_as


def test_containers_are_summed_within_the_chosen_cluster():
    names = ["eu/s/Deployment/w/a#0", "eu/s/Deployment/w/b#0", "us/s/Deployment/w/a#0"]
    usage = np.array([[1, np.nan, np.nan], [2, 4, np.nan], [8, 8, 8]])
    fleet = Fleet.of({"cpu": usage}, names=names, cpu_request=[1, 2, 4])
    pods = _by_pod(fleet, "eu")
    assert (pods.names.tolist(), pods.request("cpu").tolist()) == (["s/Deployment/w#0"], [3])
    np.testing.assert_equal(pods["cpu"], [[3, 4, np.nan]])
    with pytest.raises(InputError, match="eu, us"):
        _by_pod(fleet, None)


def test_joint_accepts_the_hosts_whose_load_is_within_their_cores(bundle):
    random, names = np.random.default_rng(0), [f"n{n}" for n in range(40)]
    kinds = random.choice(["day", "night", "new"], 70)
    pods = [pod(f"{kind}-{n}", random.choice(names), "300m") for n, kind in enumerate(kinds)]
    ledger, hosts = cluster(bundle, *pods, nodes=names).ledger, np.arange(40)
    for name in ("day-x", "new-x"):
        job = ledger._job(Pod.of(pod(name)))
        accepted = ledger._policy.accepts(job, hosts)
        assert accepted.tolist() == (ledger._policy.load(job, hosts) <= 1).tolist()
        assert 0 < accepted.sum() < 40
