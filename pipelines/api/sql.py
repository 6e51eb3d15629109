from collections.abc import Sequence
from pathlib import Path

import duckdb
import polars as pl

from slackwater.core.errors import InputError
from slackwater.warehouse.catalog import connect
from slackwater.warehouse.home import Home


def sql(
    query: str, parameters: Sequence[object] = (), *, home: Path | str | None = None
) -> pl.DataFrame:
    """Run a query on the warehouse's views. Each `?` in it takes one of the `parameters`."""
    with connect(Home(home)) as session:
        try:
            rows = session.sql(query, params=parameters or None)
            return pl.DataFrame() if rows is None else rows.pl()
        except duckdb.Error as error:
            raise InputError(f"the query failed: {error}") from None
