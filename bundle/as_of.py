"""A bundle as of a time: all that plans and replays are told of the future."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from slackwater.bundle.format import read_bundle, unpack
from slackwater.core.backtest.splits import workloads_before
from slackwater.core.errors import InputError
from slackwater.core.fleet import Fleet
from slackwater.core.tables.inputs import HOSTS, MEASUREMENTS, WORKLOADS
from slackwater.core.times import moment, seconds
from slackwater.core.trace import TraceInfo

if TYPE_CHECKING:
    from slackwater.bundle.predictor import Predictor
    from slackwater.features.periods.shapes import Shapes
    from slackwater.predictors.completion.held_out import Completions
    from slackwater.predictors.demand.demand import Demand
    from slackwater.predictors.demand.scenarios import DemandScenarios
    from slackwater.predictors.demand.spec import DemandSpec


@dataclass(frozen=True, eq=False)
class TraceInputs:
    """The input tables, and the readings as a fleet. Any of them may be empty."""

    workloads: pl.DataFrame = field(default_factory=WORKLOADS.empty)
    fleet: Fleet | None = None
    hosts: pl.DataFrame = field(default_factory=HOSTS.empty)
    measurements: pl.DataFrame = field(default_factory=MEASUREMENTS.empty)
    info: TraceInfo = field(default_factory=TraceInfo)
    policy_weights: Mapping[str, np.ndarray] | None = None  # trained on readings up to `until_s`

    @property
    def jobs(self) -> pl.DataFrame:
        """The workloads that the source lists, not those known only from readings."""
        return self.workloads.filter(~pl.col("derived").fill_null(False))

    @property
    def end_s(self) -> float:
        latest = self.jobs.select(seconds(name).max() for name in ("submitted", "started", "ended"))
        ends = [*latest.row(0), self.fleet.end_s if self.fleet else None]
        return max(end_s for end_s in ends if end_s is not None)

    def before(self, time_s: float) -> "TraceInputs":
        """As they stood just before that moment."""
        fleet, weights = self.fleet, self.policy_weights
        return replace(
            self,
            workloads=workloads_before(self.workloads, moment(time_s)),
            fleet=fleet and fleet.window(0, int(time_s - fleet.start_s) // fleet.step_s),
            policy_weights=weights if weights and weights["until_s"] <= time_s else None,
        )


@dataclass(frozen=True, eq=False)
class Bundle(ABC):
    """The predictors that follow from `inputs`, and from nothing later.

    `parts` are those that an export or an earlier step has fitted already, by their names in a
    bundle's folder. Today's answers use the latest bundle, and backtests use `as_of`.
    """

    inputs: TraceInputs
    parts: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """An exported bundle, as of the end of its trace."""
        return cls.from_files(*read_bundle(folder), folder)

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], about: Mapping[str, Any], folder: Path) -> Self:
        """The same from files that were read already. `folder` names them in errors."""
        from slackwater.bundle.history import FILE, unpack_history  # which needs TraceInputs

        if FILE not in files:
            cause = "holds no history to plan from; export it again from readings or sized jobs"
            raise InputError.at(folder, cause)
        tables = (name for name in files if name.endswith(".parquet"))
        parts = {Path(name).stem: unpack(name, files[name]) for name in tables}
        return cls(unpack_history(files[FILE], about), parts)

    @property
    def fleet(self) -> Fleet:
        assert self.inputs.fleet is not None
        return self.inputs.fleet

    def as_of(self, time_s: float) -> Self:
        return type(self)(self.inputs.before(time_s))

    def on(self, **inputs: Any) -> Self:
        """The same moment, with other `inputs`, such as a part of the fleet."""
        return replace(self, inputs=replace(self.inputs, **inputs))

    @abstractmethod
    def demand(self, spec: "DemandSpec") -> "Demand":
        """What a plan must place: the known workloads, and room for arrivals."""

    @abstractmethod
    def scenarios(self) -> "DemandScenarios":
        """What to expect of the workloads that have enough readings to learn from."""

    @abstractmethod
    def shapes(self, demand: "DemandScenarios", rows: np.ndarray) -> "Shapes":
        """The periodic shapes of these workloads' CPU use."""

    @abstractmethod
    def hourly_peaks(self, demand: "DemandScenarios") -> np.ndarray:
        """Workloads x hours: q95 of the peak in each hour of the coming day; NaN if unknown."""

    @abstractmethod
    def predictor(self, targets: Collection[str]) -> "Predictor":
        """The arrival models. Raises `NotApplicable` if no workload has a label."""

    @abstractmethod
    def completions(self, probes: int, seed: int = 0) -> "Completions":
        """Matrix completion that knows half of the programs only from so many probes."""
