import re
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from slackwater.core.errors import InputError, NotApplicable, SlackwaterError
from slackwater.pipelines.pending import Pending, excuses, pending
from slackwater.warehouse.catalog import Gap, connect, guards
from slackwater.warehouse.home import Home


def sql(
    query: str, parameters: Sequence[object] = (), *, home: Path | str | None = None
) -> pl.DataFrame:
    """Run a query on the warehouse's views. Each `?` in it takes one of the `parameters`.

    A result that it reads is computed first if it is missing or older than the data, with the
    options that it was last given. Intervals come back as seconds.
    """
    folder, words = Home(home), set(re.findall(r"\w+", f"{query} {parameters}".lower()))
    attempt = partial(_attempt, folder, query, parameters, words)
    tried: set[str] = set()
    while True:
        waiting = (each for each in pending(folder, words) if each.fault not in tried)
        causes = {gap: each for each in waiting for gap in each.gaps()}
        if not isinstance(answer := attempt(causes), Gap):
            break
        _compute(causes[answer])
        tried.add(causes[answer].fault)
    gaps = list(excuses(folder, words)) if _is_blank(answer) else []
    if gaps and isinstance(gap := attempt(gaps), Gap):
        raise NotApplicable(f"the answer would be empty, but {gap.message}")
    return answer


def _attempt(
    home: Home, query: str, parameters: Sequence[object], words: set[str], gaps: Collection[Gap]
) -> pl.DataFrame | Gap:
    """The answer, or the first of the gaps that the query reaches into."""
    _check_files(home, words)
    with connect(home) as session:
        try:
            if gaps:
                [(database,)] = session.execute("SELECT current_database()").fetchall()
                session.execute(guards(gaps, database))
            rows = session.sql(query, params=parameters or None)
            return pl.DataFrame() if rows is None else pl.DataFrame(_for_polars(rows))
        except (duckdb.Error, pl.exceptions.PolarsError) as error:
            if reached := next((gap for gap in gaps if gap.message in str(error)), None):
                return reached
            raise InputError(f"the query failed: {error}") from None


def _compute(result: Pending) -> None:
    if result.step.on_demand:
        raise InputError(
            f"{result.fault}, and is too slow to compute unasked; run `slackwater train`"
        )
    try:
        result.compute()
    except SlackwaterError as error:
        raise type(error)(f"{result.fault}, and computing it failed: {error}") from None


def _is_blank(answer: pl.DataFrame) -> bool:
    """Whether it has no rows, or is what aggregates make of none."""
    return answer.width > 0 and len(answer) <= 1 and not any(map(any, answer.rows()))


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
