"""The journal: every acknowledged event, in order, in an SQLite file beside the bundle."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from slackwater.core.errors import SlackwaterError

VERSION = 1
_PAGE = 5000
_TABLES = f"""
CREATE TABLE IF NOT EXISTS events (
    number INTEGER PRIMARY KEY, trace TEXT, workload TEXT, kind TEXT, time REAL, submitted REAL,
    fields TEXT
);
CREATE INDEX IF NOT EXISTS by_workload ON events (trace, workload, time);
CREATE TABLE IF NOT EXISTS bundles (id TEXT PRIMARY KEY, holds INTEGER);
CREATE TABLE IF NOT EXISTS exports (trace TEXT, end REAL, holds INTEGER, PRIMARY KEY (trace, end));
PRAGMA user_version = {VERSION};
"""


class JournalError(SlackwaterError):
    """The journal cannot be read or written."""


class Event(NamedTuple):
    """`kind` is submitted, started, ended, or lost if the end was missed. `submitted_s` tells
    apart the runs that share a name. `fields` are columns of `workloads`.
    """

    workload: str
    kind: str
    time_s: float
    submitted_s: float
    fields: dict[str, Any]


def journal_path(bundle: Path) -> Path:
    """Beside the bundle, since an export replaces the bundle's own folder."""
    folder = bundle.resolve()
    return folder.with_name(f"{folder.name}.events.sqlite")


class Journal:
    """One thread at a time may use it. Several processes may share the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._plain_errors():
            self._db = sqlite3.connect(path, 30, isolation_level=None, check_same_thread=False)
            version = self._one("PRAGMA user_version")[0]
            if version != VERSION and self._one("SELECT 1 FROM sqlite_master"):
                raise JournalError(f"{path} is not a journal that this release can read")
            # With FULL, a commit returns only once it is on the disk.
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            if not version:
                self._db.executescript(f"BEGIN IMMEDIATE; {_TABLES} COMMIT")

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise JournalError(f"{self.path}: {error}") from None

    def _one(self, query: str, *values: object) -> Any:
        return self._db.execute(query, values).fetchone()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that is written in the block is on disk at its end, or none of it is."""
        with self._plain_errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def append(self, trace: str, event: Event) -> None:
        fields = json.dumps(event.fields, separators=(",", ":")) if event.fields else None
        self._one("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)", trace, *event[:4], fields)

    def has(self, trace: str, workload: str, kind: str, time_s: float) -> bool:
        query = "SELECT 1 FROM events WHERE trace = ? AND workload = ? AND time = ? AND kind = ?"
        return self._one(query, trace, workload, time_s, kind) is not None

    def latest(self, trace: str, workload: str) -> Event | None:
        """The last that happened to a workload of this name, without its fields."""
        query = """SELECT workload, kind, time, submitted FROM events
            WHERE trace = ? AND workload = ? ORDER BY time DESC, number DESC LIMIT 1"""
        row = self._one(query, trace, workload)
        return row and Event._make((*row, {}))

    def last_number(self) -> int:
        with self._plain_errors():
            return self._one("SELECT coalesce(max(number), 0) FROM events")[0]

    def read(
        self, trace: str, after: int = 0, held: int = 0, end_s: float = 0
    ) -> Iterator[tuple[int, Event]]:
        """The events after a number, less those up to number `held` that are not after `end_s`.

        No bundle holds a loss, since a trace has no way to state one.
        """
        query = f"""SELECT number, workload, kind, time, submitted, fields FROM events NOT INDEXED
            WHERE number > ? AND trace = ? AND (number > ? OR time > ? OR kind = 'lost')
            ORDER BY number LIMIT {_PAGE}"""
        with self._plain_errors():
            while True:
                rows = self._db.execute(query, (after, trace, held, end_s)).fetchall()
                for after, *facts, fields in rows:
                    yield after, Event._make((*facts, json.loads(fields) if fields else {}))
                if len(rows) < _PAGE:
                    return

    def note_export(self, trace: str, end_s: float, number: int) -> None:
        """The trace has taken in the events up to this number, and now ends at `end_s`."""
        with self.transaction():
            self._one("REPLACE INTO exports VALUES (?, ?, ?)", trace, end_s, number)

    def held_by(self, bundle_id: str, trace: str, end_s: float) -> int:
        """The last event that a bundle can have learned from, which is fixed when it is first seen.

        One that was exported without this journal may know any of them from the scheduler's log.
        """
        with self._plain_errors():
            while not (known := self._one("SELECT holds FROM bundles WHERE id = ?", bundle_id)):
                query = "SELECT holds FROM exports WHERE trace = ? AND end = ?"
                [holds] = self._one(query, trace, end_s) or [self.last_number()]
                self._one("INSERT OR IGNORE INTO bundles VALUES (?, ?)", bundle_id, holds)
        return known[0]
