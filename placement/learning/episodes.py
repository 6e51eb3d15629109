"""Small clusters drawn from a fleet's history, to practise on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from slackwater.core.backtest.splits import folds
from slackwater.core.errors import NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.core.trace import TraceInfo
from slackwater.core.units import DAY
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.evaluation.capacity import DEMAND_PERCENTILE
from slackwater.placement.evaluation.services import services_from
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.predictors.demand.scenarios import DemandScenarios

WORKLOADS, MAX_HOSTS = 64, 12
ORIGINS, HORIZON_S = 4, 4 * DAY
MAX_WORKLOADS = 2000
HEADROOM = (0.9, 1.5)  # all hosts' cores over the 99th percentile of past demand
HOST_OVER_PEAK = (1.0, 2.0)


class Episode(NamedTuple):
    """A replay, and what was known of its workloads before it."""

    scenario: SimulationInput
    demand: DemandScenarios | None = None


@dataclass(frozen=True)
class _Origin:
    fleet: Fleet
    services: pl.DataFrame
    demand: DemandScenarios
    peaks: np.ndarray


class Episodes:
    """Called with a generator, draws a moment, workloads, their order of arrival and hosts.

    Large workloads are drawn more often, since they decide what is overloaded.
    """

    def __init__(self, fleet: Fleet) -> None:
        fleet = fleet.only("cpu")
        fleet = fleet.take(slice(None, None, -(-len(fleet) // MAX_WORKLOADS) or 1))
        self._origins = []
        for fold in folds(fleet, HORIZON_S, ORIGINS, stride_s=DAY):
            demand = DemandScenarios.from_past(fold.past)
            peaks = demand.scenarios.max(axis=1).astype(float)
            if np.count_nonzero(peaks) < 2:
                continue
            known = fleet.window(0, fold.past.steps + fold.future.steps)
            names = pl.DataFrame({"workload": list(demand.row_of)})
            services = services_from(known, fold.past.steps, TraceInfo())
            services = names.join(services, "workload", maintain_order="left")
            self._origins.append(_Origin(known, services.drop("memory"), demand, peaks))
        if not self._origins:
            raise NotApplicable(
                "training needs CPU readings of two busy workloads or more, over at least six days"
            )

    def __call__(self, random: np.random.Generator) -> Episode:
        origin = self._origins[random.integers(len(self._origins))]
        chance = np.sqrt(origin.peaks)
        count = min(WORKLOADS, int(np.count_nonzero(chance)))
        rows = random.permutation(random.choice(len(chance), count, False, chance / chance.sum()))
        largest = origin.peaks[rows].max()
        busy = np.quantile(origin.demand.scenarios[rows].sum(axis=0), DEMAND_PERCENTILE)
        cores = busy * random.uniform(*HEADROOM)
        hosts = int(np.clip(cores / largest / random.uniform(*HOST_OVER_PEAK), 2, MAX_HOSTS))
        services = origin.services[rows]
        scenario = SimulationInput.of(
            services,
            Hosts.of([max(cores / hosts, largest)] * hosts),
            fleet=origin.fleet,
            window_s=(services["submitted_s"][0], origin.fleet.end_s),
        )
        return Episode(scenario, origin.demand)
