"""warehouse.duckdb: views over the files that the manifest lists. It holds no data."""

import glob
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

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


def view_columns(table: Table) -> tuple[Column, ...]:
    is_input = table in vars(inputs).values()
    return (_TRACE, *table.columns) if is_input else (_TRACE, *table.columns, _RESULT_ID, _LATEST)


def _text(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def _selects(home: Home, manifest: Manifest, table: str) -> Iterator[str]:
    def scan(files: list[StoredFile]) -> str:
        paths = ", ".join(_text(glob.escape(str(home.path / file.path))) for file in files)
        return f"* FROM read_parquet([{paths}], union_by_name = true, hive_partitioning = false)"

    for name, trace in manifest.traces.items():
        if files := trace.tables.get(table):
            yield f"SELECT {_text(name)} AS trace, {scan(files)}"
        newest = {result.step: result.result_id for result in trace.results}
        for result in trace.results:
            if files := result.tables.get(table):
                yield (
                    f"SELECT {_text(name)} AS trace, {_text(result.result_id)} AS result_id, "
                    f"{newest[result.step] == result.result_id} AS latest, {scan(files)}"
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


def _session() -> duckdb.DuckDBPyConnection:
    # Attaching to a private database keeps DuckDB from reusing a catalog that was replaced.
    session = duckdb.connect(config={"autoinstall_known_extensions": False})
    session.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return session


def _stamps(catalog: Path) -> dict[str, str]:
    with suppress(duckdb.Error), _session() as session:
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


def refresh_catalog(home: Home) -> None:
    """Bring the catalog up to date with the manifest and with where the home now is."""
    if _postponed.get() or not _stale(home, _stamps(home.catalog_path)):
        return
    with home.draft() as draft, home.lock("catalog"):
        stamps = _stamps(home.catalog_path)
        views = _stale(home, stamps)
        with replacing(home.catalog_path, draft.folder) as path, _session() as session:
            if stamps:
                shutil.copyfile(home.catalog_path, path)
            session.execute(f"ATTACH {_text(path)} AS warehouse (STORAGE_VERSION 'v1.0.0')")
            session.execute("USE warehouse; CREATE SCHEMA IF NOT EXISTS internal")
            _create(session, views)
            stamps |= {name: fingerprint(sql) for name, sql in views.items()}
            rows = ", ".join(f"({_text(name)}, {_text(stamp)})" for name, stamp in stamps.items())
            session.execute(f"CREATE OR REPLACE VIEW {_STAMPS} AS VALUES {rows}")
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
    session = _session()
    try:
        refresh_catalog(home)
        session.execute(
            f"ATTACH {_text(home.catalog_path)} AS warehouse (READ_ONLY); USE warehouse"
        )
    except (HomeError, duckdb.IOException):
        # The home is read-only, or a shell holds the catalog for writing.
        _create(session, _stale(home, {}))
    return session
