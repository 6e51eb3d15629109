"""Every cell of a table of measurements, measured or inferred."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.progress import track
from slackwater.predictors.completion.completer import Completer
from slackwater.predictors.completion.interference import Interference, learnable
from slackwater.predictors.completion.matrix import (
    CELL,
    INTERFERENCE,
    Matrix,
    combine_repeats,
    matrices,
)
from slackwater.predictors.completion.models import AUTO, check_name
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.rates import as_times
from slackwater.predictors.completion.row import Row
from slackwater.predictors.completion.traits import profile_traits, with_traits

_BATCH_ROWS = 256
# For each column of rates, the column of times that gives it.
_RATE_OF = {"value": "value", "low": "high", "high": "low", "bound": "bound"}


def complete(measurements: pl.DataFrame, model: str = AUTO) -> pl.DataFrame:
    """Every workload in every setting of every axis."""
    check_name(model)
    return pl.concat(
        cells_of(matrix, Completer.for_own_rows(learnable(matrix), model), measurements)
        for matrix in with_every_workload(measurements).values()
    )


def with_every_workload(
    measurements: pl.DataFrame, profiles: pl.DataFrame | None = None
) -> dict[str, Matrix]:
    """The matrices with a finite value, each with a row for every workload of any axis."""
    everyone = measurements["workload"].unique().to_list()
    found = matrices(measurements, everyone).items()
    usable = {axis: matrix for axis, matrix in found if np.isfinite(matrix.values).any()}
    if not usable:
        raise NotApplicable(
            "this needs a measurements table (workload, axis, setting, value) with a finite "
            "value; `slackwater measure` makes one"
        )
    names = sorted({name for matrix in usable.values() for name in matrix.workloads})
    return with_traits(usable, None if profiles is None else profile_traits(profiles, names))


def cells_of(matrix: Matrix, completer: Completer, measurements: pl.DataFrame) -> pl.DataFrame:
    """One axis's cells. A measured cell's interval is the range of its repeats."""
    names, label = matrix.workloads, f"Completing {matrix.axis}"
    if matrix.axis == INTERFERENCE:
        model = Interference(matrix, completer)
        profiles = [model.profile(name) for name in track(names, label)]
        rows: Iterable[Row] = model.pairs(profiles, profiles)
        unknown = np.array([profile.suffers.fallback for profile in profiles])
        fallback = unknown[:, None] | unknown
    else:
        parts = [slice(start, start + _BATCH_ROWS) for start in range(0, len(names), _BATCH_ROWS)]
        rows = chain.from_iterable(
            completer.complete_rows(matrix.values[part], names[part])
            for part in track(parts, label)
        )
        fallback = np.broadcast_to(
            np.isnan(matrix.values).all(axis=1)[:, None], matrix.values.shape
        )
    calibrations = list(map(completer.calibration, learnable(matrix).values, matrix.workloads))
    repeats = combine_repeats(as_times(measurements.filter(axis=matrix.axis).drop_nulls("value")))
    measured, inferred = pl.col("measured"), pl.col("measured").not_()
    return (
        _frame(matrix, rows)
        .with_columns(
            fallback=fallback.ravel(),
            model=_each(matrix, [calibration.model for calibration in calibrations]),
            calibrated=_each(matrix, [calibration.tested for calibration in calibrations]),
            unit=_each(matrix, list(map(matrix.unit_of, matrix.workloads))).cast(pl.String),
            scale=_each(matrix, list(map(matrix.scale_of, matrix.workloads))).cast(pl.Float64),
        )
        .join(repeats, on=CELL, how="left", maintain_order="left")
        .with_columns(
            *(pl.coalesce(f"{name}_right", name).alias(name) for name in ("value", "low", "high")),
            fallback=pl.col("fallback") & ~measured,
            model=pl.when(inferred).then("model"),
            calibrated=pl.when(inferred).then("calibrated"),
        )
        .with_columns(
            (pl.col("scale") / pl.col(time)).round_sig_figs(14).fill_null(pl.col(rate)).alias(rate)
            for rate, time in _RATE_OF.items()
        )
        .with_columns(alone=pl.when(pl.col("axis") == INTERFERENCE).then("scale"))
        .drop("value_right", "low_right", "high_right", "scale")
    )


def _each(matrix: Matrix, by_workload: Sequence[object]) -> pl.Series:
    positions = np.repeat(np.arange(len(by_workload)), len(matrix.settings))
    return pl.Series(by_workload).gather(positions)


def _frame(matrix: Matrix, rows: Iterable[Row]) -> pl.DataFrame:
    numbers = np.hstack(
        [(row.value, *row.interval(), row.fails, row.bound(PARAMS.confidence)) for row in rows]
    )
    columns = np.tile(np.arange(len(matrix.settings)), len(matrix.workloads))
    return pl.DataFrame(
        {
            "workload": _each(matrix, matrix.workloads),
            "axis": matrix.axis,
            "setting": pl.Series(matrix.settings).gather(columns),
            "value": numbers[0],
            "low": numbers[1],
            "high": numbers[2],
            "measured": ~np.isnan(matrix.values).ravel(),
            "cannot_run": numbers[3],
            "bound": numbers[4],
        }
    )
