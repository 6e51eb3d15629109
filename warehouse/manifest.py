"""The manifest: the one file that says which other files make up a home."""

import hashlib
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import BaseModel, field_serializer

from slackwater.core.errors import HomeError

FORMAT_VERSION = 2


def content_name(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


class StoredFile(BaseModel, frozen=True):
    """An immutable file, named after its content. Readings also have a shard and a time chunk."""

    path: str
    rows: int = 0
    shard: int = 0
    chunk: int = 0


class StoredSamples(StoredFile, frozen=True):
    """The samples behind one file of readings, and what an ingest must know without reading it.

    `origins` are the lowest and the highest; `gaps` counts the times between samples, in seconds.
    """

    origins: tuple[int, int]
    gaps: tuple[tuple[int, int], ...]
    resources: tuple[str, ...]


class StoredResult(BaseModel):
    step: str
    result_id: str
    tables: dict[str, list[StoredFile]] = {}
    files: dict[str, StoredFile] = {}
    figures: dict[str, Any] = {}  # the metadata, under the key that every release reads
    skipped: str | None = None
    data_end_s: int | None = None  # where the trace ended then; format 1 did not say

    def all_files(self) -> Iterator[StoredFile]:
        return chain(*self.tables.values(), self.files.values())


class StoredTrace(BaseModel):
    """A trace's input tables, what they were made from, and its results from oldest to newest."""

    shards: int = 1
    tables: dict[str, list[StoredFile]] = {}
    samples: list[StoredSamples] = []
    wanted_step_s: int | None = None
    # Names that several tenants use, and whose workloads are therefore called tenant/name.
    shared_names: list[str] = []
    results: list[StoredResult] = []

    def files(self) -> Iterator[StoredFile]:
        results = (result.all_files() for result in self.results)
        return chain(*self.tables.values(), self.samples, *results)


class Manifest(BaseModel):
    format: int = FORMAT_VERSION
    traces: dict[str, StoredTrace] = {}
    # By trace and section. They stand apart from the traces, so that they outlast a --replace.
    settings: dict[str, dict[str, dict[str, Any]]] = {}

    @field_serializer("settings")
    def _of_present_traces(self, settings: dict[str, Any]) -> dict[str, Any]:
        return {name: saved for name, saved in settings.items() if name in self.traces}

    def paths(self) -> set[str]:
        return {file.path for trace in self.traces.values() for file in trace.files()}

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        try:
            content = json.loads(path.read_bytes())
            version = int(content["format"])
            if version <= FORMAT_VERSION:
                # A trace of format 1 is one without samples, until the next ingest makes them.
                return cls.model_validate(content | {"format": FORMAT_VERSION})
        except (ValueError, KeyError, TypeError):
            raise HomeError(f"{path} is damaged; restore it from a backup") from None
        raise HomeError(
            f"{path.parent} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade Slackwater"
        )
