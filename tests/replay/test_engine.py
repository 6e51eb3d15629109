import math

import numpy as np
import pytest

from slackwater.core.errors import InputError
from slackwater.core.fleet import Fleet
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.evaluation.figures import measure
from slackwater.placement.policies.base import Placement, Resize, Sizing
from slackwater.placement.policies.orders.fifo import Fifo
from slackwater.placement.policies.placements.requests import Requests
from slackwater.placement.policies.policy import Policy
from slackwater.placement.policies.sizings.rigid import Rigid
from slackwater.placement.replay.engine import Engine, replay
from slackwater.placement.replay.simulation_input import SimulationInput


def starts(jobs, hosts, policy="fifo"):
    return replay(SimulationInput.of(jobs, hosts), policy).jobs["started_s"].to_list()


def test_an_mmc_queue_matches_erlangs_formula():
    servers, offered, count = 4, 3.0, 40_000
    random = np.random.default_rng(0)
    jobs = {
        "submitted_s": np.cumsum(random.exponential(1 / offered, count)),
        "run_s": random.exponential(1, count),
    }
    done = replay(SimulationInput.of(jobs, Hosts.of([1] * servers)), "fifo").jobs
    waits = (done["started_s"] - done["submitted_s"]).to_numpy()

    queueing = offered**servers / math.factorial(servers) * servers / (servers - offered)
    chance = queueing / (queueing + sum(offered**k / math.factorial(k) for k in range(servers)))
    assert np.mean(waits > 0) == pytest.approx(chance, rel=0.04)
    assert waits.mean() == pytest.approx(chance / (servers - offered), rel=0.1)


def test_the_head_of_a_fifo_queue_holds_up_the_rest():
    assert starts({"run_s": [10, 5, 1], "cpu": [3, 4, 1]}, Hosts.of(4)) == [0, 10, 15]


def test_a_job_takes_the_room_that_is_freed_as_it_arrives():
    assert starts({"submitted_s": [0, 10, 10], "run_s": [10, 0, 5]}, Hosts.of(1)) == [0, 10, 10]


def test_a_spread_job_takes_distinct_hosts_all_at_once():
    jobs = {"run_s": [10, 5], "cpu": [4, 2], "core": [1, 2], "spread": [False, True]}
    outcome = replay(SimulationInput.of(jobs, Hosts.of([4, 4])), "fifo")
    assert sorted(outcome.spans.filter(job=1).rows()) == [(1, 0, 10, 15), (1, 1, 10, 15)]


def test_shares_of_two_gpus_do_not_add_up():
    jobs = {"run_s": [10, 20, 5, 5], "gpu": [0.6, 0.6, 0.4, 0.7]}
    assert starts(jobs, Hosts.of(64, gpu=2)) == [0, 0, 0, 10]


def test_ten_tenths_fill_one_core():
    assert starts({"run_s": [1] * 11, "cpu": 0.1}, Hosts.of(1)) == [0] * 10 + [1]


def test_a_job_that_never_fits_is_reported_and_the_replay_ends():
    scenario = SimulationInput.of({"run_s": [1, 1], "cpu": [1, 9]}, Hosts.of(4))
    figures, _ = measure(scenario, replay(scenario, "fifo"))
    assert (figures["unplaced"], figures["placement_failures"]) == (1, 1)


class PauseThenDouble(Sizing):
    def resizes(self, order):
        for job in order.candidates():
            yield Resize(job, 1, 1)
            self.view.wake_at(4), self.view.wake_at(7)
        for job in list(self.view.running.values()):
            count = {0: 1, 4: 0, 7: 2}[self.view.now_s]
            yield Resize(job, count, count)


def test_a_resized_job_keeps_its_progress():
    scenario = SimulationInput.of({"run_s": [10], "elastic": 1}, Hosts.of(2))
    outcome = replay(scenario, Policy(Fifo(), PauseThenDouble(), Requests()))
    assert outcome.jobs["ended_s"].to_list() == [7 + 10 - 4 * 0.5]


def test_the_engine_pauses_at_each_decision():
    engine = Engine(SimulationInput.of({"run_s": [5, 5]}, Hosts.of([1, 1])), "least-loaded")
    decisions = engine.decisions()
    job, hosts = next(decisions)
    assert (job.index, hosts.tolist()) == (0, [0, 1])
    job, hosts = decisions.send(1)
    assert (job.index, hosts.tolist()) == (1, [0])


class Stubborn(Placement):
    def choose(self, job, hosts):
        return 0


def test_a_policy_cannot_choose_a_host_without_room():
    with pytest.raises(InputError, match="not on offer"):
        replay(
            SimulationInput.of({"run_s": [5, 5]}, Hosts.of([1, 1])),
            Policy(Fifo(), Rigid(), Stubborn()),
        )


def test_figures_of_jobs_are_exact():
    jobs = {"submitted_s": [0, 0, 30], "run_s": [60, 20, 20], "cpu": [3, 2, 4]}
    scenario = SimulationInput.of(jobs, Hosts.of([4, 4], labels=["a", "b"]), window_s=(0, 100))
    figures, _ = measure(scenario, replay(scenario, "overcommit:ratio=1.5,fit=first"))
    # The first two share a host for 20 s, one core over. The third has the other to itself.
    assert figures["overload"] == pytest.approx(20 / 200)
    assert figures["unserved"] == pytest.approx(20 / 300)
    assert figures["utilization"] == pytest.approx(280 / 800)
    assert figures["hosts_in_use"] == pytest.approx(0.8)
    assert figures["empty_hosts"] == pytest.approx(0.6)


def services(readings, **columns):
    fleet = Fleet.of({"cpu": readings})
    jobs = {"workload": fleet.names.tolist(), "run_s": fleet.end_s, "service": True} | columns
    return jobs, fleet


def test_a_service_that_fits_nowhere_is_forced_and_counted():
    jobs, fleet = services([[1, 3], [1, 2], [1, 3]], cpu=[4, 3, 4])
    scenario = SimulationInput.of(jobs, Hosts.of([4, 4]), fleet=fleet)
    outcome = replay(scenario, "requests")
    figures, _ = measure(scenario, outcome)
    assert outcome.spans.sort("job")["host"].to_list() == [0, 1, 1]
    assert (figures["placement_failures"], figures["unplaced"]) == (1, 0)
    assert (figures["overload"], figures["unserved"]) == pytest.approx((1 / 4, 1 / 11))


def test_a_service_without_memory_is_turned_away_and_its_demand_is_unserved():
    jobs, fleet = services([[1, 1], [3, 3]], memory=[6, 6])
    scenario = SimulationInput.of(jobs, Hosts.of(8, memory=8), fleet=fleet)
    figures, _ = measure(scenario, replay(scenario, "overcommit"))
    assert (figures["unplaced"], figures["unserved"]) == (1, 0.75)


def test_a_delayed_job_takes_its_readings_along():
    fleet = Fleet.of({"cpu": [[1, 1, np.nan, np.nan], [2, 3, np.nan, np.nan]]})
    jobs = {"workload": fleet.names.tolist(), "run_s": 600, "cpu": 4, "recorded_s": 0}
    scenario = SimulationInput.of(jobs, Hosts.of(4), fleet=fleet)
    _, steps = measure(scenario, replay(scenario, "fifo"))
    assert steps["demand"].to_list() == [1, 1, 2, 3]
