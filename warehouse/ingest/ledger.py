"""Which files a trace holds and how each was read, so that none is counted twice."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

import numpy as np
import polars as pl

from slackwater.core.schema import Column, Table
from slackwater.core.settings.ingest import IngestSettings
from slackwater.warehouse.ingest.layers import UNKNOWN_ORIGIN
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.recipe import Recipe

LEDGER = Table(
    "ledger",
    "One row for each file that went into the trace.",
    ("origin",),
    (
        Column("origin", "int", "The file's number; later files have higher ones"),
        Column("source_id", "text", "The ingest that read it"),
        Column("place", "text", "Full path of that ingest's source"),
        Column("file", "text", "Path within the source"),
        Column("digest", "text", "Hash of its content, or of its archive's"),
        Column("format", "text", "The reader that read it"),
        Column("settings", "text", "The settings that it was read with, as JSON"),
        Column("alone", "bool", "What it gave does not depend on the source's other files"),
        Column("strict", "bool", "It is a user's table, whose rows must not disagree"),
        Column("intact", "bool", "No ingest has replaced a value since"),
    ),
)


def settings_text(settings: IngestSettings) -> str:
    return settings.model_dump_json(exclude_defaults=True)


@dataclass(frozen=True)
class Selection:
    """The files to read; and the ledger's rows of those that they replace, and of the others."""

    files: dict[str, list[SourceFile]]
    withdrawn: pl.DataFrame
    skipped: pl.DataFrame


def select_files(
    ledger: pl.DataFrame,
    assigned: Mapping[str, list[SourceFile]],
    digests: Mapping[str, str],
    settings: IngestSettings,
) -> Selection:
    """New files are read. If there are none, those whose values may have been replaced are."""
    text, known = settings_text(settings), _earlier_readings(ledger, digests, settings)
    held = {name: row for name, rows in known.items() for row in rows if row["settings"] == text}
    every = [file for files in assigned.values() for file in files]
    wanted = {file.name for file in every if file.name not in held}
    wanted = wanted or {name for name, row in held.items() if not row["intact"]}
    chosen = {}
    for format, files in assigned.items():
        if new := [file for file in files if file.name in wanted]:
            # Files of one series each are told apart by their folders, if their names are the same.
            stems = {file.stem for file in new if format == "series"}
            chosen[format] = [
                file
                for file in files
                if file.name in wanted or not held[file.name]["alone"] or file.stem in stems
            ]
    read = {file.name for files in chosen.values() for file in files}
    again = pl.col("origin").is_in([row["origin"] for name in read for row in known.get(name, ())])
    # What files gave together can only be withdrawn together.
    whole = pl.col("alone") | (again | pl.col("alone")).all().over("source_id", "format")
    skipped = [row["origin"] for name, row in held.items() if name not in read]
    return Selection(
        chosen, ledger.filter(again & whole), ledger.filter(pl.col("origin").is_in(skipped))
    )


def _earlier_readings(
    ledger: pl.DataFrame, digests: Mapping[str, str], settings: IngestSettings
) -> dict[str, list[dict]]:
    """For each file, the ledger's rows of the same rows of the same file."""
    recipe = Recipe.parse(settings.columns)
    overlapping = [
        text
        for text in ledger["settings"].unique()
        if recipe.overlaps(Recipe.parse(IngestSettings.model_validate_json(text).columns))
    ]
    by_content = defaultdict(list)
    for row in ledger.filter(pl.col("settings").is_in(overlapping)).iter_rows(named=True):
        by_content[row["digest"], PurePosixPath(row["file"]).name].append(row)
    return {
        name: [
            row
            for row in by_content[digest, PurePosixPath(name).name]
            # A file may come alone once, and once within its folder.
            if f"/{name}".endswith(f"/{row['file']}") or row["file"].endswith(f"/{name}")
        ]
        for name, digest in digests.items()
    }


@dataclass(frozen=True)
class Origins:
    """The files of one ingest, among those of the trace. `ledger` already lists them."""

    ledger: pl.DataFrame
    first: int
    withdrawn: Sequence[int] = ()
    # Those of the withdrawn that had been read with other settings.
    misread: Sequence[int] = ()
    # Files of this source that the trace already held.
    skipped: Sequence[int] = ()

    @staticmethod
    def next_number(ledger: pl.DataFrame) -> int:
        return max(ledger["origin"], default=UNKNOWN_ORIGIN) + 1

    @cached_property
    def strict(self) -> np.ndarray:
        return self.ledger.filter("strict")["origin"].to_numpy()

    def is_new(self, rows: pl.DataFrame) -> np.ndarray:
        return rows["origin"].to_numpy() >= self.first

    def in_source(self, rows: pl.DataFrame) -> np.ndarray:
        return self.is_new(rows) | np.isin(rows["origin"].to_numpy(), self.skipped)

    def is_strict(self, rows: pl.DataFrame) -> np.ndarray:
        return np.isin(rows["origin"].to_numpy(), self.strict)

    def name(self, origin: int) -> str:
        return str(self.ledger.filter(origin=origin)["file"].item())

    def withdraw(self, rows: pl.DataFrame, values: Sequence[str]) -> tuple[pl.DataFrame, int]:
        """The rows that stay, and how many misread values go."""
        if not self.withdrawn:
            return rows, 0
        misread = rows.filter(pl.col("origin").is_in(self.misread))
        count = sum(misread[name].count() for name in values if name in misread)
        return rows.remove(pl.col("origin").is_in(self.withdrawn)), count
