"""A fleet's periods and shapes as tables, and what they add up to."""

from typing import Any

import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.tables.periods import PERIODS, SHAPES
from slackwater.features.periods.detect import find_periods
from slackwater.features.periods.fit import fit_shapes, total_strength
from slackwater.features.periods.parameters import PARAMS
from slackwater.features.periods.shapes import FLAT

IS_PERIODIC = pl.col("shape") != FLAT


def periods_and_shapes(fleet: Fleet, resource: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Rows of `periods` and of `shapes`, for the workloads that have readings of the resource."""
    usage = fleet[resource]
    found = find_periods(usage, fleet.start_s, fleet.step_s)
    periods = [
        {"workload": name, "resource": resource, **period._asdict()}
        for name, own in zip(fleet.names, found, strict=True)
        for period in own
    ]
    shapes = fit_shapes(usage, fleet.start_s, fleet.step_s, found).to_frame()
    shapes = shapes.with_columns(
        workload=pl.Series(fleet.names.tolist(), dtype=pl.String),
        resource=pl.lit(resource),
        strength=np.array([total_strength(own) for own in found], float),
        total_use=np.nansum(usage, axis=1, dtype=float) * fleet.step_s,
    )
    return PERIODS.conform(pl.DataFrame(periods)), SHAPES.conform(shapes).drop_nulls("level")


def summary(shapes: pl.DataFrame) -> dict[str, Any]:
    """How much of one resource's `shapes` is periodic, and how well that part is fitted."""
    use = pl.col("total_use")
    return shapes.select(
        workloads=pl.len(),
        periodic=IS_PERIODIC.sum(),
        load_share=(use.filter(IS_PERIODIC).sum() / use.sum()).fill_nan(0),
        well_fitted=(pl.col("error") < PARAMS.good_error).mean(),
        flat_well_fitted=(pl.col("flat_error") < PARAMS.good_error).mean(),
    ).row(0, named=True)


def shape_scores(shapes: pl.DataFrame) -> pl.DataFrame:
    """Rows of `scores`: the periodic workloads' held-out errors, beside those of a constant."""
    errors = shapes.filter(IS_PERIODIC).select(target="resource", shape="error", flat="flat_error")
    errors = errors.unpivot(index="target", variable_name="model", value_name="error")
    figures = errors.group_by("target", "model", maintain_order=True).agg(
        count=pl.len(),
        median_error=pl.median("error"),
        share_under_30_percent=(pl.col("error") < PARAMS.good_error).mean(),
    )
    scores = figures.unpivot(index=["target", "model", "count"], variable_name="metric")
    return scores.with_columns(task=pl.lit("shapes"), slice=pl.lit("all"))
