"""A table of tenants from a trace's workloads."""

import polars as pl


def usual_tasks(workloads: pl.DataFrame) -> pl.DataFrame:
    """Each tenant's most frequent request for one component, with its constraint."""
    components = pl.col("core").fill_null(0) + pl.col("elastic").fill_null(0)
    pieces = pl.when(components > 0).then(components).otherwise(pl.col("nodes").fill_null(1))
    requests = {
        name: pl.col(f"{name}_request") / pieces.clip(1) for name in ("cpu", "memory", "gpu")
    }
    tasks = workloads.select("tenant", "allowed", **requests)
    counted = tasks.filter(pl.col("tenant").is_not_null(), pl.col("cpu") > 0).group_by(
        tasks.columns
    )
    return (
        counted.len()
        .sort("tenant", "len", *requests, "allowed")
        .unique("tenant", keep="last", maintain_order=True)
        .select(pl.exclude("len"), weight=1.0, max_tasks=pl.lit(None, pl.Float64))
    )
