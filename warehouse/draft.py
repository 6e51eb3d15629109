"""Files that are written but not yet part of the home."""

import hashlib
import io
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import polars as pl
from filelock import FileLock, Timeout

from slackwater.core.files import flush
from slackwater.warehouse.manifest import StoredFile


@dataclass(frozen=True)
class Draft:
    """A private folder in the home. `Home.commit` moves what the manifest names out of it."""

    folder: Path

    def write_table(
        self, table: str, frame: pl.DataFrame, shard: int = 0, chunk: int = 0
    ) -> StoredFile:
        buffer = io.BytesIO()
        frame.rechunk().write_parquet(buffer, compression="zstd", compression_level=1)
        path = self._write(table, buffer.getbuffer(), ".parquet")
        return StoredFile(path=path, rows=len(frame), shard=shard, chunk=chunk)

    def write_file(self, name: str, content: bytes) -> StoredFile:
        return StoredFile(path=self._write("files", content, PurePosixPath(name).suffix))

    def _write(self, kind: str, content: bytes | memoryview, suffix: str) -> str:
        path = f"data/{kind}/{hashlib.sha256(content).hexdigest()[:24]}{suffix}"
        target = self.folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        flush(target)
        return path


@contextmanager
def open_draft(drafts: Path) -> Iterator[Draft]:
    """A new draft, whose lock shows for as long as it is open that its writer is alive."""
    folder = drafts / uuid.uuid4().hex
    lock = folder.with_suffix(".lock")
    try:
        with FileLock(lock):
            folder.mkdir()
            yield Draft(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.unlink(missing_ok=True)


def clear_abandoned(drafts: Path) -> None:
    """Remove the drafts of writers that were killed."""
    for folder in filter(Path.is_dir, drafts.iterdir()):
        lock = folder.with_suffix(".lock")
        with suppress(Timeout):
            with FileLock(lock, blocking=False):
                shutil.rmtree(folder, ignore_errors=True)
            lock.unlink(missing_ok=True)
