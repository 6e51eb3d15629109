"""The one place in which models are fitted for plans, replays and their backtests.

Each is fitted when it is first asked for, unless the bundle has it as a part. The libraries that
train are slow to import, so each is imported where it is used.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from slackwater.bundle.as_of import Bundle
from slackwater.core.fleet import Fleet
from slackwater.core.units import DAY, HOUR
from slackwater.features.periods.shapes import Shapes
from slackwater.predictors.demand.demand import Demand
from slackwater.predictors.demand.fit import fit_demand
from slackwater.predictors.demand.scenarios import DemandScenarios
from slackwater.predictors.demand.spec import DemandSpec

if TYPE_CHECKING:
    from slackwater.bundle.predictor import Predictor
    from slackwater.predictors.completion.held_out import Completions

HOURS = DAY // HOUR


class FittedBundle(Bundle):
    def demand(self, spec: DemandSpec) -> Demand:
        return fit_demand(self.fleet, spec, self)

    def scenarios(self) -> DemandScenarios:
        return DemandScenarios.from_past(self.fleet, self)

    def shapes(self, demand: DemandScenarios, rows: np.ndarray) -> Shapes:
        if (stored := self._stored("shapes", demand.names[rows])) is not None:
            return Shapes.from_frame(stored)
        from slackwater.features.periods.fit import fit_shapes

        return fit_shapes(demand.readings[rows], demand.start_s, demand.step_s)

    def hourly_peaks(self, demand: DemandScenarios) -> np.ndarray:
        if (stored := self._stored("forecasts", demand.names)) is not None:
            return stored["q95"].to_numpy().reshape(len(demand.names), -1)[:, :HOURS]
        from slackwater.predictors.forecast.quantiles import QUANTILES
        from slackwater.predictors.forecast.run import forecast_fleet

        fleet = Fleet.of(
            {"cpu": demand.readings},
            start_s=demand.start_s,
            step_s=demand.step_s,
            cpu_request=demand.cpu_request,
        )
        forecast = forecast_fleet(fleet, "cpu", HOURS)
        peaks = np.full((len(fleet), HOURS), np.nan, np.float32)
        peaks[fleet.among(forecast.names)] = forecast.values[..., [*QUANTILES].index("q95")]
        return peaks

    def predictor(self, targets: Collection[str]) -> "Predictor":
        from slackwater.bundle.predictor import Predictor
        from slackwater.features.arrivals.training_set import TrainingSetBuilder
        from slackwater.predictors.arrivals.training import train_all

        examples = TrainingSetBuilder(self.inputs.workloads, targets)
        trained = train_all(examples)
        return Predictor({name: each.model for name, each in trained.items()}, examples.tracker())

    def completions(self, probes: int, seed: int = 0) -> "Completions":
        from slackwater.predictors.completion.held_out import Completions, unseen_programs
        from slackwater.predictors.completion.matrix import matrices

        measured = matrices(self.inputs.measurements)
        return Completions(measured, unseen_programs(measured, seed), probes)

    def _stored(self, part: str, names: np.ndarray) -> pl.DataFrame | None:
        """A part's rows on CPU for these workloads in turn, if it has every one of them."""
        if part not in self.parts:
            return None
        wanted = pl.DataFrame({"workload": names.tolist()}, {"workload": pl.String})
        stored = self.parts[part].filter(resource="cpu")
        rows = wanted.join(stored, "workload", maintain_order="left_right")
        return rows if rows["workload"].n_unique() == len(names) else None
