"""Files that are written but not yet part of the home."""

import io
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import polars as pl

from slackwater.core.files import flush
from slackwater.warehouse.manifest import StoredFile, content_name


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
        path = f"data/{kind}/{content_name(content)}{suffix}"
        target = self.folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        flush(target)
        return path
