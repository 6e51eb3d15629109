"""One axis of the `measurements` table as an array."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.tables.inputs import AXES
from slackwater.predictors.completion.rates import as_times

INTERFERENCE = "interference"
CELL = ["workload", "axis", "setting"]
MAX_SETTINGS = 1_000
MAX_CELLS = 5_000_000
Traits = Mapping[str, np.ndarray]  # numbers that describe each workload, NaN where unknown


@dataclass(frozen=True, eq=False)
class Matrix:
    """Workloads x settings, lower being better: NaN is unknown, and inf cannot run.

    A workload in `rates` was measured in rates, each of which is its number there over the value.
    `unit` is that of all workloads. If they differ, each has its own in `units`.
    `traits` holds, by kind, what else is known of the workloads.
    """

    axis: str
    workloads: list[str]
    settings: list[str]
    values: np.ndarray
    unit: str | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    rates: Mapping[str, float] = field(default_factory=dict)
    traits: Mapping[str, Traits] = field(default_factory=dict)

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.workloads)}

    @cached_property
    def column_of(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.settings)}

    @property
    def logs(self) -> np.ndarray:
        """Logarithms of the values, with NaN where there is no finite one."""
        return finite_logs(self.values)

    def unit_of(self, workload: str) -> str | None:
        if self.axis == INTERFERENCE and self.rates and workload not in self.rates:
            return "slowdown"
        return self.units.get(workload, self.unit)

    def scale_of(self, workload: str) -> float | None:
        """Its number in `rates`. A newcomer is measured in rates if all the others are."""
        if workload in self.rates or self.axis == INTERFERENCE or self.measured(workload):
            return self.rates.get(workload)
        return 1.0 if self._all_rates else None

    @cached_property
    def _all_rates(self) -> bool:
        return len(self.rates) == (~np.isnan(self.values)).any(axis=1).sum() > 0

    def as_values(self, workload: str, probes: Mapping[str, float]) -> dict[str, float]:
        """Fresh measurements in the workload's own unit, as values of this matrix."""
        if not (scale := self.scale_of(workload)):
            if self.rates and probes and self.axis != INTERFERENCE and not self.measured(workload):
                raise InputError(
                    f"some {self.axis} measurements are rates and some are not, so add those of "
                    f"{workload!r} to the table with their unit"
                )
            return dict(probes)
        return {
            setting: scale / rate if 0 < rate < np.inf else rate or np.inf
            for setting, rate in probes.items()
        }

    def take(self, rows: np.ndarray) -> "Matrix":
        """Some workloads, by a mask or row numbers."""
        names = np.array(self.workloads, object)[rows].tolist()
        return replace(self, workloads=names, values=self.values[rows])

    def take_settings(self, columns: np.ndarray) -> "Matrix":
        names = np.array(self.settings, object)[columns].tolist()
        return replace(self, settings=names, values=self.values[:, columns])

    def measured(self, workload: str) -> dict[str, float]:
        """What is known of one workload, by setting."""
        if workload not in self.row_of:
            return {}
        row = self.values[self.row_of[workload]]
        return {self.settings[at]: float(row[at]) for at in np.flatnonzero(~np.isnan(row))}


def unknown_workload(name: str, known: Iterable[str], remedy: str) -> InputError:
    close = difflib.get_close_matches(name, sorted(known), 1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return InputError(f"the workload {name!r} has no measurements{hint}; {remedy}")


def finite_logs(values: np.ndarray) -> np.ndarray:
    return np.log(np.where(np.isfinite(values), values, np.nan))


def with_mutual_failures(values: np.ndarray) -> np.ndarray:
    """A pair that cannot run one way round cannot run the other way either."""
    return np.where(np.isnan(values) & np.isinf(values.T), np.inf, values)


def combine_repeats(measurements: pl.DataFrame) -> pl.DataFrame:
    """A row for each cell, with its repeats' median as `value` and their range as `low`, `high`.

    A cell cannot run if half or more of its repeats could not. Rates have been through `as_times`.
    """
    value = pl.col("value")
    ran = value.filter(value.is_finite())
    is_rate = pl.col("scale").is_not_null().any() if "scale" in measurements else False
    median = pl.when(is_rate).then(1 / (1 / ran).median()).otherwise(ran.median())
    failed = value.is_infinite().mean() >= 0.5
    return measurements.group_by(CELL).agg(
        value=pl.when(failed).then(np.inf).otherwise(median),
        low=value.min(),
        high=value.max(),
    )


def matrices(measurements: pl.DataFrame, also: Sequence[str] = ()) -> dict[str, Matrix]:
    """A matrix for each axis that has measurements. That of interference is square.

    Workloads named in `also` get a row even if they have no measurement.
    """
    parts = measurements.drop_nulls("value").partition_by("axis", as_dict=True)
    return {axis: _matrix(axis, parts[axis,], also) for axis in AXES if (axis,) in parts}


def _matrix(axis: str, measurements: pl.DataFrame, also: Sequence[str]) -> Matrix:
    _check_units(axis, measurements)
    measurements = as_times(measurements)
    cells = combine_repeats(measurements)
    workloads = sorted(cells["workload"].unique())
    settings = sorted(cells["setting"].unique())
    if axis == INTERFERENCE:
        workloads = settings = sorted({*workloads, *settings})
        # Every workload is a column too, so the unmeasured are added only while there is room.
        if len(everyone := sorted({*workloads, *also})) <= MAX_SETTINGS:
            workloads = settings = everyone
    else:
        workloads = sorted({*workloads, *also})
    if len(settings) > MAX_SETTINGS or len(workloads) * len(settings) > MAX_CELLS:
        raise InputError(
            f"the {axis} matrix has {len(workloads):,} workloads and {len(settings):,} settings; "
            f"the limits are {MAX_SETTINGS:,} settings and {MAX_CELLS:,} cells"
        )
    values = np.full((len(workloads), len(settings)), np.nan)
    rows = cells["workload"].cast(pl.Enum(workloads)).to_physical().to_numpy()
    columns = cells["setting"].cast(pl.Enum(settings)).to_physical().to_numpy()
    values[rows, columns] = cells["value"].to_numpy()
    units, rates = (
        dict(measurements.select("workload", name).drop_nulls().unique().sort("workload").rows())
        for name in ("unit", "scale")
    )
    if len(distinct := set(units.values())) == 1:
        return Matrix(axis, workloads, settings, values, distinct.pop(), rates=rates)
    return Matrix(axis, workloads, settings, values, None, units, rates)


def _check_units(axis: str, measurements: pl.DataFrame) -> None:
    """Workloads may differ in unit, but not within a row."""
    if "unit" not in measurements:
        return
    used = measurements.select("workload", "unit").drop_nulls().unique().sort("workload", "unit")
    for name in used.filter(pl.col("workload").is_duplicated())["workload"].head(1):
        units = " and ".join(used.filter(workload=name)["unit"])
        raise InputError(f"the {axis} measurements of {name!r} are in {units}; use one unit")
