"""Partitions, gangs, GPU policies, and what resizes and moves cost."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from slackwater.bundle.as_of import TraceInputs
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.tables.inputs import HOSTS, WORKLOADS
from slackwater.pipelines.fitting import FittedBundle
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.view import Costs
from slackwater.placement.evaluation.figures import measure
from slackwater.placement.evaluation.trace_experiment import TraceExperiment
from slackwater.placement.policies.base import Resize, Sizing
from slackwater.placement.policies.policy import Policy
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.simulation_input import SimulationInput

ORDERS = ["fifo", "sjf", "hrrn", "qssf", "easy", "sjbf", "least-wait", "slurm"]


def starts(policy, hosts, **jobs):
    return replay(SimulationInput.of(jobs, hosts), policy).jobs["started_s"].to_list()


def random_jobs(seed, count=150):
    random = np.random.default_rng(seed)
    run_s = random.integers(10, 900, count)
    return pl.DataFrame(
        {
            "submitted_s": np.sort(random.integers(0, 9000, count)),
            "run_s": run_s,
            "time_limit_s": run_s * random.integers(1, 4, count),
            "gpu": random.choice([1, 2, 4], count),
            "core": random.choice([1, 1, 2], count),
            "allowed": random.choice(["a", "b"], count),
        }
    )


@pytest.mark.parametrize("order", ORDERS)
def test_partitions_in_one_replay_run_as_they_would_apart(order):
    jobs, hosts = random_jobs(0), Hosts.of([8] * 4, gpu=4, labels=["a", "b", "a", "b"])
    together = replay(SimulationInput.of(jobs, hosts), order).jobs
    assert (together["started_s"] > together["submitted_s"]).mean() > 0.3
    for label in "ab":
        own = SimulationInput.of(
            jobs.filter(allowed=label), Hosts.of([8, 8], gpu=4, labels=[label] * 2)
        )
        assert (
            replay(own, order).jobs["started_s"].equals(together.filter(allowed=label)["started_s"])
        )


def test_a_waiting_job_holds_up_only_those_that_need_its_hosts():
    hosts = Hosts.of([2, 1], labels=["a", "b"])
    jobs = {"submitted_s": [0, 1, 2, 3], "run_s": [100] * 4, "cpu": [1, 2, 1, 1]}
    # The third may run anywhere and takes b. The last would fit on a, but must not pass the second.
    assert starts("fifo", hosts, **jobs, allowed=["a", "a", None, None]) == [0, 100, 2, 102]


@pytest.mark.parametrize("order", ["easy", "slurm"])
def test_a_job_of_every_partition_is_not_starved_by_their_own_queues(order):
    hosts = Hosts.of([1, 1], labels=["a", "b"])
    jobs = {"submitted_s": [0, 1, 2, 3], "run_s": [100, 10, 500, 50], "core": [1, 2, 1, 1]}
    jobs |= {"allowed": ["a", None, "b", "b"], "time_limit_s": jobs["run_s"]}
    assert starts(order, hosts, **jobs) == [0, 100, 110, 3]


def experiment_of(hosts, **columns):
    times = [pl.from_epoch(name) for name in columns if name != "gpu_request"]
    jobs = pl.DataFrame(columns).with_columns(*times, workload=pl.int_range(pl.len()))
    inputs = TraceInputs(WORKLOADS.conform(jobs), hosts=HOSTS.conform(pl.DataFrame(hosts)))
    return TraceExperiment(FittedBundle(inputs), EvaluateSettings(train=0, warm_up=0), "jobs")


def test_a_held_job_joins_the_queue_when_it_becomes_eligible():
    experiment = experiment_of(
        {"host": ["pool"], "cpu": [1]},
        submitted=[0, 10, 20],
        eligible=[0, 500, 20],
        started=[0, 530, 100],
        ended=[100, 600, 200],
    )
    jobs = replay(experiment.scenario(), "fifo").jobs
    assert jobs.select("workload", "started_s").rows() == [("0", 0), ("2", 100), ("1", 500)]
    assert experiment.recorded["wait_s"] == pytest.approx((0 + 30 + 80) / 3)


def test_a_gang_takes_whole_gpus_on_the_fewest_hosts_and_starts_all_at_once():
    hosts = {"host": ["a", "b", "c"], "cpu": 48, "gpu": 8}
    experiment = experiment_of(hosts, submitted=[0, 1], ended=[100, 51], gpu_request=[2, 20])
    spans = replay(scenario := experiment.scenario(), "fifo").spans.filter(job=1)
    assert scenario.jobs.select("core", "gpu").rows() == [(1, 2), (3, 7)]
    assert sorted(spans["host", "start_s", "end_s"].rows()) == [(h, 100, 150) for h in range(3)]


def test_gpu_jobs_are_consolidated_unless_another_placement_is_named():
    jobs = {"submitted_s": [0, 0, 20, 30], "run_s": [10, 500, 500, 50], "gpu": [8, 4, 2, 8]}
    hosts = Hosts.of([48, 48], gpu=8)
    assert (starts("fifo", hosts, **jobs)[3], starts("requests", hosts, **jobs)[3]) == (30, 500)


def test_qssf_goes_by_gpu_time_and_sjf_by_time():
    jobs = {"submitted_s": [0, 1, 2], "run_s": [10, 20, 100], "gpu": [8, 8, 1]}
    hosts = Hosts.of([48], gpu=8)
    assert starts("qssf@perfect", hosts, **jobs) == [0, 110, 10]
    assert starts("sjf@perfect", hosts, **jobs) == [0, 10, 30]


def test_least_wait_lets_a_job_overrun_a_reservation_only_if_that_saves_waiting():
    def third_starts(run_s):
        jobs = {"submitted_s": [0, 0.5, 1], "run_s": [101, 10, run_s], "gpu": [4, 8, 4]}
        return starts("least-wait@perfect", Hosts.of([48], gpu=8), **jobs)[2]

    # Starting at once saves it 100 s, and delays the wide job by its run time less those 100.
    assert (third_starts(190), third_starts(210)) == (1, 111)


def test_least_wait_passes_over_no_job_for_longer_than_max_wait():
    jobs = {"submitted_s": [0, 1, *range(2, 400, 10)], "run_s": [10, 1000, *[10] * 40]}
    jobs["tenant"] = ["short", "long", *["short"] * 40]
    assert starts("least-wait@perfect", Hosts.of([1]), **jobs)[1] == 410
    assert starts("least-wait:max_wait=1m@perfect", Hosts.of([1]), **jobs)[1] == 70


def test_fgd_leaves_no_share_that_is_too_small_for_the_usual_request():
    # Six halves come and go, and a share of 0.3 stays. Another beside it would leave a useless 0.4.
    jobs = {"submitted_s": range(8), "run_s": [*[1] * 6, 9, 9], "gpu": [*[0.5] * 6, 0.3, 0.3]}
    scenario = SimulationInput.of(jobs, Hosts.of([8, 8], gpu=1))
    assert replay(scenario, "fgd").spans["host"].to_list()[6:] == [0, 1]
    assert replay(scenario, "requests:fit=best").spans["host"].to_list()[6:] == [0, 0]


@pytest.mark.parametrize("name", ["fgd", "fgd-fill"])
def test_fgd_keeps_jobs_without_gpus_from_stranding_them(name):
    hosts = Hosts.of([8, 8, 8], gpu=[1, 1, 0])
    jobs = {"submitted_s": [0, 1, 2], "run_s": [99] * 3, "cpu": [4, 6, 4], "gpu": [1, 0, 1]}
    assert starts(name, hosts, **jobs) == [0, 1, 2]
    assert starts("requests", hosts, **jobs) == [0, 1, 99]


def test_fgd_fill_minds_the_gpus_after_the_next():
    hosts = Hosts.of([16, 32], gpu=4)
    jobs = {"submitted_s": [0, 1], "run_s": [1, 9], "cpu": [4, 8], "gpu": [1, 0]}
    # Either host keeps room for one more GPU job, but only the second for four.
    chosen = [
        replay(SimulationInput.of(jobs, hosts), n).spans["host"][1] for n in ("fgd", "fgd-fill")
    ]
    assert chosen == [0, 1]


def test_a_resize_stops_a_job_for_its_cost():
    jobs = {"submitted_s": [0, 10], "run_s": [100, 50], "elastic": [1, 0]}
    free = SimulationInput.of(jobs, Hosts.of([2]))
    assert replay(free, "sjf+flexible@perfect").jobs["ended_s"].to_list() == [125, 60]
    # It stands from 10 to 30, does 15 s of work at half speed, and stands again from 60 to 80.
    done = replay(replace(free, costs=Costs(20, 99)), "sjf+flexible@perfect").jobs
    assert done["ended_s", "resizes", "moves"].rows() == [(155, 2, 0), (60, 0, 0)]


@pytest.mark.parametrize(("host", "ended_s", "moves"), [(0, 100, 0), (1, 160, 1)])
def test_a_move_costs_more_and_one_that_is_undone_nothing(host, ended_s, moves):
    class Mover(Sizing):
        def resizes(self, order):
            yield from (Resize(job, 1, 1) for job in order.candidates())
            self.view.wake_at(40)
            for job in self.view.running.values() if self.view.now_s == 40 else ():
                yield from (Resize(job, 0, 0), Resize(job, 1, 1, [host]))

    scenario = SimulationInput.of({"run_s": [100]}, Hosts.of([1, 1]), costs=Costs(5, 60))
    done = replay(scenario, replace(Policy.parse("fifo"), sizing=Mover())).jobs
    assert done["ended_s", "moves"].row(0) == (ended_s, moves)


def test_gpus_held_are_a_share_of_all_gpus():
    scenario = SimulationInput.of(
        {"run_s": [100, 50], "gpu": [2, 0.5]}, Hosts.of([8, 8], gpu=[4, 0])
    )
    figures, _ = measure(scenario, replay(scenario, "fifo"))
    assert figures["gpu_utilization"] == pytest.approx(225 / 400)
