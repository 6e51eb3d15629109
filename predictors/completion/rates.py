"""Rates as times. Models work on values of which lower is better, whatever was measured."""

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.rates import is_rate, is_relative

_ALONE = ["alone", "solo", "none"]


def as_times(measurements: pl.DataFrame) -> pl.DataFrame:
    """One axis's measurements, with each rate replaced by `scale` over it.

    `scale` is 1, or for interference the rate alone, which makes the value a slowdown. It is
    null for workloads that were not measured in rates.
    """
    value, unit = pl.col("value"), pl.col("unit")
    if "unit" not in measurements:
        measurements = measurements.with_columns(unit=pl.lit(None, pl.String))
    rows = measurements.with_columns(unit.drop_nulls().first().over("workload"))
    rows = rows.with_columns(scale=pl.when(is_rate(unit)).then(1.0))
    if rows["scale"].is_null().all():
        return rows
    if rows["axis"][0] == "interference":
        rows = _scaled_by_rate_alone(rows)
    elif len(unknown := rows.filter(unit.is_null())):
        raise InputError(
            f"the {unknown['axis'][0]} measurements of {unknown['workload'][0]!r} have no unit, "
            "and others are rates; give their unit, so that it is known whether higher is better"
        )
    time = pl.when(value.is_finite()).then(pl.col("scale") / value).otherwise(np.inf)
    return rows.with_columns(value=pl.when(pl.col("scale") > 0).then(time).otherwise(value))


def _scaled_by_rate_alone(rows: pl.DataFrame) -> pl.DataFrame:
    value, rate = pl.col("value"), pl.col("scale").is_not_null()
    alone = rate & pl.col("setting").str.to_lowercase().is_in(_ALONE)
    usual = value.filter(alone & value.is_finite() & (value > 0)).median().over("workload")
    usual = usual.fill_null(pl.when(is_relative(pl.col("unit"))).then(1.0))
    for name, unit in rows.filter(rate, usual.is_null()).select("workload", "unit").head(1).rows():
        raise InputError(
            f"the interference measurements of {name!r} are in {unit}, and a slowdown needs its "
            "rate without a co-runner; add that under the setting `alone`"
        )
    return rows.with_columns(scale=pl.when(rate).then(usual), alone=alone).filter(~pl.col("alone"))
