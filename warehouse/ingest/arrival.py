"""One source on its way into a trace: which of its files are read, and the account of them."""

from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import HOSTS, REJECTED, SOURCES
from slackwater.core.units import counted
from slackwater.warehouse.draft import Draft
from slackwater.warehouse.ingest.conflicts import Conflict, refusal, refuse_unless_repeats
from slackwater.warehouse.ingest.intake import Intake, read_files
from slackwater.warehouse.ingest.ledger import LEDGER, Origins, select_files, settings_text
from slackwater.warehouse.ingest.merge import Merged, merge, write_tables
from slackwater.warehouse.ingest.plausibility import check_units
from slackwater.warehouse.manifest import StoredFile, StoredTrace
from slackwater.warehouse.parsing.files import SourceFile, unpack
from slackwater.warehouse.parsing.identity import refuse_interleaved
from slackwater.warehouse.readers import READERS, assign_readers
from slackwater.warehouse.trace import Trace


@dataclass(frozen=True)
class Ingested:
    """What an ingest did. `changed` is false if the trace already held this source."""

    trace: str
    source_id: str
    source: str
    format: str
    rows_read: int
    rows_used: int
    rows_rejected: int
    notes: str
    rows_merged: int = 0
    values_replaced: int = 0
    changed: bool = True


@dataclass(frozen=True)
class Source:
    """`digests` are the hashes of `files`, by name."""

    path: Path
    source_id: str
    files: list[SourceFile]
    digests: dict[str, str]
    settings: IngestSettings


class Arrival:
    def __init__(self, source: Source, old: Trace, draft: Draft) -> None:
        self._source, self._old, self._draft = source, old, draft
        self._settings, self._ledger = source.settings, old.table(LEDGER)
        files = unpack(source.files, draft.folder)
        self._assigned, self._others = assign_readers(
            source.path, files, source.settings, draft.folder
        )
        self._files = {file.name: file for some in self._assigned.values() for file in some}
        self._digests = {name: self._digest(name) for name in self._files}
        self._selection = select_files(self._ledger, self._assigned, self._digests, self._settings)
        self._first = Origins.next_number(self._ledger)
        read = (file.name for some in self._selection.files.values() for file in some)
        self._numbers = {name: number for number, name in enumerate(read, self._first)}

    def _digest(self, name: str) -> str:
        """A file in an archive goes by the archive's."""
        while name not in self._source.digests:
            name = name.rpartition("/")[0]
        return self._source.digests[name]

    @property
    def is_news(self) -> bool:
        return bool(self._numbers)

    def read(self, facts: dict[str, Any]) -> Intake:
        chosen, settings = self._selection.files, self._settings
        intake = read_files(chosen, self._assigned, self._numbers, settings, self._draft.folder)
        for file in chosen.get("table", ()):
            if file.name in intake.sampled:  # the others are most likely laid out as this one is
                refuse_interleaved(file, settings)
                break
        intake.check(self._source.path.name, may_be_empty=len(self._selection.skipped) > 0)
        intake.facts |= facts
        if settings.memory_kind:
            intake.facts["memory_kind"] = settings.memory_kind
        if "timezone" in settings.model_fields_set:
            intake.facts["timezone"] = settings.timezone
        check_units(intake, self._old.table(HOSTS), {n: name for name, n in self._numbers.items()})
        return intake

    def account(self, intake: Intake | None = None) -> Ingested:
        """What was read; with no intake, that nothing was."""
        source = self._source
        formats = ", ".join(self._selection.files or self._assigned)
        known = (self._old.name, source.source_id, source.path.name, formats)
        if intake is None:
            return Ingested(*known, 0, 0, 0, "", changed=False)
        notes = [*intake.notes]
        if others := [file.name for file in self._others]:
            names = ", ".join(others[:5]) + ", ..." * (len(others) > 5)
            notes.append(f"Files in no known format were passed over: {names}.")
        if skipped := len(self._selection.skipped):
            notes.append(f"The trace already held {counted(skipped, 'file')} of it.")
        if misread := len(self._misread()):
            notes.append(f"It replaces what other options had made of {counted(misread, 'file')}.")
        counts = (intake.read, intake.used, len(intake.rejected()))
        return Ingested(*known, *counts, "\n".join(notes))

    def _misread(self) -> list[int]:
        withdrawn = self._selection.withdrawn
        return withdrawn.remove(settings=settings_text(self._settings))["origin"].to_list()

    def store(self, intake: Intake, *, named: bool) -> tuple[StoredTrace, Ingested]:
        """The trace with the intake added. `named` says that the user chose this trace."""
        origins = self._origins(intake)
        merged = self._merge(intake, origins)
        done = self.account(intake)
        done = replace(
            done,
            notes="\n".join([*done.notes.splitlines(), *merged.notes]),
            rows_merged=merged.changes.merged,
            values_replaced=merged.changes.replaced,
        )
        if not named:
            self._refuse_namesake(done)
        ledger = origins.ledger
        if done.values_replaced:
            ledger = ledger.with_columns(intact=pl.col("origin") >= self._first)
        # An ingest whose files have all been read again is no longer part of the trace.
        gone = {*self._selection.withdrawn["source_id"]} - {*ledger["source_id"]} | {done.source_id}
        record = {name: value for name, value in asdict(done).items() if name in SOURCES.schema}
        source = SOURCES.conform(pl.DataFrame([record | {"ingested": datetime.now(UTC)}]))
        sources = self._old.table(SOURCES).remove(pl.col("source_id").is_in([*gone]))
        frames = {LEDGER: ledger, SOURCES: pl.concat([sources, source])}
        merged.stored.tables |= write_tables(self._draft, frames)
        merged.stored.tables[REJECTED.name] = self._rejected(intake, gone)
        return merged.stored, done

    def _origins(self, intake: Intake) -> Origins:
        readers = {format: READERS.get(format) for format in self._selection.files}
        singly = {name: each.separate_files or each.incremental for name, each in readers.items()}
        entries = [
            {
                "origin": self._numbers[file.name],
                "file": file.name,
                "digest": self._digests[file.name],
                "format": format,
                "alone": singly[format] and file.name not in intake.measured,
                "strict": file.name in intake.strict,
            }
            for format, files in self._selection.files.items()
            for file in files
        ]
        new = pl.DataFrame(entries).with_columns(
            source_id=pl.lit(self._source.source_id),
            place=pl.lit(str(self._source.path.resolve())),
            settings=pl.lit(settings_text(self._settings)),
            intact=True,
        )
        withdrawn = self._selection.withdrawn["origin"].to_list()
        kept = self._ledger.remove(pl.col("origin").is_in(withdrawn))
        skipped = self._selection.skipped["origin"].to_list()
        ledger = pl.concat([kept, LEDGER.conform(new)])
        return Origins(ledger, self._first, withdrawn, self._misread(), skipped)

    def _merge(self, intake: Intake, origins: Origins) -> Merged:
        try:
            merged = merge(self._old, intake, origins, self._draft, self._settings)
        except Conflict as conflict:
            raise refusal(conflict.twins, origins, self._files, self._settings) from None
        for twins in merged.twins[:1]:
            refuse_unless_repeats(twins, origins, self._files, self._settings)
        return merged

    def _refuse_namesake(self, done: Ingested) -> None:
        """Two files that only share a name, and so a trace, must not overwrite one another."""
        places = self._ledger.remove(pl.col("digest").is_in([*self._digests.values()]))["place"]
        known = str(self._source.path.resolve()) in self._ledger["place"]
        if done.values_replaced and len(places) == len(self._ledger) > 0 and not known:
            raise InputError.at(
                self._source.path,
                f"it would replace {counted(done.values_replaced, 'value')} of the trace "
                f"{done.trace}, which came from {places[-1]}; give --trace {done.trace} if it "
                "corrects them, or another --trace if it holds other workloads",
            )

    def _rejected(self, intake: Intake, gone: set[str]) -> list[StoredFile]:
        """Each ingest's rejected rows are a file of their own."""
        home, known = self._old.home, self._old.table(SOURCES)["source_id"]
        files = self._old.files(REJECTED)
        if known.is_in([*gone]).any():
            files = [f for f in files if home.read([f], ["source_id"]).item(0, 0) not in gone]
        if (rejected := intake.rejected()).is_empty():
            return files
        rejected = rejected.with_columns(source_id=pl.lit(self._source.source_id))
        return [*files, self._draft.write_table(REJECTED.name, rejected)]
