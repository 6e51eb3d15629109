"""Predictions that are never wrong."""

from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.predictions import Predictions, RunTime
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.predictors.demand.scenarios import DemandScenarios


class PerfectPredictions(Predictions):
    """The future itself: the limit of what predictions can be worth."""

    def __init__(self, scenario: SimulationInput, demand: DemandScenarios | None = None) -> None:
        self._run_s = scenario.jobs["run_s"].to_numpy()
        self._cpu = scenario.jobs["cpu_use"].to_numpy()
        self.demand = demand
        if demand is None and scenario.fleet is not None:
            self.demand = DemandScenarios.from_future(scenario.replayed_readings())

    def run_time(self, job: Job) -> RunTime:
        run_s = float(self._run_s[job.index])
        return RunTime(run_s, run_s)

    def cpu(self, job: Job) -> float:
        return self._cpu[job.index]
