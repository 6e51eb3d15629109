"""The home folder, and the one way to change it."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import polars as pl
from filelock import FileLock

from slackwater.core.errors import HomeError, InputError
from slackwater.core.files import replacing
from slackwater.core.scratch import clear_abandoned, scratch_folder
from slackwater.core.units import DAY
from slackwater.warehouse.draft import Draft
from slackwater.warehouse.manifest import Manifest, StoredFile, StoredTrace, content_name

# A DuckDB shell or a run that began before a commit still reads the files that it replaced.
GRACE_S = DAY


@lru_cache(maxsize=2**16)
def _matches_name(path: Path, changed_ns: int) -> bool:
    """A file is read once for as long as its time of change stays."""
    return content_name(path.read_bytes()) == path.stem


class Home:
    def __init__(self, path: Path | str | None = None) -> None:
        chosen = path or os.environ.get("SLACKWATER_HOME") or "slackwater-data"
        self.path = Path(chosen).expanduser().resolve()
        if "\\" in self.path.as_posix():
            cause = "DuckDB cannot open a path with a backslash in it; choose another --home"
            raise InputError.at(self.path, cause)
        self.manifest_path = self.path / "manifest.json"
        self.catalog_path = self.path / "warehouse.duckdb"
        self.reports_path = self.path / "reports"
        self.dagster_path = self.path / "dagster"
        self._drafts = self.path / "drafts"

    def manifest(self) -> Manifest:
        if self.manifest_path.exists():
            return Manifest.read(self.manifest_path)
        if (self.path / "data").exists():
            # Taking it for an empty home would, after the grace period, delete what is in there.
            raise HomeError(
                f"{self.path} has a data folder but no manifest.json; restore the manifest, or "
                "choose another home"
            )
        return Manifest()

    def traces(self) -> dict[str, StoredTrace]:
        """Its traces, for work that needs at least one."""
        if traces := self.manifest().traces:
            return traces
        raise InputError(f"{self.path} holds no trace; ingest one first, or name another --home")

    def report_path(self, trace: str) -> Path:
        return self.reports_path / trace / "index.html"

    def bundle_path(self, trace: str) -> Path:
        return self.path / "bundles" / trace

    def prometheus_path(self, trace: str) -> Path:
        return self.path / "prometheus" / trace

    def advice_path(self, trace: str) -> Path:
        return self.path / "advice" / trace

    def checkpoint_path(self, trace: str) -> Path:
        return self.path / "checkpoints" / f"{trace}.npz"

    def is_intact(self, file: StoredFile) -> bool:
        """Whether it still holds what it is named after. Damaged Parquet may read as numbers."""
        try:
            return _matches_name(self.path / file.path, (self.path / file.path).stat().st_ctime_ns)
        except OSError:
            return False

    def locate(self, file: StoredFile) -> Path:
        if not self.is_intact(file):
            raise HomeError(
                f"{self.path / file.path} is damaged or missing; restore it, or else `run` again "
                "if it holds a result, and ingest with --replace if it holds an input"
            )
        return self.path / file.path

    def read(self, files: Sequence[StoredFile], columns: Sequence[str]) -> pl.DataFrame:
        """The files' rows, with those of the columns that they have."""
        parts = []
        for file in files:
            scan = pl.scan_parquet(self.locate(file), glob=False, hive_partitioning=False)
            present = scan.collect_schema()
            parts.append(scan.select(name for name in columns if name in present).collect())
        return pl.concat(parts, how="diagonal") if parts else pl.DataFrame()

    def columns(self, file: StoredFile) -> list[str]:
        """Its columns, from its footer alone. Damage is left for `read` to report."""
        with suppress(OSError, pl.exceptions.PolarsError):
            scan = pl.scan_parquet(self.path / file.path, glob=False, hive_partitioning=False)
            return scan.collect_schema().names()
        return []

    def lock(self, name: str) -> FileLock:
        """A lock that holds across processes, for use inside a draft."""
        return FileLock(self._drafts / f"{name}.lock")

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        """A place to write. A home that did not exist is gone again unless there is a commit."""
        was_new = not self.path.exists()
        try:
            self._drafts.mkdir(parents=True, exist_ok=True)
            clear_abandoned(self._drafts)
            with scratch_folder(self._drafts) as folder:
                yield Draft(folder)
        except OSError as error:
            place = error.filename or self.path
            raise HomeError(f"{place}: {error.strerror or error}; nothing was changed") from None
        finally:
            if was_new and not self.manifest_path.exists():
                with suppress(OSError):
                    self._remove_unused()

    def _remove_unused(self) -> None:
        if not any(map(Path.is_dir, self._drafts.iterdir())):  # no other writer is at work
            for lock in self._drafts.glob("*.lock"):
                lock.unlink()
            self._drafts.rmdir()
            self.path.rmdir()

    @contextmanager
    def commit(self, draft: Draft, *, purge: bool = False) -> Iterator[Manifest]:
        """The manifest to edit. When the block ends, the edit takes effect all at once.

        With `purge`, no file that is out of use has a period of grace.
        """
        with self.lock("commit"):
            manifest = self.manifest()
            if not self.manifest_path.exists():
                self._swap(manifest, draft)
            before = manifest.paths()
            yield manifest
            after = manifest.paths()
            for path in after:
                if (draft.folder / path).exists():
                    (self.path / path).parent.mkdir(parents=True, exist_ok=True)
                    os.replace(draft.folder / path, self.path / path)
            for path in before - after:
                with suppress(FileNotFoundError):
                    os.utime(self.path / path)  # its grace period starts now
            self._swap(manifest, draft)
            self._delete_expired(after, purge)

    def _swap(self, manifest: Manifest, draft: Draft) -> None:
        with replacing(self.manifest_path, draft.folder) as path:
            path.write_text(manifest.model_dump_json(), "utf-8")

    def _delete_expired(self, in_use: set[str], purge: bool) -> None:
        for path in self.path.glob("data/*/" + "[0-9a-f]" * 24 + "*"):
            unused = path.relative_to(self.path).as_posix() not in in_use
            if unused and (purge or path.stat().st_mtime < time.time() - GRACE_S):
                path.unlink()
