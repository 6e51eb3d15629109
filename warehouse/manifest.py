"""The manifest: the one file that says which other files make up a home."""

import hashlib
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from slackwater.core.errors import HomeError

FORMAT_VERSION = 1


def content_name(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


class StoredFile(BaseModel, frozen=True):
    """An immutable file, named after its content. Readings also have a shard and a time chunk."""

    path: str
    rows: int = 0
    shard: int = 0
    chunk: int = 0


class StoredResult(BaseModel):
    step: str
    result_id: str
    tables: dict[str, list[StoredFile]] = {}
    files: dict[str, StoredFile] = {}
    figures: dict[str, Any] = {}
    skipped: str | None = None

    def all_files(self) -> Iterator[StoredFile]:
        return chain(*self.tables.values(), self.files.values())


class StoredTrace(BaseModel):
    """A trace's input tables, and its results from oldest to newest."""

    shards: int = 1
    tables: dict[str, list[StoredFile]] = {}
    results: list[StoredResult] = []

    def files(self) -> Iterator[StoredFile]:
        return chain(*self.tables.values(), *(result.all_files() for result in self.results))


class Manifest(BaseModel):
    format: int = FORMAT_VERSION
    traces: dict[str, StoredTrace] = {}

    def paths(self) -> set[str]:
        return {file.path for trace in self.traces.values() for file in trace.files()}

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        try:
            content = json.loads(path.read_bytes())
            version = int(content["format"])
            if version <= FORMAT_VERSION:
                return cls.model_validate(content)
        except (ValueError, KeyError, TypeError):
            raise HomeError(f"{path} is damaged; restore it from a backup") from None
        raise HomeError(
            f"{path.parent} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade Slackwater"
        )
