"""Fitted models of all four axes together: what `allocate` asks, and what the bundle holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from slackwater.core.errors import InputError, NotApplicable
from slackwater.predictors.completion import stored
from slackwater.predictors.completion.allocation import Configuration, parse_setting, ranked
from slackwater.predictors.completion.completer import Completer
from slackwater.predictors.completion.configurations import configurations, node_prices
from slackwater.predictors.completion.interference import Interference
from slackwater.predictors.completion.matrix import INTERFERENCE, Matrix, unknown_workload
from slackwater.predictors.completion.next_probe import NextProbe, best_probe, near_target
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.row import Row
from slackwater.predictors.completion.training_matrix import TrainingMatrix

Probes = Mapping[str, float]


@dataclass(frozen=True)
class Allocation:
    """`choices` that meet the target come first, by cost. `unpriced` machines were left out."""

    choices: list[Configuration]
    unit: str | None
    fallback: bool
    calibrated: bool
    unpriced: list[str]


@dataclass(frozen=True)
class Options:
    """The configurations open to one workload.

    `own` is its row without co-runners. If they are one axis's settings, `axis` has its references.
    """

    row: Row
    unit: str | None
    calibrated: bool
    own: Row
    axis: TrainingMatrix | None = None

    def allocate(
        self,
        target: float,
        prices: Mapping[str, float] | None = None,
        confidence: float = 0.9,
        timed: bool = True,
    ) -> Allocation:
        priced = node_prices(self.row, prices)
        choices = ranked(self.row, target, priced, confidence, timed=timed)
        unpriced = sorted(node_prices(self.row, None).keys() - priced.keys())
        return Allocation(choices, self.unit, self.row.fallback, self.calibrated, unpriced)

    def next_probe(
        self,
        target: float,
        prices: Mapping[str, float] | None = None,
        confidence: float = 0.9,
        timed: bool = True,
    ) -> NextProbe | None:
        """What to measure before allocating, unless nothing is expected to save much."""
        if self.axis is None or self.own.measured.all():
            return None
        priced, scale = node_prices(self.row, prices), self.row.scale
        sizes = map(parse_setting, self.row.settings)
        rates = np.array([priced.get(machine, np.inf) * nodes for machine, nodes in sizes])
        row = replace(self.row, scale=None, measured=self.own.measured)
        covariance, limit = self.axis.moments.covariance, scale / target if scale else target
        if self.own.fallback:
            row, covariance = near_target(row, self.axis.moments, limit)
        at, saving = best_probe(row, covariance, rates, limit, confidence, timed and not scale)
        setting = self.axis.matrix.settings[at]
        if saving < PARAMS.least_saving and not self.own.fallback:
            return None
        sure = not self.own.fallback and (row.bound(confidence)[np.isfinite(rates)] <= limit).any()
        return NextProbe(setting, saving if sure else None)


@dataclass(frozen=True, eq=False)
class PerformanceModel:
    """A matrix and its completer for each axis."""

    matrices: Mapping[str, Matrix]
    completers: Mapping[str, Completer]

    @cached_property
    def interference(self) -> Interference:
        if INTERFERENCE not in self.matrices:
            raise NotApplicable("co-runners need interference measurements, and there are none")
        return Interference(self.matrices[INTERFERENCE], self.completers[INTERFERENCE])

    def row(self, axis: str, workload: str, probes: Probes | None = None) -> Row:
        """A workload on one axis, from its stored measurements and any new probes."""
        row = self._row(axis, workload, probes or {})
        return replace(row, scale=self.matrices[axis].scale_of(workload))

    def _row(self, axis: str, workload: str, probes: Probes) -> Row:
        """The same with lower being better, so that rows can be multiplied."""
        fresh = self.matrices[axis].as_values(workload, probes)
        if axis == INTERFERENCE:
            return self.interference.profile(workload, fresh).suffers
        return self.completers[axis].complete(
            self.matrices[axis].measured(workload) | fresh, workload
        )

    def options(
        self, workload: str, probes: Probes | None = None, beside: Sequence[str] = ()
    ) -> Options:
        """The workload's value in every configuration, slowed by each of its co-runners."""
        by_axis = self._by_axis(probes or {})
        rows = self._sized_rows(workload, by_axis)
        row = own = configurations(rows)
        leading = "scale_out" if row is rows.get("scale_out") else next(iter(rows))
        one_axis = len(rows) == 1 or row is rows[leading]
        for name in beside:
            model = self.interference
            if name not in model.matrix.workloads:
                raise unknown_workload(name, model.matrix.workloads, "it cannot be a co-runner")
            fresh = model.matrix.as_values(workload, by_axis.get(INTERFERENCE, {}))
            victim = model.profile(workload, fresh)
            [slowdown] = model.pairs([victim], [model.profile(name)])
            row = row.times(slowdown, row.settings)
        axes = [*rows, *[INTERFERENCE] * bool(beside)]
        tested = all(c.tested for axis in axes for c in self.completers[axis].calibrations.values())
        matrix = self.matrices[leading]
        return Options(
            replace(row, scale=matrix.scale_of(workload)),
            matrix.unit_of(workload),
            tested,
            own,
            self.completers[leading].training if one_axis else None,
        )

    def _by_axis(self, probes: Probes) -> dict[str, dict[str, float]]:
        """Probes are named `setting`, or `axis:setting` where two axes share the name."""
        found: dict[str, dict[str, float]] = {}
        for name, value in probes.items():
            places = [
                (axis, setting)
                for axis, matrix in self.matrices.items()
                for setting in matrix.settings
                if name in (setting, f"{axis}:{setting}")
            ]
            if not places:
                raise InputError(f"no workload was measured in the setting {name!r}")
            if len(places) > 1:
                names = " or ".join(":".join(place) for place in places)
                raise InputError(f"the probe {name!r} is ambiguous; write {names}")
            found.setdefault(places[0][0], {})[places[0][1]] = value
        return found

    def _sized_rows(self, workload: str, probes: Mapping[str, Probes]) -> dict[str, Row]:
        """The axes on which the workload was measured, or all of them as a fallback."""
        axes = [axis for axis in self.matrices if axis != INTERFERENCE]
        if not axes:
            raise NotApplicable("allocation needs platform, scale_up or scale_out measurements")
        rows = {axis: self._row(axis, workload, probes.get(axis, {})) for axis in axes}
        return {axis: row for axis, row in rows.items() if not row.fallback} or rows

    def to_arrays(self) -> dict[str, np.ndarray]:
        return stored.to_arrays(self.matrices, self.completers)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "PerformanceModel":
        """From `to_arrays`, which is the bundle's part `matrices`."""
        return cls(*stored.from_arrays(arrays))
