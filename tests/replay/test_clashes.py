import numpy as np
import pytest

from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.performance import Performance
from slackwater.placement.cluster.predictions import Predictions
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.placement.replay.speeds import MeasuredSpeeds
from slackwater.predictors.completion.matrix import Matrix


@pytest.mark.parametrize("policy", ["quasar", "paragon"])
def test_a_job_waits_rather_than_start_beside_one_it_cannot_run_with(policy):
    # Only one direction was measured, which is enough to know.
    pairs = Matrix("interference", ["a", "b"], ["a", "b"], np.array([[1, np.inf], [np.nan, 1]]))
    hosts, predictions = Hosts.of([2], labels=["fast"]), Predictions()
    predictions.performance = truth = Performance({"interference": pairs}, hosts.labels)
    jobs = {"run_s": 1000, "spread": True, "name": ["a", "b"], "target": 1}
    outcome = replay(
        SimulationInput.of(jobs, hosts, speeds=MeasuredSpeeds(truth)), policy, predictions
    )
    assert outcome.jobs["ended_s"].to_list() == pytest.approx([1000, 2000])
