import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from slackwater.core.errors import InputError
from slackwater.warehouse.catalog import connect
from slackwater.warehouse.home import Home


def sql(
    query: str, parameters: Sequence[object] = (), *, home: Path | str | None = None
) -> pl.DataFrame:
    """Run a query on the warehouse's views. Each `?` in it takes one of the `parameters`.

    Intervals come back as seconds.
    """
    folder = Home(home)
    _check_files(folder, set(re.findall(r"\w+", query.lower())))
    with connect(folder) as session:
        try:
            rows = session.sql(query, params=parameters or None)
            return pl.DataFrame() if rows is None else pl.DataFrame(_for_polars(rows))
        except (duckdb.Error, pl.exceptions.PolarsError) as error:
            raise InputError(f"the query failed: {error}") from None


def _check_files(home: Home, tables: set[str]) -> None:
    """DuckDB may read a damaged file as wrong numbers."""
    for trace in home.manifest().traces.values():
        for stored in (trace.tables, *(result.tables for result in trace.results)):
            for name in tables & stored.keys():
                for file in stored[name]:
                    home.locate(file)


def _for_polars(rows: Any) -> Any:
    """Polars has no type for intervals, and allows no two columns one name."""
    columns: dict[str, str] = {}
    for position, (name, kind) in enumerate(zip(rows.columns, rows.types, strict=True), start=1):
        value = f"epoch(#{position})" if str(kind) == "INTERVAL" else f"#{position}"
        columns[f"{name}_{position}" if name in columns else name] = value
    quoted = {name.replace('"', '""'): value for name, value in columns.items()}
    return rows.project(", ".join(f'{value} AS "{name}"' for name, value in quoted.items()))
