from collections import Counter

import numpy as np
import pytest
from bundles import bundle_of
from hypothesis import given, settings
from hypothesis import strategies as st
from plan_cases import HOURS, fleet_of, host_of, noisy, planned, pulse, spec

from slackwater.core.errors import NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.core.units import GIB, HOUR
from slackwater.placement.pack import frames
from slackwater.placement.pack.overhead import without_daemon_sets
from slackwater.placement.pack.planner import make_plan
from slackwater.predictors.demand.sizes import with_kills_as_demand
from slackwater.reports.text.plan import notes


def sizes(plan):
    return sorted(frames.hosts(plan)["cpu"])


@pytest.mark.parametrize(("held", "hosts"), [(True, 2), (False, 8)])
def test_memory_is_planned_on_peaks_only_if_it_is_held(held, hosts):
    memory = np.ones((8, HOURS))
    memory[:, 7] = 2  # one reading, far beyond any percentile that the risk would allow
    fleet = fleet_of([0.1] * 8, memory, memory_request=8.0)
    plan = planned(fleet, "cpu=8,memory=10", memory_held=held, risk=0.2)
    assert (len(plan.packing), plan.binding) == (hosts, "memory")


def test_a_workload_that_was_killed_needs_more_than_its_limit():
    series = {"cpu": np.ones((1, HOURS)), "memory": np.ones((1, HOURS)), "oom": np.eye(1, HOURS)}
    fleet = with_kills_as_demand(Fleet.of(series, step_s=HOUR, memory_limit=4.0))
    plan = planned(fleet, "cpu=8,memory=10", memory_held=True)
    assert frames.hosts(plan)["memory_planned"][0] == pytest.approx(4.6)


def test_tiny_pods_are_bound_by_the_cap():
    plan = planned(fleet_of([0.01] * 160), "cpu=8,workloads=58")
    assert (len(plan.packing), plan.binding) == (3, "workloads")


def test_memory_that_only_just_fits_is_still_packed():
    memory = [6.0, 4, 7, 3, 5, 5, 8, 2] * 5
    plan = planned(fleet_of(noisy(40) / 4, memory_request=memory), "cpu=16,memory=10")
    assert len(plan.packing) == 20


def test_what_fits_no_host_is_listed_with_its_reason():
    fleet = fleet_of([1, 20, 1, 1, 1], memory_request=np.array([1, 1, 99, 1, 1]) * GIB)
    limits = {"allowed": {"w00003": frozenset({"arm"})}, "gpus": {"w00004": 2}}
    rows = frames.placement(planned(fleet, "cpu=8,memory=64Gi", **limits))
    assert dict(rows.select("workload", "reason").iter_rows()) == {
        "w00000": None,
        "w00001": "uses 20 cores or more most of the time; its largest host has 8",
        "w00002": "needs 99 GiB of memory; its largest host has 64 GiB",
        "w00003": "no host has the label arm",
        "w00004": "needs 2 GPUs; its largest host has 0",
    }
    assert rows["host"].null_count() == 4


def test_a_workload_that_is_only_at_times_too_large_is_placed_with_a_warning():
    plan = planned(fleet_of([2 * pulse(0), np.ones(HOURS)], cpu_request=16.0), "cpu=8")
    assert len(set(host_of(plan).values())) == 2
    assert any("larger than a whole host" in note for note in notes(plan))


@pytest.mark.parametrize(
    ("host", "options", "cause"),
    [
        ("cpu=8,memory=4Gi", {"hosts": 2}, "2 hosts cannot hold the memory: 24 GiB .* at least 6"),
        ("cpu=8,memory=any,workloads=5", {"hosts": 2}, "cannot hold the number of workloads"),
        ("cpu=8,memory=3Gi", {"hosts": 9}, "found no way to place every workload on 9 hosts"),
        ("cpu=8,memory=any", {"hosts": 2, "replicas_per_host": 1}, "cannot keep apart the 12"),
        ("cpu=8,memory=any", {"hosts": 2, "spare": 2}, "no host is left"),
        ("cpu=4,memory=any,count=2", {}, "cannot keep a risk of 1%.*--hosts 2"),
        ("cpu=8,memory=1Gi", {}, "no workload fits any host"),
    ],
)
def test_an_impossible_request_says_why(host, options, cause):
    with pytest.raises(NotApplicable, match=cause):
        planned(fleet_of([1.0] * 12, memory_request=2.0 * GIB, owner="web"), host, **options)


@pytest.mark.parametrize(
    ("replicas", "options", "hosts"),
    [(6, {}, 6), (6, {"replicas_per_host": 2}, 3), (6, {"replicas_per_host": 0}, 1), (40, {}, 10)],
)
def test_replicas_are_kept_apart(replicas, options, hosts):
    plan = planned(fleet_of([0.1] * replicas, owner="web"), "cpu=8", **options)
    assert len(plan.packing) == hosts
    assert max(map(len, plan.packing.rows())) == replicas // hosts


def test_the_cheapest_type_is_chosen_and_the_last_host_may_be_small():
    plan = planned(fleet_of([1.0] * 35), "cpu=4,price=5", "cpu=16,price=12")
    assert sizes(plan) == [4, 16, 16] and frames.summary(plan)["cost"] == 29


def test_types_are_mixed_when_neither_suits_the_whole_fleet():
    fleet = fleet_of([4.0] * 16 + [0.25] * 16, memory_request=[1.0] * 16 + [16.0] * 16)
    plan = planned(fleet, "cpu=16,memory=16,price=10", "cpu=2,memory=64,price=10")
    assert frames.summary(plan)["cost"] <= 80


def test_labels_are_obeyed_and_dear_hosts_go_only_to_those_who_need_them():
    allowed = {f"w{row:05}": frozenset({"ssd", "nvme"}) for row in range(6)}
    hosts = ("cpu=8,price=1", "cpu=8,price=3,labels=ssd,name=fast")
    plan = planned(fleet_of([2.0] * 24), *hosts, allowed=allowed)
    assert all(host_of(plan)[name].startswith("fast") for name in allowed)
    assert frames.summary(plan)["cost"] == 2 * 3 + 4 * 1


def test_spares_stand_by_empty_and_count_towards_a_fixed_number():
    fleet = fleet_of([2.0] * 12)
    assert frames.summary(planned(fleet, "cpu=8"))["hosts_with_one_failed"] == 4
    hosts = frames.hosts(planned(fleet, "cpu=8", spare=2))
    assert hosts["workloads"].to_list() == [4, 4, 4, 0, 0] and hosts["host"].is_unique().all()
    assert len(planned(fleet, "cpu=8", spare=1, hosts=5).packing) == 4


def test_a_spare_can_replace_the_largest_host_even_when_those_are_scarce():
    plan = planned(fleet_of([2.0] * 16), "cpu=16,count=2", "cpu=4,count=9", spare=1)
    assert frames.hosts(plan).filter("spare")["cpu"].to_list() == [16]
    assert sizes(plan) == [4, 4, 4, 4, 16, 16]


@pytest.mark.parametrize(("moves", "hosts"), [(0, 6), (2, 5), (5, 4), (99, 3)])
def test_hosts_are_emptied_as_far_as_the_moves_allow(moves, hosts):
    today = [f"node{row // 2}" for row in range(12)]
    names = {0: sorted(set(today))}
    plan = planned(fleet_of([2.0] * 12, host=today), "cpu=8", moves=moves, host_names=names)
    moved = sum(new != old for new, old in zip(sorted_hosts(plan), today, strict=True))
    assert len(plan.packing) == hosts and moved == frames.summary(plan)["moves"] == 2 * (6 - hosts)


def sorted_hosts(plan):
    return frames.placement(plan).sort("workload")["host"]


def test_few_moves_go_where_they_end_overload():
    fleet = fleet_of([pulse(0), pulse(0), pulse(12), pulse(12)], host=["a", "a", "b", "b"])
    names = {0: ["a", "b"]}
    assert len(planned(fleet, "cpu=10", moves=2, host_names=names).packing) == 2
    with pytest.raises(NotApplicable, match=r"at most 1 moves.*allow more moves"):
        planned(fleet, "cpu=10", moves=1, host_names=names)


def test_substituted_requests_must_fit_but_the_count_by_request_stays_todays():
    fleet = fleet_of([0.5] * 12, cpu_request=4.0)
    plan = planned(fleet, "cpu=8", requests=lambda past: {"cpu": np.full(len(past), 2.0)})
    assert (len(plan.packing), plan.binding, len(plan.by_rule["request"])) == (3, "cpu requests", 6)


def test_a_pods_containers_go_together_and_daemon_sets_take_from_every_host():
    pods = [f"shop/Deployment/app{n}/{part}#0" for n in range(6) for part in ("main", "proxy")]
    agents = [f"system/DaemonSet/logs/agent#{n}" for n in range(3)]
    fleet = fleet_of([1.0] * 12 + [0.5, 2, 1], names=pods + agents)
    rest, smaller, overhead = without_daemon_sets(bundle_of(fleet), spec("cpu=8,workloads=4"))
    assert (overhead.by_type[0].cpu, smaller.types[0].cpu, smaller.types[0].workloads) == (2, 6, 3)
    hosts = host_of(make_plan(rest, smaller))
    assert all(
        hosts[main] == hosts[proxy] for main, proxy in zip(pods[::2], pods[1::2], strict=True)
    )
    assert sorted(Counter(hosts.values()).values()) == [6, 6]


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.sampled_from(["joint", "percentile"]), st.booleans())
def test_no_hard_limit_is_ever_broken(seed, policy, fixed):
    random = np.random.default_rng(seed)
    count = int(random.integers(34, 50))
    memory = random.uniform(0, 6, count)
    fleet = fleet_of(noisy(count, seed, 80), memory_request=memory)
    pairs = [pair for pair in random.choice(fleet.names, (30, 2)).tolist() if pair[0] != pair[1]]
    allowed = dict.fromkeys(fleet.names[:5], frozenset({"x"}))
    types = ("cpu=12,memory=12,workloads=6,price=2", "cpu=20,memory=16,labels=x,price=3")
    options = {"anti_affinity": pairs, "allowed": allowed, "hosts": 16 if fixed else None}
    plan = planned(fleet, *types, policy=policy, **options)
    hosts = host_of(plan)
    assert all(hosts[one] != hosts[other] for one, other in pairs)
    assert all(hosts[name].startswith("type2") for name in allowed)
    for rows, kind in zip(plan.packing.rows(), plan.packing.used_kinds, strict=True):
        assert memory[rows].sum() <= (12, 16)[kind] and len(rows) <= (6, count)[kind]
