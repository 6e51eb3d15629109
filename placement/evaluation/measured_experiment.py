"""Synthetic arrivals of measured programs, each with a performance target."""

import math

import numpy as np

from slackwater.bundle.as_of import Bundle
from slackwater.core.errors import NotApplicable
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.performance import ANY_MACHINE, Curve, Performance
from slackwater.placement.evaluation.experiment import Experiment
from slackwater.placement.evaluation.notes import note
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.placement.replay.speeds import MeasuredSpeeds
from slackwater.predictors.completion.matrix import INTERFERENCE

JOBS = 400
MEDIAN_RUN_S = 3600
BUSY = 0.8  # at load 1, the share of hosts that jobs would fill if each had what it asks for
SLACK = (1.05, 1.5)  # a target over the value measured in the configuration that was asked for
MAX_MACHINES, SIZES = 4, 3


class MeasuredExperiment(Experiment):
    """Each job asks for the node count at which one machine type, drawn at random, would do."""

    part, headline = "measured", "targets_met"

    def __init__(self, bundle: Bundle, settings: EvaluateSettings, holdout_seed: int = 0) -> None:
        super().__init__(bundle, settings, holdout_seed)
        self._asks = self._configurations()
        if not self._asks:
            raise NotApplicable(
                "a replay against targets needs a measurements table with two workloads or more"
            )
        machines = sorted({machine for asks in self._asks.values() for machine, _, _ in asks})
        widest = max(nodes for asks in self._asks.values() for _, nodes, _ in asks)
        each = max(settings.hosts or max(3 * widest, 8), widest)
        room = 2 if INTERFERENCE in self.matrices else 1
        labels = np.tile(machines, each).tolist()
        self._hosts = Hosts.of([room] * len(labels), labels=labels)
        self._speeds = MeasuredSpeeds(Performance(self.matrices, self._hosts.labels))
        self._count = settings.limit or JOBS
        self.notes += [
            note(
                "synthetic arrivals",
                jobs=self._count,
                programs=len(self._asks),
                probes=settings.probes,
            ),
            note("machines", each=each, types=tuple(machines), room=room),
        ]

    def _configurations(self) -> dict[str, list[tuple[str, int, float]]]:
        """For each new program, the (machine, nodes, value) from which targets are drawn."""
        truth = Performance(self.matrices, [])
        sizes = {name: truth.measured_sizes(name) for name in sorted(self.completions.new)}
        curves = {name: Curve(found[1]) for name, found in sizes.items() if found}
        if not curves:
            return {name: [(ANY_MACHINE, 1, 1.0)] for name in sizes}
        settings = sorted({setting for curve in curves.values() for setting in curve.settings})
        counts = sorted({nodes for _, nodes in settings})[:SIZES]
        machines = [machine for machine, nodes in settings if nodes == counts[0]]
        machines = machines[:: math.ceil(len(machines) / MAX_MACHINES)]
        asks = {
            name: [
                (machine, nodes, value)
                for machine in machines
                for nodes, value in curve.points.get(machine, {}).items()
                if nodes in counts and value < math.inf
            ]
            for name, curve in curves.items()
        }
        return {name: found for name, found in asks.items() if found}

    def scenario(self, seed: int = 0, load: float = 1.0) -> SimulationInput:
        random, count = np.random.default_rng(seed), self._count
        names = random.choice(list(self._asks), count).tolist()
        asks = [self._asks[name][random.integers(len(self._asks[name]))] for name in names]
        _, nodes, values = map(np.array, zip(*asks, strict=True))
        run_s = MEDIAN_RUN_S * random.lognormal(0, 0.5, count)
        gap_s = np.mean(nodes * run_s) / (BUSY * load * len(self._hosts))
        submitted_s = np.cumsum(random.exponential(gap_s, count))
        first_scored = int(self.settings.warm_up * count)
        jobs = {
            "workload": [f"synthetic job {number}" for number in range(count)],
            "name": names,
            "submitted_s": submitted_s,
            "run_s": run_s,
            "time_limit_s": run_s,
            "target": values * random.uniform(*SLACK, count),
            "elastic": nodes - 1,
            "spread": [True] * count,
            "scored": np.arange(count) >= first_scored,
        }
        window_s = (submitted_s[first_scored], submitted_s[-1]) if count > 1 else None
        return SimulationInput.of(
            jobs, self._hosts, speeds=self._speeds, window_s=window_s, costs=self.costs
        )
