import numpy as np
import polars as pl
import pytest

from slackwater.bundle.as_of import TraceInputs
from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.tables.inputs import HOSTS, WORKLOADS
from slackwater.pipelines.fitting import FittedBundle
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.evaluation.fair_orders import compare_fair_orders, contended
from slackwater.placement.policies.orders._fair import Shapes
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.placement.shares.rules import RULES
from slackwater.reports.text.replay import sentences


def backlog(tenants, hosts, each=30):
    """Every tenant, a (cpu, memory, allowed), asks at once for more tasks than fit."""
    rows = [(f"t{number}", *task) for number, task in enumerate(tenants) for _ in range(each)]
    jobs = pl.DataFrame(rows, ["tenant", "cpu", "memory", "allowed"], orient="row", strict=False)
    return SimulationInput.of(jobs.with_columns(run_s=10), hosts)


def first_wave(scenario, policy):
    jobs = replay(scenario, policy).jobs
    counts = jobs.group_by("tenant").agg((pl.col("started_s") == 0).sum())
    return counts.sort("tenant")["started_s"].to_list()


def three_machines():
    tenants = [(1, 2, "host-0|host-1"), (3, 1, "host-1"), (1, 4, "")]
    return backlog(tenants, Hosts.of([9, 3, 9], [12, 4, 12]))


def test_online_tsf_need_not_equal_offline():
    assert first_wave(three_machines(), "tsf") == [4, 1, 4]


@pytest.mark.parametrize("rule", ["tsf", "drf", "drfh", "cdrf"])
def test_on_one_host_all_are_drf(rule):
    assert first_wave(backlog([(1, 4, ""), (3, 1, "")], Hosts.of(9, 18)), rule) == [3, 2]


def test_cdrf_counts_only_the_declared_hosts():
    scenario = backlog([(1, 2, ""), (1, 3, "host-1")], Hosts.of([18, 18], 18))
    assert first_wave(scenario, "cdrf") == [12, 4]
    assert first_wave(scenario, "tsf") == [9, 6]


def test_cmmf_equalises_the_chosen_resource():
    scenario = backlog([(1, 2, ""), (2, 1, "")], Hosts.of(20, 20))
    assert first_wave(scenario, "cmmf") == [8, 4]
    assert first_wave(scenario, "cmmf:resource=memory") == [4, 8]


def test_drf_sums_a_tenants_resources_and_drfh_its_tasks():
    jobs = {"tenant": ["a"] * 20 + ["b"] * 20, "run_s": 10, "cpu": [1, 0] * 10 + [1] * 20}
    scenario = SimulationInput.of(jobs | {"memory": [0, 1] * 10 + [1] * 20}, Hosts.of(12, 12))
    assert first_wave(scenario, "drf") == [12, 6]
    assert first_wave(scenario, "drfh") == [8, 8]


@pytest.mark.parametrize("rule", RULES)
def test_weights(rule):
    scenario = backlog([(1, 1, "")] * 2, Hosts.of(12, 12))
    assert first_wave(scenario, f"{rule}:weights=t1=3") == [3, 9]


@pytest.mark.parametrize("weights", ["t1", "t1=0", "t1=much", "=2"])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError):
        replay(three_machines(), f"tsf:weights={weights}")


@pytest.mark.parametrize("seed", range(4))
def test_passing_over_blocked_shapes_changes_no_start(seed, monkeypatch):
    random, count = np.random.default_rng(seed), 150
    jobs = {
        "submitted_s": random.uniform(0, 100, count),
        "run_s": random.exponential(20, count),
        "tenant": random.choice(list("abcd"), count),
        "cpu": random.integers(1, 4, count),
        "gpu": random.choice([0, 0, 0.5, 1], count),
        "core": random.integers(1, 3, count),
        "allowed": random.choice(["", "host-0", "host-1|host-2"], count),
    }
    scenario = SimulationInput.of(jobs, Hosts.of([8, 6, 6], gpu=2))
    quick = replay(scenario, "tsf").jobs["started_s"]
    monkeypatch.setattr(Shapes, "unblock", lambda shapes, *_: shapes.blocked.fill(False))
    assert quick.null_count() == 0 and quick.equals(replay(scenario, "tsf").jobs["started_s"])


def test_the_comparison_has_shares_over_time_and_speed_ups():
    orders, shares = compare_fair_orders(three_machines())
    first = shares.filter(policy="tsf", elapsed_s=0).sort("tenant")
    assert first["share"].to_list() == pytest.approx([4 / 14, 1 / 7, 4 / 7])
    assert orders.filter(policy="tsf").select("tsf_faster", "tsf_slower").row(0) == (0, 0)
    ours, theirs = (replay(three_machines(), p).jobs["started_s"] for p in ("tsf", "cmmf"))
    assert orders.filter(policy="cmmf")["tsf_faster"].item() == (ours < theirs).mean() > 0


def test_a_roomy_cluster_shrinks_only_as_far_as_its_wide_jobs_fit():
    jobs = {"workload": list("abcd"), "tenant": list("xyxy"), "submitted": 0, "ended": 10**9}
    hosts = pl.select(host=pl.int_range(1000), cpu=1)
    recording = TraceInputs(
        WORKLOADS.conform(pl.DataFrame(jobs | {"nodes": 100})), hosts=HOSTS.conform(hosts)
    )
    scenario, notes = contended(FittedBundle(recording), EvaluateSettings(train=0.0))
    assert (len(scenario.hosts), len(scenario.jobs)) == (160, 4)
    assert "The jobs could not fill all 1,000 hosts." in sentences(notes)


def test_jobs_that_take_no_time_are_no_queue_to_study():
    jobs = {"workload": list("abcd"), "tenant": list("xyxy"), "submitted": 0, "ended": 0}
    recording = TraceInputs(WORKLOADS.conform(pl.DataFrame(jobs)))
    with pytest.raises(NotApplicable, match="never fill"):
        contended(FittedBundle(recording), EvaluateSettings(train=0.0, host="cpu=1", hosts=1))
