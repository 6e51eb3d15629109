import numpy as np
import polars as pl
import pytest
from bundles import bundle_of

from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.tables.inputs import MEASUREMENTS
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.performance import CRAWL, Curve, Performance
from slackwater.placement.cluster.predictions import Predictions
from slackwater.placement.evaluation.compare import compare
from slackwater.placement.evaluation.figures import measure
from slackwater.placement.evaluation.measured_experiment import MeasuredExperiment
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.placement.replay.speeds import MeasuredSpeeds
from slackwater.predictors.completion.held_out import unseen_programs
from slackwater.predictors.completion.matrix import Matrix, matrices
from slackwater.predictors.completion.names import family

SETTINGS = ["fast*1", "fast*2", "slow*1", "slow*2"]
MATRICES = {
    "scale_out": Matrix(
        "scale_out", ["a", "b"], SETTINGS, np.array([[4, 2, 8, 5], [4, 3, 8, np.inf]])
    ),
    "interference": Matrix("interference", ["a", "b"], ["a", "b"], np.array([[1.0, 2], [1.25, 3]])),
}


def run(policy, labels, beliefs=None, **jobs):
    hosts = Hosts.of([2] * len(labels), labels=labels)
    truth, predictions = Performance(MATRICES, hosts.labels), Predictions()
    predictions.performance = beliefs or truth
    scenario = SimulationInput.of(
        {"run_s": 1000, "spread": True} | jobs, hosts, speeds=MeasuredSpeeds(truth)
    )
    outcome = replay(scenario, policy, predictions)
    return outcome, measure(scenario, outcome)[0]["targets_met"]


def test_a_curve_is_interpolated_in_logs():
    curve = Curve({"m*2": 8.0, "m*8": 2.0})
    assert [curve.at("m", nodes) for nodes in (1, 2, 4, 16)] == pytest.approx([16, 8, 4, 2])
    assert (curve.at("other", 2), curve.speedup(2, 8)) == (np.inf, 0.25)


def test_jobs_run_at_the_measured_speed_of_their_platform_and_neighbours():
    outcome, met = run("requests", ["fast"], name=["a", "b"], target=[4, 5])
    # b just keeps to its target. a runs at half speed until b ends, and then at full speed.
    assert (outcome.jobs["ended_s"].to_list(), met) == ([1500, 1000], 0.5)


def test_a_job_that_cannot_run_where_it_is_crawls():
    outcome, _ = run("requests", ["slow"] * 2, name=["b"], target=5, elastic=1)
    assert outcome.jobs["ended_s"].item() == pytest.approx(1000 / CRAWL)


@pytest.mark.parametrize(("target", "hosts"), [(9, [2]), (4, [0]), (2.5, [0, 1])])
def test_quasar_takes_the_least_that_meets_the_target(target, hosts):
    outcome, met = run("quasar", ["fast", "fast", "slow"], name=["a"], target=target)
    assert (sorted(outcome.spans["host"]), met) == (hosts, 1)


@pytest.mark.parametrize("policy", ["quasar", "paragon"])
def test_hosts_are_shared_only_by_jobs_that_can_bear_it(policy):
    outcome, met = run(policy, ["fast"] * 3, name=["a", "b", "a"], target=4.2)
    assert (outcome.spans.sort("job")["host"].to_list(), met) == ([0, 1, 0], 1)


class Optimist(Performance):
    """Believes that slow machines are fast, until it has seen one."""

    corrected = False

    def curve(self, job):
        return super().curve(job) if self.corrected else Curve({"fast*1": 4.0, "slow*1": 4.5})

    def learn(self, job, cluster):
        self.corrected = True


@pytest.mark.parametrize(("policy", "met"), [("quasar", 1), ("quasar:reclassify=false", 0)])
def test_quasar_moves_a_job_that_falls_behind(policy, met):
    labels = ["fast", "slow"]
    beliefs = Optimist(MATRICES, Hosts.of([2, 2], labels=labels).labels)
    assert run(policy, labels, beliefs, name=["a"], target=5)[1] == met


def platforms(new_value):
    random, names = np.random.default_rng(0), [f"p{number}x" for number in range(12)]
    values = np.outer(random.uniform(1, 9, 12), [1, 2, 3, 5]) * random.uniform(0.9, 1.1, (12, 4))

    def completions():
        cells = {
            "workload": np.repeat(names, 4),
            "setting": [*"wxyz"] * 12,
            "value": values.ravel(),
        }
        measurements = MEASUREMENTS.conform(pl.DataFrame(cells | {"axis": "platform"}))
        return bundle_of(measurements=measurements).completions(probes=2)

    first = completions()
    program = min(first.new)
    first.values(program, "platform", {})
    probed = first._completers["platform"].advise(count=2)
    unprobed = [column for column, name in enumerate("wxyz") if name not in probed]
    values[names.index(program), unprobed] = new_value
    return completions().values(program, "platform", {})


def test_a_newcomers_unprobed_measurements_do_not_reach_the_policy():
    assert platforms(1.0) == platforms(99.0)


def test_quasar_misses_at_most_half_of_what_least_loaded_misses(real_data):
    files = ("platform", "scale_out", "interference_v100")
    measured = pl.concat(pl.read_csv(real_data / f"matrices/gavel_{f}.csv") for f in files)
    found = matrices(measured)
    new = unseen_programs(found)
    assert not {*map(family, new)} & {*map(family, set(found["platform"].workloads) - new)}

    experiment = MeasuredExperiment(bundle_of(measurements=measured), EvaluateSettings(limit=150))
    blind, quasar = 1 - compare(experiment, ["least-loaded", "quasar"], 2).summary["targets_met"]
    assert quasar <= blind / 2
