"""Each published rule, on a case small enough to work out by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from bundles import bundle_of

from slackwater.core.backtest.metrics import scheduling
from slackwater.core.fleet import Fleet
from slackwater.core.units import DAY, HOUR
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.predictions import Predictions
from slackwater.placement.evaluation.figures import measure
from slackwater.placement.policies.placements.lifetime_aware import expected_remainder
from slackwater.placement.policies.placements.paragon import select
from slackwater.placement.replay.engine import Engine, replay
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.placement.replay.trained import TrainedPredictions


def hosts_of(outcome):
    return outcome.spans.sort("job")["host"].to_list()


class Buckets:
    """A predictor that answers with given buckets, in turn."""

    def __init__(self, vms):
        self._vms = iter(vms)
        self.submitted = self.started = self.ended = lambda *_, **__: None

    def predict(self, **job):
        _, edge, confidence = next(self._vms)
        return SimpleNamespace(cpu_p95=SimpleNamespace(upper_edge=edge, reliable=confidence >= 0.6))


def failures(vms, policy):
    scenario = SimulationInput.of({"run_s": 1, "cpu": [cores for cores, _, _ in vms]}, Hosts.of(16))
    outcome = replay(scenario, policy, TrainedPredictions(scenario, Buckets(vms)))
    return (outcome.jobs["started_s"] > 0).to_list()


def test_resource_central_limits_allocation_and_predicted_use():
    on_allocation = [(8, 0.5, 0.9), (8, 0.25, 0.5), (4, 0.75, 0.8), (1, 0.25, 0.9)]
    on_use = [(8, 1.0, 0.9), (8, 0.25, 0.5), (2, 0.25, 0.9)]
    assert failures(on_allocation, "resource-central") == [False, False, False, True]
    assert failures(on_use, "resource-central") == [False, False, True]
    assert failures(on_allocation, "resource-central:rule=soft") == [False, False, False, True]
    assert failures(on_use, "resource-central:rule=soft") == [False, False, False]


def test_resource_central_keeps_production_apart():
    jobs = {"run_s": [1] * 4, "category": ["prod", "test", "prod", "test"]}
    policy = "resource-central:production=prod,fit=best"
    assert hosts_of(replay(SimulationInput.of(jobs, Hosts.of([8, 8])), policy)) == [0, 1, 0, 1]


def test_paragon_filters_then_fits_tightly():
    tolerates, causes = np.array([50, 50]), np.array([30, 40])
    host_tolerates = np.array([[50, 60], [35, 45], [25, 90]])
    host_causes = np.array([[20, 30], [40, 45], [10, 10]])
    slacks = host_tolerates - causes, tolerates - host_causes
    assert select(*slacks, value=np.ones(3)) == 1
    assert select(*slacks, value=np.array([2, 3, 1])) == 0  # the best platform is filtered out


def test_tetris_takes_the_largest_dot_product():
    jobs = {"run_s": [1] * 3, "cpu": [7, 2, 2], "memory": [1, 8, 1], "allowed": ["a", "b", None]}
    scenario = SimulationInput.of(jobs, Hosts.of([10, 10], 10, labels=["a", "b"]))
    assert hosts_of(replay(scenario, "tetris"))[2] == 1  # free (8, 2) scores 18, and (3, 9) 15


@pytest.mark.parametrize(("fit", "host"), [("first", 0), ("best", 1), ("worst", 2)])
def test_fits_by_request(fit, host):
    scenario = SimulationInput.of({"run_s": [1], "cpu": 2}, Hosts.of([4, 3, 8, 1]))
    assert hosts_of(replay(scenario, f"requests:fit={fit}")) == [host]


def test_remaining_life_grows_with_age():
    lifetimes = np.array([1.0, 1, 1, 9])
    assert (expected_remainder(lifetimes, 0), expected_remainder(lifetimes, 2)) == (3, 7)


def test_lifetime_aware_joins_the_host_that_outlives_the_job():
    jobs = {"run_s": [HOUR, DAY, 10 * HOUR], "cpu": [3, 2, 1]}
    scenario = SimulationInput.of(jobs, Hosts.of([4, 4, 4]))
    assert hosts_of(replay(scenario, "lifetime-aware@perfect")) == [0, 1, 1]
    assert hosts_of(replay(scenario, "lifetime-aware@none")) == [0, 1, 0]


def after_history(history, step_s, hosts, request, repeats):
    """Services whose history, repeated, is both their past and the next day."""
    fleet = Fleet.of({"cpu": np.tile(history, repeats)}, step_s=step_s)
    past = fleet.window(0, fleet.steps - DAY // step_s)
    jobs = {"workload": fleet.names.tolist(), "cpu": request, "service": True}
    jobs |= {"submitted_s": past.end_s, "run_s": DAY}
    predictions = Predictions()
    predictions.demand = bundle_of(past).scenarios()
    window_s = past.end_s, fleet.end_s
    return SimulationInput.of(jobs, hosts, fleet=fleet, window_s=window_s), predictions


def predicted_peak(case, policy):
    scenario, predictions = case
    return next(iter(replay(scenario, policy, predictions).predicted_peaks.values()))[0]


def test_peak_predictors_of_take_it_to_the_limit():
    # Four steps of 2.5 hours would be the ten hours of history; a step must divide a day, so 3.
    case = after_history([[1, 3, 1, 3], [3, 1, 3, 3]], 3 * HOUR, Hosts.of(100), 5, 10)
    borg = predicted_peak(case, f"overcommit:ratio={1 / 0.9}")
    peaks = np.array(
        [borg, *(predicted_peak(case, p) for p in ("peak:percentile=99", "n-sigma-live"))]
    )
    assert peaks == pytest.approx([9, 6, 9.5])
    assert predicted_peak(case, "n-sigma-live:n=50") == 10  # never above the summed limits

    limits, oracle = np.array([10.0]), np.array([8.0])
    assert [scheduling.savings(p, limits) for p in peaks] == pytest.approx([0.1, 0.4, 0.05])
    assert [scheduling.violation_severity(p, oracle) for p in peaks] == [0, 0.25, 0]
    assert scheduling.violation_rate(peaks, oracle) == pytest.approx(1 / 3)


def test_violations_are_measured_against_the_next_day():
    scenario, predictions = after_history([[1, 3, 1, 3]], 3 * HOUR, Hosts.of(100), 8, 10)
    figures, _ = measure(scenario, replay(scenario, "overcommit", predictions))
    assert (figures["violation_rate"], figures["savings"]) == (1, 0.75)
    assert figures["violation_severity"] == pytest.approx(1 / 3)


def test_windows_with_guarantees_and_a_pool():
    usual, highest = np.array([[8, 4, 6], [4, 8, 6]]), np.array([[12, 6, 8], [6, 12, 10]])
    day = np.repeat(usual, 96, axis=1)
    day[:, ::96] = highest
    case = after_history(day, 300, Hosts.of(100), 20, 4)
    assert predicted_peak(case, "windows:windows=3") == 12
    assert predicted_peak(case, "windows:windows=3,guaranteed=true") == 16 + 4


def pulse(phase):
    return np.where((np.arange(24) - phase) % 24 < 8, 6.0, 1.0)


@pytest.mark.parametrize(("phase", "overload", "unserved"), [(12, 0, 0), (4, 4 / 24, 8 / 128)])
def test_two_pulses_on_one_host(phase, overload, unserved):
    scenario, predictions = after_history([pulse(0), pulse(phase)], HOUR, Hosts.of(10), 6, 8)
    outcome = replay(scenario, "period-aware", predictions)
    figures, _ = measure(scenario, outcome)
    assert (figures["overload"], figures["unserved"]) == pytest.approx((overload, unserved))
    assert outcome.jobs["forced"].to_list() == [False, phase == 4]
    assert next(iter(outcome.predicted_peaks.values())) == pytest.approx(7 if phase == 12 else 12)


@pytest.mark.parametrize("policy", ["period-aware", "joint", "windows"])
def test_opposite_pulses_are_paired(policy):
    history = [pulse(0), pulse(0), pulse(12), pulse(12)]
    scenario, predictions = after_history(history, HOUR, Hosts.of([10, 10]), 6, 8)
    placed = hosts_of(replay(scenario, policy, predictions))
    assert sorted(placed[:2]) == sorted(placed[2:]) == [0, 1]


def test_a_policy_sees_readings_only_up_to_now():
    scenario, _ = after_history([np.arange(48.0)], HOUR, Hosts.of(100), 1, 1)
    engine = Engine(scenario, "requests")
    job, _ = next(engine.decisions())
    assert engine.view.recent_cpu([job], 2 * HOUR, until_s=40 * HOUR).tolist() == [[22, 23]]
