"""A name that several tenants use is a workload in each of them."""

from collections.abc import Collection

import polars as pl


def shared_names(pairs: pl.DataFrame) -> set[str]:
    """The names that come with more than one tenant."""
    names = pairs.select("workload", "tenant").drop_nulls().unique()["workload"]
    return set(names.filter(names.is_duplicated()))


def qualify(rows: pl.DataFrame, shared: Collection[str]) -> pl.DataFrame:
    """With the tenant before each shared name."""
    if not shared or "tenant" not in rows:
        return rows
    name = pl.col("workload")
    full = pl.concat_str("tenant", name, separator="/", ignore_nulls=True)
    return rows.with_columns(workload=pl.when(name.is_in([*shared])).then(full).otherwise(name))
