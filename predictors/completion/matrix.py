"""One axis of the `measurements` table as an array."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.tables.inputs import AXES

INTERFERENCE = "interference"
CELL = ["workload", "axis", "setting"]
MOST_SETTINGS = 1_000
MOST_CELLS = 5_000_000


@dataclass(frozen=True, eq=False)
class Matrix:
    """Workloads x settings, lower being better: NaN is unknown, and inf cannot run."""

    axis: str
    workloads: list[str]
    settings: list[str]
    values: np.ndarray
    unit: str | None = None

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


def combine_repeats(measurements: pl.DataFrame) -> pl.DataFrame:
    """A row for each cell, with its repeats' median as `value` and their range as `low`, `high`.

    A cell cannot run if half or more of its repeats could not.
    """
    value = pl.col("value")
    failed = value.is_infinite().mean() >= 0.5
    return measurements.group_by(CELL).agg(
        value=pl.when(failed).then(np.inf).otherwise(value.filter(value.is_finite()).median()),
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
    cells = combine_repeats(measurements)
    workloads = sorted(cells["workload"].unique())
    settings = sorted(cells["setting"].unique())
    if axis == INTERFERENCE:
        workloads = settings = sorted({*workloads, *settings})
        # Every workload is a column too, so the unmeasured are added only while there is room.
        if len(everyone := sorted({*workloads, *also})) <= MOST_SETTINGS:
            workloads = settings = everyone
    else:
        workloads = sorted({*workloads, *also})
    if len(settings) > MOST_SETTINGS or len(workloads) * len(settings) > MOST_CELLS:
        raise InputError(
            f"the {axis} matrix has {len(workloads):,} workloads and {len(settings):,} settings; "
            f"the limits are {MOST_SETTINGS:,} settings and {MOST_CELLS:,} cells"
        )
    values = np.full((len(workloads), len(settings)), np.nan)
    rows = cells["workload"].cast(pl.Enum(workloads)).to_physical().to_numpy()
    columns = cells["setting"].cast(pl.Enum(settings)).to_physical().to_numpy()
    values[rows, columns] = cells["value"].to_numpy()
    return Matrix(axis, workloads, settings, values, _unit(axis, measurements))


def _unit(axis: str, measurements: pl.DataFrame) -> str | None:
    """The axis's unit, if it has just one. Workloads may differ in unit, but not within a row."""
    if "unit" not in measurements:
        return None
    used = measurements.select("workload", "unit").drop_nulls().unique().sort("workload", "unit")
    for name in used.filter(pl.col("workload").is_duplicated())["workload"].head(1):
        units = " and ".join(used.filter(workload=name)["unit"])
        raise InputError(f"the {axis} measurements of {name!r} are in {units}; use one unit")
    return used["unit"][0] if used["unit"].n_unique() == 1 else None
