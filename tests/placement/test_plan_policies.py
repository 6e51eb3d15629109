import itertools

import numpy as np
import polars as pl
import pytest
from bundles import bundle_of
from hypothesis import given
from hypothesis import strategies as st
from plan_cases import HOURS, fleet_of, host_of, noisy, planned, pulse, spec

from slackwater.core.backtest.metrics.capacity import longest_episode
from slackwater.core.backtest.splits import split
from slackwater.core.errors import InputError
from slackwater.core.fleet import Fleet
from slackwater.core.units import DAY, HOUR
from slackwater.placement.pack import optimum, risk, search
from slackwater.placement.pack.by_engine import packer_for
from slackwater.placement.pack.comparison import COMPARED
from slackwater.placement.pack.packing import Packing
from slackwater.placement.pack.problem import Problem
from slackwater.placement.pack.realized_load import FoldOutcome
from slackwater.placement.pack.small_cases import against_optimum, distances, small_cases
from slackwater.predictors.demand import sizing
from slackwater.predictors.demand.scenarios import daily_rise, scenarios

ANY_NUMBER = np.array([np.inf])


def own_count(fleet, policy, host):
    packer = packer_for(Problem.of(bundle_of(fleet), spec(host)), policy)
    return len(search.by_rule(packer, ANY_NUMBER))


@pytest.mark.parametrize("policy", COMPARED)
def test_every_policy_places_everything_within_the_limits_and_repeats_itself(policy):
    cpu, memory = noisy(36), np.random.default_rng(1).uniform(1, 9, 36)
    cpu[0], cpu[1, :-30], cpu[2, 50:90] = 0, np.nan, np.nan
    owners = np.array([f"owner{row // 3}" for row in range(36)])
    fleet = fleet_of(cpu, cpu_request=6.0, memory_request=memory, owner=owners)
    plan, again = (planned(fleet, "cpu=16,memory=32,workloads=7", policy=policy) for _ in range(2))
    assert host_of(plan) == host_of(again)
    assert sorted(np.concatenate(plan.packing.rows())) == list(range(36))
    for rows in plan.packing.rows():
        assert memory[rows].sum() <= 32 and len(set(owners[rows])) == len(rows) <= 7
    assert ((plan.packing.load(cpu) > 16) @ plan.problem.demand.weights).mean() <= 0.01
    assert len(planned(fleet, "cpu=16,memory=32", policy=policy, hosts=8).packing) == 8


@pytest.mark.parametrize(
    ("policy", "hosts"),
    [
        ("request", 8),
        ("overcommit", 2),
        ("peak", 8),
        ("percentile", 8),
        ("windows", 4),
        ("period-aware", 4),
    ],
)
def test_only_rules_that_see_the_time_of_day_pair_opposite_phases(policy, hosts):
    fleet = fleet_of([pulse(0)] * 4 + [pulse(12)] * 4, cpu_request=8.0)
    assert own_count(fleet, policy, "cpu=10") == hosts


def test_n_sigma_is_the_mean_plus_five_deviations_of_the_summed_usage():
    cpu = np.tile([[1, 3, 1, 3], [3, 1, 3, 3]], HOURS // 4)
    level = sizing.n_sigma(cpu.sum(axis=0))
    assert own_count(fleet_of(cpu), "n-sigma", f"cpu={level + 0.01}") == 1
    assert own_count(fleet_of(cpu), "n-sigma", f"cpu={level - 0.01}") == 2


def test_max_also_keeps_the_sum_of_percentiles():
    opposite = fleet_of([pulse(0), 7 - pulse(0)])
    assert own_count(opposite, "n-sigma", "cpu=10") == 1
    assert own_count(opposite, "max", "cpu=10") == 2


def test_replay_of_two_pulses_four_hours_apart():
    fleet = fleet_of([pulse(0), pulse(4)])
    together = Packing(np.zeros(1, int), np.zeros(2, int))
    fold = split(fleet, 5 * 24, 5 * 24)
    figures = (
        FoldOutcome(Problem.of(bundle_of(fold.past), spec("cpu=10")), fold).on(together).figures()
    )
    assert figures["overload"] == pytest.approx(4 / 24)
    assert figures["unserved"] == pytest.approx(8 / 128, rel=1e-4)
    assert figures["longest_episode_s"] == 4 * HOUR


def test_an_episode_does_not_run_from_one_host_into_the_next():
    assert longest_episode(np.array([[0, 1, 1], [1, 0, 0]], bool)) == 2
    assert longest_episode(np.zeros((2, 3), bool)) == 0


def test_joint_separates_workloads_that_burst_together_without_any_period():
    turn = np.random.default_rng(0).integers(0, 3, HOURS // 4).repeat(4)
    cpu = [np.where(turn == group, 6.0, 0.5) for group in range(3) for _ in range(4)]
    plan = planned(fleet_of(cpu), "cpu=8")
    assert (len(plan.packing), len(plan.by_rule["percentile"])) == (4, 12)
    assert all(sorted(rows // 4) == [0, 1, 2] for rows in plan.packing.rows())


def test_a_steady_rise_is_followed_but_a_jump_or_a_cycle_is_not():
    days = np.arange(HOURS) / 24
    usage = np.array([1 + 0.2 * days, 1 + 2.0 * (days > 5), pulse(0)])
    assert daily_rise(usage, HOUR) == pytest.approx([0.2, 0, 0], abs=1e-6)
    # Four reach 12 cores today, and 17.6 within a week.
    assert len(planned(fleet_of([usage[0]] * 4), "cpu=14", horizon_s=7 * DAY).packing) == 2


def test_a_newcomer_does_not_look_idle_before_its_birth():
    usage = np.array([np.r_[np.full(48, np.nan), pulse(3, 100)]])
    assert scenarios(usage, HOUR)[0, :48].tolist() == pulse(3, 48).tolist()


@given(st.integers(0, 1000), st.floats(0, 1))
def test_percentile_agrees_with_numpy(seed, level):
    usage = noisy(3, seed, 20)
    usage[usage > 1.5] = np.nan
    usage[:, 0] = 1
    assert sizing.percentile(usage, level) == pytest.approx(np.nanquantile(usage, level, axis=1))


@pytest.mark.parametrize("seed", range(6))
def test_the_optimum_equals_brute_force(seed):
    memory = np.random.default_rng(seed).uniform(1, 5, 7)
    fleet = fleet_of(noisy(7, seed), memory_request=memory, owner=["a", "a", *"bcdef"])
    problem = Problem.of(bundle_of(fleet), spec("cpu=6,memory=10", risk=0.03))

    def holds(host):
        member = np.unique(host)[:, None] == host
        if host[0] == host[1] or (member @ memory).max() > 10:
            return False
        return risk.holds((member @ problem.scenarios > 6.00001) @ problem.demand.weights, 0.03)

    every = map(np.array, itertools.product(*(range(n + 1) for n in range(7))))
    assert optimum.fewest_hosts(problem) == min(len(set(host)) for host in every if holds(host))


def test_the_optimum_refuses_a_large_case():
    with pytest.raises(InputError, match="at most 20"):
        optimum.fewest_hosts(Problem.of(bundle_of(fleet_of(noisy(21))), spec("cpu=8")))


def test_joint_reaches_the_optimum_on_small_cases_and_no_rule_beats_it():
    cases = small_cases(bundle_of(fleet_of(noisy(60))), 0.01, [12] * 5)
    solved = [distances(case, ["joint", "peak"]) for case in cases]
    assert against_optimum(solved, "joint") == {"ratio": 1, "optimal": 1}
    assert against_optimum(solved, "peak")["ratio"] > 1.2


def test_the_risk_holds_on_an_unseen_week_of_real_vms(real_data):
    readings = pl.read_parquet(real_data / "fleets/azure.parquet").sort("time")
    cpu = readings.pivot("workload", index="time", values="cpu").drop("time").to_numpy().T
    past, future = cpu[:, : 14 * 288], cpu[:, 14 * 288 : 21 * 288]
    plan = planned(Fleet.of({"cpu": past}, cpu_request=4.0), "cpu=8", horizon_s=7 * DAY)
    assert (plan.packing.load(future) > 8).mean() <= 0.01
    assert len(plan.packing) <= 0.9 * len(plan.by_rule["percentile"])
