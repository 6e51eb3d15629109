"""Everything that the readers of one source yielded, and the account of its rows."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.parallel import MOST_THREADS, on_cluster, spread
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import READINGS, REJECTED
from slackwater.core.units import MIB
from slackwater.warehouse.ingest.staging import Staging
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.rows import Batch
from slackwater.warehouse.readers import READERS, consulted_files

MOST_MALFORMED = 0.01
_GROUP_BYTES = 48 * MIB


class Intake:
    def __init__(self, scratch: Path, sharers: int = 1) -> None:
        self.readings = Staging(scratch, sharers)
        self.tables: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self.read = self.used = 0
        self.all_hosts = False
        self.facts: dict[str, Any] = {}
        self.notes: dict[str, None] = {}
        self._rejected: list[pl.DataFrame] = []

    def add(self, batch: Batch) -> None:
        self.read += batch.read
        self.used += batch.used
        self.all_hosts |= batch.all_hosts
        self.facts |= batch.facts
        self.notes |= dict.fromkeys(batch.notes)
        if len(batch.rejected):
            self._rejected.append(batch.rejected)
        if batch.table is READINGS:
            self.readings.add(batch.frame, batch.file)
        elif batch.table and len(batch.frame):
            frame = batch.table.conform(batch.frame.drop("file", "line", strict=False))
            self.tables[batch.table.name].append(frame)

    def absorb(self, other: "Intake") -> None:
        self.readings.absorb(other.readings)
        for name, frames in other.tables.items():
            self.tables[name] += frames
        self.read += other.read
        self.used += other.used
        self.all_hosts |= other.all_hosts
        self.facts |= other.facts
        self.notes |= other.notes
        self._rejected += other._rejected

    def rejected(self) -> pl.DataFrame:
        return pl.concat([REJECTED.empty(), *self._rejected], how="diagonal")

    def check(self, source: str) -> None:
        """Refuse a source that is too damaged to trust, or that gave nothing."""
        rejected = self.rejected()
        malformed = rejected.filter("malformed")
        if len(malformed) > MOST_MALFORMED * self.read:
            first = malformed.row(0, named=True)
            count = f"{len(malformed):,} of {self.read:,} rows are malformed, and 1% is the most"
            raise InputError.at(first["file"], f"{first['reason']} ({count})", first["line"])
        if not self.readings.rows and not self.tables:
            cause = (
                f"no row is of use: {rejected['reason'][0]}" if len(rejected) else "it has no rows"
            )
            raise InputError.at(source, cause)


def read_files(
    assigned: dict[str, list[SourceFile]], settings: IngestSettings, scratch: Path
) -> Intake:
    intake = Intake(scratch)
    for name in assigned:
        groups = _groups(name, assigned)
        work = partial(
            _read_group, name, settings, scratch, min(len(groups), MOST_THREADS), on_cluster()
        )
        for part in spread(work, groups, f"Reading {name}", threads=True):
            intake.absorb(part)
    return intake


def _groups(name: str, assigned: dict[str, list[SourceFile]]) -> list[list[SourceFile]]:
    """The lists of files that one call of the reader gets."""
    consulted = consulted_files(name, assigned)
    if not READERS.get(name).separate_files:
        return [consulted + assigned[name]]
    # Every group reads the consulted files again, which must stay a small part of its work.
    most = max(_GROUP_BYTES, 8 * sum(file.path.stat().st_size for file in consulted))
    groups: dict[int, list[SourceFile]] = defaultdict(consulted.copy)
    size = 0
    for file in assigned[name]:
        groups[size // most].append(file)
        size += file.path.stat().st_size
    return list(groups.values())


def _read_group(
    name: str,
    settings: IngestSettings,
    scratch: Path,
    sharers: int,
    remote: bool,
    files: list[SourceFile],
) -> Intake:
    intake = Intake(scratch, sharers)
    for batch in READERS.get(name).read(files, settings):
        intake.add(batch)
    intake.readings.flush()
    if remote:
        intake.readings.spill()  # other workers find the readings in the shared home
    return intake
