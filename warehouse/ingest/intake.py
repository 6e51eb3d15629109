"""Everything that the readers of one source yielded, and the account of its rows."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.parallel import MAX_THREADS, on_cluster, parallel_map
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import MEASUREMENTS, READINGS, REJECTED
from slackwater.core.units import MIB
from slackwater.warehouse.ingest.layers import ORIGIN
from slackwater.warehouse.ingest.staging import Staging
from slackwater.warehouse.ingest.stated import STATED
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.rows import Batch
from slackwater.warehouse.parsing.rules import TOO_LARGE
from slackwater.warehouse.readers import READERS, consulted_files

MAX_MALFORMED = 0.01
_GROUP_BYTES = 48 * MIB


class Intake:
    def __init__(self, scratch: Path, sharers: int = 1) -> None:
        self.readings = Staging(scratch, sharers)
        self.tables: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self.read = self.used = 0
        self.all_hosts = False
        self.facts: dict[str, Any] = {}
        self.notes: dict[str, None] = {}
        # The files that are users' own tables, and those that hold readings or measurements.
        self.strict: set[str] = set()
        self.sampled: set[str] = set()
        self.measured: set[str] = set()
        # By table and column, the first file that states no unit for it, and the heading there.
        self.unstated: dict[tuple[str, str], tuple[str, str]] = {}
        self._rejected: list[pl.DataFrame] = []

    def add(self, batch: Batch, origins: Mapping[str, int], first_file: str) -> None:
        """`origins` number the files. Rows that name none belong to their reader's first."""
        self.read += batch.read
        self.used += batch.used
        self.all_hosts |= batch.all_hosts
        self.facts |= batch.facts
        self.notes |= dict.fromkeys(batch.notes)
        if len(batch.rejected):
            self._rejected.append(batch.rejected)
        if not batch.table or batch.frame.is_empty():
            return
        file = batch.file or first_file
        frame = batch.frame.with_columns(origin=_origin(batch.frame, origins, file))
        self.strict.update([file] * batch.strict)
        self.measured.update([file] * (batch.table is MEASUREMENTS))
        for name, heading in batch.unstated.items():
            self.unstated.setdefault((batch.table.name, name), (file, heading))
        if batch.table is READINGS:
            self.sampled.add(file)
            self.readings.add(frame, file, keep_lines=batch.strict)
        elif batch.table.name not in STATED:
            self.tables[batch.table.name].append(batch.frame)
        else:
            stated = STATED[batch.table.name].conform(frame.drop("file", "line", strict=False))
            self.tables[batch.table.name].append(stated)

    def absorb(self, other: "Intake") -> None:
        self.readings.absorb(other.readings)
        for name, frames in other.tables.items():
            self.tables[name] += frames
        self.read += other.read
        self.used += other.used
        self.all_hosts |= other.all_hosts
        self.facts |= other.facts
        self.notes |= other.notes
        self.strict |= other.strict
        self.sampled |= other.sampled
        self.measured |= other.measured
        self.unstated = other.unstated | self.unstated
        self._rejected += other._rejected

    def rejected(self) -> pl.DataFrame:
        return pl.concat([REJECTED.empty(), *self._rejected], how="diagonal")

    def check(self, source: str, *, may_be_empty: bool) -> None:
        """Refuse a source that is too damaged to trust, or that gave nothing."""
        rejected = self.rejected()
        malformed = rejected.filter("malformed")
        if len(malformed) > MAX_MALFORMED * self.read:
            first = malformed.row(0, named=True)
            count = f"{len(malformed):,} of {self.read:,} rows are malformed, and 1% is the most"
            cause = f"{first['reason']} ({count})"
            if TOO_LARGE in first["reason"]:
                cause += "; give its unit with --columns, such as :nanocores or :counter-ns"
            raise InputError.at(first["file"], cause, first["line"])
        if not (self.readings.rows or self.tables or may_be_empty):
            cause = (
                f"no row is of use: {rejected['reason'][0]}" if len(rejected) else "it has no rows"
            )
            raise InputError.at(source, cause)


def _origin(frame: pl.DataFrame, origins: Mapping[str, int], file: str) -> pl.Expr | pl.Series:
    if "file" not in frame:
        return pl.lit(origins[file], ORIGIN)
    lengths, names = frame["file"].rle().struct.unnest()
    return pl.Series(np.repeat(np.array([origins[name] for name in names], np.int32), lengths))


def read_files(
    chosen: dict[str, list[SourceFile]],
    assigned: dict[str, list[SourceFile]],
    origins: Mapping[str, int],
    settings: IngestSettings,
    scratch: Path,
) -> Intake:
    """The chosen files of each format. Their readers may consult any that are `assigned`."""
    intake = Intake(scratch)
    for name, files in chosen.items():
        groups = _groups(name, files, consulted_files(name, assigned))
        sharers = min(len(groups), MAX_THREADS)
        work = partial(_read_group, name, origins, settings, scratch, sharers, on_cluster())
        for part in parallel_map(work, groups, f"Reading {name}", threads=True):
            intake.absorb(part)
    return intake


def _groups(
    name: str, files: list[SourceFile], consulted: list[SourceFile]
) -> list[list[SourceFile]]:
    """The lists of files that one call of the reader gets."""
    if not READERS.get(name).separate_files:
        return [consulted + files]
    # Every group reads the consulted files again, which must stay a small part of its work.
    most = max(_GROUP_BYTES, 8 * sum(file.path.stat().st_size for file in consulted))
    groups: dict[int, list[SourceFile]] = defaultdict(consulted.copy)
    size = 0
    for file in files:
        groups[size // most].append(file)
        size += file.path.stat().st_size
    return list(groups.values())


def _read_group(
    name: str,
    origins: Mapping[str, int],
    settings: IngestSettings,
    scratch: Path,
    sharers: int,
    remote: bool,
    files: list[SourceFile],
) -> Intake:
    intake = Intake(scratch, sharers)
    for batch in READERS.get(name).read(files, settings):
        intake.add(batch, origins, files[0].name)
    intake.readings.flush()
    if remote:
        intake.readings.spill()  # other workers find the readings in the shared home
    return intake
