"""warehouse.duckdb: views over the files that the manifest lists. It holds no data."""

import glob
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from slackwater.core.errors import HomeError
from slackwater.core.files import replacing
from slackwater.core.fingerprint import fingerprint
from slackwater.core.schema import Column, Table
from slackwater.core.tables import all_tables, inputs
from slackwater.warehouse.home import Home
from slackwater.warehouse.manifest import Manifest, StoredFile

_TRACE = Column("trace", "text", "The trace that the row belongs to")
_RESULT_ID = Column("result_id", "text", "Fingerprint of the inputs and settings; see `results`")
_LATEST = Column("latest", "bool", "The row is from its step's newest result for the trace")
# Records what each view was made from, so that a refresh makes only those that changed.
_STAMPS = "internal.stamps"
_postponed = ContextVar("postponed", default=False)


@dataclass(frozen=True)
class Gap:
    """A trace's rows that a table lacks, or holds only from the result `stale_id`."""

    table: Table
    trace: str
    stale_id: str | None
    message: str


def is_input(table: Table) -> bool:
    return table in vars(inputs).values()


def view_columns(table: Table) -> tuple[Column, ...]:
    return (_TRACE, *table.columns, *(() if is_input(table) else (_RESULT_ID, _LATEST)))


def _text(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def scan(paths: Iterable[Path]) -> str:
    """SQL that reads Parquet files as one table."""
    listed = ", ".join(_text(glob.escape(str(path))) for path in paths)
    return f"FROM read_parquet([{listed}], union_by_name = true, hive_partitioning = false)"


def _selects(home: Home, manifest: Manifest, table: str) -> Iterator[str]:
    def rows(files: list[StoredFile]) -> str:
        return f"* {scan(home.path / file.path for file in files)}"

    for name, trace in manifest.traces.items():
        if files := trace.tables.get(table):
            yield f"SELECT {_text(name)} AS trace, {rows(files)}"
        newest = {result.step: result.result_id for result in trace.results}
        for result in trace.results:
            if files := result.tables.get(table):
                yield (
                    f"SELECT {_text(name)} AS trace, {_text(result.result_id)} AS result_id, "
                    f"{newest[result.step] == result.result_id} AS latest, {rows(files)}"
                )


def _definition(home: Home, manifest: Manifest, table: Table) -> str:
    """SQL for one view. The first, empty select supplies the columns that files leave out."""
    columns, view = view_columns(table), f'"{table.name}"'
    typed = ", ".join(f'NULL::{column.sql_type} AS "{column.name}"' for column in columns)
    selects = [f"SELECT {typed} WHERE false", *_selects(home, manifest, table.name)]
    return ";\n".join(
        [
            f"CREATE OR REPLACE VIEW {view} AS {_union(selects)}",
            f"COMMENT ON VIEW {view} IS {_text(table.description)}",
            *(f'COMMENT ON COLUMN {view}."{c.name}" IS {_text(c.comment)}' for c in columns),
        ]
    )


def _union(selects: list[str]) -> str:
    """A balanced tree, because DuckDB limits how deeply a query may nest."""
    if len(selects) == 1:
        return selects[0]
    half = len(selects) // 2
    return f"({_union(selects[:half])}) UNION ALL BY NAME ({_union(selects[half:])})"


def guards(gaps: Iterable[Gap], database: str = "warehouse") -> str:
    """SQL for temporary views that fail with a gap's message when a query reaches into it.

    DuckDB never reaches a gap that the query rules out by its trace.
    """
    by_table: dict[Table, list[Gap]] = {}
    for gap in gaps:
        by_table.setdefault(gap.table, []).append(gap)
    views = []
    for table, own in by_table.items():
        stale = ", ".join(_text(gap.stale_id or "") for gap in own)
        selects = [f'FROM {database}.main."{table.name}" WHERE result_id NOT IN ({stale})']
        for gap in own:
            fail = f"error({_text(gap.message)})"
            unknown = (f'{fail}::{c.sql_type} AS "{c.name}"' for c in (*table.columns, _RESULT_ID))
            known = f"{_text(gap.trace)} AS trace, true AS latest"
            selects.append(f"SELECT {known}, {', '.join(unknown)} WHERE {fail}::BOOLEAN")
        views.append(f'CREATE TEMP VIEW "{table.name}" AS {_union(selects)};')
    return "\n".join(views)


def open_session(**config: Any) -> duckdb.DuckDBPyConnection:
    # Attaching to a private database keeps DuckDB from reusing a catalog that was replaced.
    session = duckdb.connect(config={"autoinstall_known_extensions": False, **config})
    session.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return session


def _stamps(catalog: Path) -> dict[str, str]:
    with suppress(duckdb.Error), open_session() as session:
        session.execute(f"ATTACH {_text(catalog)} AS warehouse (READ_ONLY); USE warehouse")
        return dict(session.execute(f"FROM {_STAMPS}").fetchall())
    return {}


def _stale(home: Home, stamps: dict[str, str]) -> dict[str, str]:
    manifest = home.manifest()
    views = {name: _definition(home, manifest, table) for name, table in all_tables().items()}
    return {name: sql for name, sql in views.items() if stamps.get(name) != fingerprint(sql)}


def _create(session: duckdb.DuckDBPyConnection, views: dict[str, str]) -> None:
    try:
        session.execute(";\n".join(["BEGIN", *views.values(), "COMMIT"]))
    except duckdb.Error as error:
        raise HomeError(f"the catalog cannot be made: {str(error).splitlines()[0]}") from None


def _update(catalog: Path, views: dict[str, str], stamps: dict[str, str]) -> None:
    stamps = stamps | {name: fingerprint(sql) for name, sql in views.items()}
    rows = ", ".join(f"({_text(name)}, {_text(stamp)})" for name, stamp in stamps.items())
    with open_session() as session:
        session.execute(f"ATTACH {_text(catalog)} AS warehouse (STORAGE_VERSION 'v1.0.0')")
        session.execute("USE warehouse; CREATE SCHEMA IF NOT EXISTS internal")
        _create(session, views)
        session.execute(f"CREATE OR REPLACE VIEW {_STAMPS} AS VALUES {rows}")


def refresh_catalog(home: Home) -> None:
    """Bring the catalog up to date with the manifest and with where the home now is."""
    if _postponed.get() or not _stale(home, _stamps(home.catalog_path)):
        return
    with home.draft() as draft, home.lock("catalog"):
        stamps = _stamps(home.catalog_path)
        views = _stale(home, stamps)
        # It is built outside the home, in whose path DuckDB may see a URL.
        with replacing(home.catalog_path, draft.folder) as path, TemporaryDirectory() as scratch:
            built = Path(scratch, path.name)
            if stamps:
                shutil.copyfile(home.catalog_path, built)
            _update(built, views, stamps)
            shutil.copyfile(built, path)
        # A shell that wrote to the old catalog leaves a log that would block the new one.
        Path(f"{home.catalog_path}.wal").unlink(missing_ok=True)


@contextmanager
def refreshing_once(home: Home) -> Iterator[None]:
    """Refresh the catalog when the block ends, and not after each of the commits inside."""
    token = _postponed.set(True)
    try:
        yield
    finally:
        _postponed.reset(token)
        with suppress(HomeError):  # a read-only home; `connect` does without the catalog
            refresh_catalog(home)


def connect(home: Home) -> duckdb.DuckDBPyConnection:
    """A read-only connection that sees the home as it is now."""
    home.traces()  # an empty home is most likely the wrong one
    session = open_session()
    try:
        refresh_catalog(home)
        session.execute(
            f"ATTACH {_text(home.catalog_path)} AS warehouse (READ_ONLY); USE warehouse"
        )
    except (HomeError, duckdb.IOException):
        # The home is read-only, or a shell holds the catalog for writing.
        _create(session, _stale(home, {}))
    return session
