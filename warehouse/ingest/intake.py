"""Everything that the readers of one source yielded, and the account of its rows."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.tables.inputs import READINGS, REJECTED
from slackwater.warehouse.ingest.staging import Staging
from slackwater.warehouse.parsing.rows import Batch

MOST_MALFORMED = 0.01


class Intake:
    def __init__(self, scratch: Path) -> None:
        self.readings = Staging(scratch)
        self.tables: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self.read = self.used = 0
        self.facts: dict[str, Any] = {}
        self.notes: dict[str, None] = {}
        self._rejected: list[pl.DataFrame] = []

    def add(self, batch: Batch) -> None:
        self.read += batch.read
        self.used += batch.used
        self.facts |= batch.facts
        self.notes |= dict.fromkeys(batch.notes)
        if len(batch.rejected):
            self._rejected.append(batch.rejected.with_columns(file=pl.lit(batch.file)))
        if batch.table is READINGS:
            self.readings.add(batch.frame, batch.file)
        elif batch.table and len(batch.frame):
            frame = batch.table.conform(batch.frame.drop("line", strict=False))
            self.tables[batch.table.name].append(frame)

    def rejected(self) -> pl.DataFrame:
        return REJECTED.conform(pl.concat(self._rejected)) if self._rejected else REJECTED.empty()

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
